"""Our step beside Newton's, and how fast each scene plays.

    python benchmarks/step_time.py [SCENE...] [--device DEVICE]

Both solvers replay a captured graph of one step, from the same state and contacts, in turns.
The state is the scene's own after one second. "Plays" is the whole run through `Run`, with every
variant, collision, controllers and sampling, in simulated seconds for each second of the clock.
"""

import argparse
import statistics
import time
import warnings

import newton
import warp as wp

from steelviz.sim.device import find_device
from steelviz.sim.run import Run
from steelviz_scenes import SCENES, Scene
from steelviz_solver import SolverSteel

ROUNDS, LAUNCHES = 30, 20
FIRST_SCENES = list(SCENES)[:5]


def capture_steps(scene: Scene, device: wp.Device) -> tuple[list[wp.Graph], int, list[object]]:
    """A graph for each solver, our count of rows, and the objects that the graphs point into."""
    run = Run(scene, device=device.alias)
    run.advance(round(1.0 / run.dt))
    frame = run.frame()
    builder = (scene.variants[0].build or scene.build)(run.settings)
    model = builder.finalize(device=device)
    state, out, control = model.state(), model.state(), model.control()
    state.joint_q.assign(frame.joint_q)
    state.joint_qd.assign(frame.joint_qd)
    newton.eval_fk(model, state.joint_q, state.joint_qd, state)
    pipeline = newton.CollisionPipeline(model, include_static_kinematic_pairs=False)
    contacts = pipeline.contacts()
    pipeline.collide(state, contacts)

    graphs = []
    solvers = [SolverSteel(model), newton.solvers.SolverSteel(model)]
    for solver in solvers:
        solver.step(state, out, control, contacts, run.dt)
        with wp.ScopedCapture(device) as capture:
            solver.step(state, out, control, contacts, run.dt)
        graphs.append(capture.graph)
    return graphs, len(solvers[0].report().rows), [solvers, state, out, control, contacts]


def median_microseconds(graphs: list[wp.Graph], device: wp.Device) -> list[float]:
    times: list[list[float]] = [[] for _ in graphs]
    for _ in range(ROUNDS):
        for graph, own in zip(graphs, times, strict=True):
            start = time.perf_counter()
            for _ in range(LAUNCHES):
                wp.capture_launch(graph)
            wp.synchronize_device(device)
            own.append(1e6 * (time.perf_counter() - start) / LAUNCHES)
    return [statistics.median(own) for own in times]


def real_time_factor(scene: Scene, device: wp.Device) -> float:
    runs = [Run(scene, index, device=device.alias) for index in range(len(scene.variants))]
    for run in runs:
        run.advance()  # captures its graph
    start = time.perf_counter()
    for run in runs:
        run.advance(round(scene.seconds / run.dt))
    return scene.seconds / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", nargs="*", default=FIRST_SCENES, metavar="SCENE")
    parser.add_argument("--device")
    arguments = parser.parse_args()
    device = find_device(arguments.device)
    warnings.simplefilter("ignore", newton.NewtonWarning)

    print("| scene | rows | ours (µs) | Newton's (µs) | Newton's / ours | plays |")
    print("|---|---|---|---|---|---|")
    for name in arguments.scenes:
        graphs, rows, _kept_alive = capture_steps(SCENES[name], device)
        ours, theirs = median_microseconds(graphs, device)
        factor = real_time_factor(SCENES[name], device)
        print(
            f"| `{name}` | {rows} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} "
            f"| {factor:.1f}× |",
            flush=True,
        )


if __name__ == "__main__":
    main()
