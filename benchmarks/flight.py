"""What the flight recorder costs, against the bare captured step.

    python benchmarks/flight.py [WORLDS...] [--engine steelviz|newton] [--device DEVICE]

Each world is a six-link driven chain and four boxes on the ground. A graph holds four substeps,
each of which collides and solves. Three copies run in turns: a bare one, one that records every
world, and one that records 16. A recorder is drained after each launch, and that is counted.
"""

import argparse
import logging
import statistics
import tempfile
import time
from collections.abc import Iterable

import newton
import numpy as np
import warp as wp

from steelviz.flight import FlightRecorder
from steelviz.sim.engines.device import find_device
from steelviz.sim.engines.registry import DEFAULT_ENGINE, ENGINES
from steelviz_scenes.parts.shapes import at
from steelviz_solver import SolverSteel, set_threads

DT, SUBSTEPS, ROUNDS, FEW = 1 / 240, 4, 31, 16
TARGET, TARGET_WORLDS = 1.15, 1024  # times the bare step, for recording all of so many


def world() -> newton.ModelBuilder:
    builder = newton.ModelBuilder()
    builder.default_shape_cfg.gap = 0.01
    parent, joints = -1, []
    for i in range(6):
        link = builder.add_link(xform=at(0.2 * i + 0.1, 0.0, 1.5))
        builder.add_shape_box(link, hx=0.09, hy=0.02, hz=0.02)
        anchor = at(0.1, 0.0, 0.0) if i else at(0.0, 0.0, 1.5)
        frames = {"parent_xform": anchor, "child_xform": at(-0.1, 0.0, 0.0), "axis": (0, 1, 0)}
        drive = {"target_ke": 50.0, "target_kd": 1.0}
        joints.append(builder.add_joint_revolute(parent, link, **frames, **drive))
        parent = link
    builder.add_articulation(joints)
    for i in range(4):
        box = builder.add_body(xform=at(0.3 * i, 0.5, 0.05))
        builder.add_shape_box(box, hx=0.05, hy=0.05, hz=0.05)
    return builder


class Loop:
    """With no `worlds`, it has no recorder."""

    def __init__(
        self, model: newton.Model, engine: str, folder: str, worlds: Iterable[int] | None
    ) -> None:
        self.pipeline = newton.CollisionPipeline(model, rigid_contact_max=24 * model.world_count)
        self.contacts = self.pipeline.contacts()
        self.solver = (SolverSteel if engine == "steelviz" else newton.solvers.SolverSteel)(model)
        self.state, self.control = model.state(), model.control()
        newton.eval_fk(model, model.joint_q, model.joint_qd, self.state)
        self.recorder = worlds and FlightRecorder(self.solver, folder, dt=DT, worlds=worlds)
        self.substep()
        with wp.ScopedCapture() as capture:
            for _ in range(SUBSTEPS):
                self.substep()
        self.graph = capture.graph

    def substep(self) -> None:
        self.pipeline.collide(self.state, self.contacts)
        self.solver.step(self.state, self.state, self.control, self.contacts, DT)

    def launch(self, targets: np.ndarray) -> float:
        """In seconds. On the CPU they are this thread's, so that other load counts for little."""
        self.control.joint_target_q.assign(targets)
        clock = time.perf_counter if wp.get_device().is_cuda else time.thread_time
        start = clock()
        wp.capture_launch(self.graph)
        if self.recorder:
            self.recorder.drain()
        wp.synchronize_device()
        return clock() - start


def compare(count: int, engine: str, folder: str) -> float:
    """Print a line of the table, and return the cost of recording all worlds."""
    builder = newton.ModelBuilder()
    builder.add_ground_plane()
    builder.replicate(world(), count)
    model, dice = builder.finalize(), np.random.default_rng(0)
    choices = (None, range(count), range(min(FEW, count)))
    loops = [Loop(model, engine, folder, worlds) for worlds in choices]
    rounds = []
    for _ in range(ROUNDS):
        targets = dice.uniform(-0.3, 0.3, len(model.joint_target_q)).astype(np.float32)
        rounds.append([loop.launch(targets) for loop in loops])
    bare = 1e6 * statistics.median(times[0] for times in rounds) / SUBSTEPS / count
    every, few = (statistics.median(times[i] / times[0] for times in rounds) for i in (1, 2))
    recorder = loops[1].recorder
    held = f"{recorder.memory / 2**20:,.0f} MiB for {recorder.seconds:.2f} s"
    print(f"| {count:,} | {bare:.1f} | {every:.2f} | {few:.2f} | {held} |", flush=True)
    return every


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("worlds", nargs="*", type=int, default=[64, 1024, 4096])
    solvers = [name for name, entry in ENGINES.items() if entry.solver_package]
    parser.add_argument("--engine", choices=solvers, default=DEFAULT_ENGINE)
    parser.add_argument("--device")
    arguments = parser.parse_args()
    set_threads(1)  # threads.py measures more
    logging.getLogger("steelviz.flight").setLevel(logging.ERROR)  # the table has the seconds
    print(f"| worlds | bare (µs a world and step) | recording all | recording {FEW} | all take |")
    print("|--:|--:|--:|--:|--:|")
    with wp.ScopedDevice(find_device(arguments.device)), tempfile.TemporaryDirectory() as folder:
        costs = {count: compare(count, arguments.engine, folder) for count in arguments.worlds}
    if TARGET_WORLDS in costs:
        verdict = "met" if costs[TARGET_WORLDS] <= TARGET else "MISSED"
        print(f"\nRecording all of {TARGET_WORLDS:,} worlds in {TARGET} times the step: {verdict}")


if __name__ == "__main__":
    main()
