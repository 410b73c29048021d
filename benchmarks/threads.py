"""Many worlds on every core beside `mujoco.batch`, and trials on every core beside one.

python benchmarks/threads.py [worlds] [trials] [--robot FILE] [--worlds N] [--tiny]

The robot is an MJCF file with a floor, such as Unitree's G1. It holds its first keyframe, with
stiff servos if it has no actuators. Times are those of the clock, so the machine must be quiet.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import mujoco
import numpy as np
import speed_scenes
import warp as wp
from mujoco.batch import Batch

from steelviz.analysis.compare.comparing import compare
from steelviz.analysis.compare.sides import Side
from steelviz.analysis.findings import check_run
from steelviz.analysis.sweep import iterations_or_steps, sweep
from steelviz.analysis.tuning.tuner import tune
from steelviz.sim.engines.device import find_device
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox
from steelviz_solver import OPTIONS, CollisionPipeline, SolverSteel, get_threads, using_threads

TARGET = 1.0
SETTLING, STEPS = 24, 16  # steps; the second of each round


class Bare:
    """A run's model with a solver and a pipeline of its own, in one graph for each step."""

    def __init__(self, run: Run) -> None:
        mirror = run.simulation.mirror
        self.state = state = mirror.model.state()
        state.assign(mirror.state)
        self._pipeline = CollisionPipeline(mirror.model, include_static_kinematic_pairs=False)
        self._solver = SolverSteel(mirror.model, **{name: run.settings[name] for name in OPTIONS})
        contacts = self._pipeline.contacts()
        self._solver.reserve_contacts(contacts.rigid_contact_max)
        with wp.ScopedCapture(mirror.model.device) as capture:
            self._pipeline.collide(state, contacts)
            self._solver.step(state, state, mirror.control, contacts, run.dt)
        self._graph = capture.graph

    def step(self, steps: int) -> None:
        for _ in range(steps):
            wp.capture_launch(self._graph)


def mujoco_batch(robot: Path, worlds: int, threads: int) -> Batch:
    model = mujoco.MjModel.from_xml_path(str(robot))
    batch = Batch(model, worlds, threads)
    if model.nkey:
        batch.bind("qpos")[:], batch.bind("ctrl")[:] = model.key_qpos[0], model.key_ctrl[0]
    batch.step(nstep=SETTLING)
    return batch


def in_turns(tasks: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Return the median seconds of each task, after a round that is not counted."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(1 + rounds):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(own[1:]) for name, own in times.items()}


def worlds(robot: Path, count: int, tiny: bool) -> None:
    print(
        f"| threads | collide and our step (µs a world) | `mujoco.batch` | ratio, at most {TARGET} "
        "| `Run.advance` with history | ratio |\n|--:|--:|--:|--:|--:|--:|"
    )
    ends = []
    for threads in sorted({1, get_threads()}):
        with using_threads(threads):
            [run] = open_source(robot, [0], device="cpu")
            Sandbox(run).copy(count)
            run.advance(SETTLING)
            bare, batch = Bare(run), mujoco_batch(robot, count, threads)
            tasks = {
                "bare": partial(bare.step, STEPS),
                "batch": lambda batch=batch: [batch.step() for _ in range(STEPS)],
                "run": partial(run.advance, STEPS),
            }
            seconds = in_turns(tasks, 1 if tiny else 7)
        ours, theirs, whole = (1e6 * each / (STEPS * count) for each in seconds.values())
        print(
            f"| {threads} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} "
            f"| {whole:.1f} | {whole / theirs:.2f} |",
            flush=True,
        )
        ends.append((bare.state.joint_q.numpy(), run.frame().joint_q))
    np.testing.assert_equal(ends[0], ends[-1])
    heights = bare.state.body_q.numpy()[0, 2], batch.bind("qpos")[0, 2]
    print(
        "\nThe bits agree. The base ends at {:.3f} m, and in MuJoCo at {:.3f} m.\n".format(*heights)
    )


def trials(robot: Path, _count: int, tiny: bool) -> None:
    seconds, threads = 0.05 if tiny else 2.0, get_threads()
    [run], [four_bar] = open_source(robot, [0], device="cpu"), open_source("loop-closure", [0])
    other = Side(run, {"iterations": 2, "baumgarte": 0.1, "relaxation": 0.8, "cfm": 1e-3})
    work = {
        "`sweep` of the robot, nine trials": partial(
            sweep, run, iterations_or_steps(run), seconds=seconds
        ),
        "`compare` of the robot, four options apart": partial(compare, run, other, seconds),
        "`check` of `loop-closure`": lambda: check_run(
            four_bar.fork(0), four_bar.steps_until(seconds)
        ),
        **({} if tiny else {"`tune` of the robot": partial(tune, run)}),
    }

    def on(count: int, task: Callable[[], object]) -> None:
        with using_threads(count):
            task()

    print(f"| trials | one thread (s) | {threads} threads (s) | ratio |\n|---|--:|--:|--:|")
    for name, task in work.items():
        tasks = {"one": partial(on, 1, task), "all": partial(on, threads, task)}
        one, every = in_turns(tasks, 1).values()
        print(f"| {name} | {one:.2f} | {every:.2f} | {every / one:.2f} |", flush=True)


PARTS = {"worlds": worlds, "trials": trials}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--robot", type=Path, help="an MJCF (default: the humanoid of speed.py)")
    parser.add_argument("--worlds", type=int, default=256)
    parser.add_argument("--tiny", action="store_true", help="only see that it runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    find_device("cpu")  # starts Warp quietly
    with tempfile.TemporaryDirectory() as folder:
        if (robot := arguments.robot) is None:
            robot = Path(folder) / "humanoid.xml"
            robot.write_text(speed_scenes.humanoid().mjcf(speed_scenes.FLOOR))
        driven = Path(folder) / "with_servos.xml"
        driven.write_text(speed_scenes.with_servos(mujoco.MjSpec.from_file(str(robot))))
        for part in arguments.parts or PARTS:
            PARTS[part](driven, 24 if arguments.tiny else arguments.worlds, arguments.tiny)


if __name__ == "__main__":
    main()
