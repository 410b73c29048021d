"""Our solver beside Newton's Steel and MuJoCo, against the targets.

    python benchmarks/speed.py [PART...] [--device DEVICE] [--plot FILE] [--robot FILE] [--tiny]

The parts are steps, scaling, rope, trace and compile. All engines get one model, dt and iterations.
The Warp solvers replay graphs, with a contact gap of 0.01 m, and all take turns within one run.
Times are medians, in µs for each world and step. A solver's step is its graph's time less that of
the collision pass in it.
With a CUDA device and no part, it compares ours with Newton's Steel and MuJoCo Warp, on the chain
and on the robot, such as the G1. That needs the package `mujoco-warp`.
"""

import argparse
import ctypes
import gc
import math
import mmap
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import newton
import numpy as np
import speed_gpu
import speed_rope
import speed_scenes as scenes
import warp as wp
from speed_rig import SOLVERS, MujocoRig, WarpRig, course_of, microseconds, seconds, warmed
from speed_scenes import DT, Scene

from steelviz.sim.engines.device import find_device
from steelviz_solver import KERNEL_MODULES, set_threads

TINY = "--tiny" in sys.argv  # only to see that it runs; the scenes are built on import
WORLDS = (1,) if TINY else (1, 64, 1024)
SCALING_WORLDS = (1, 2) if TINY else (1, 8, 64, 256, 1024, 10240)
SCALING_BOXES = (2, 4, 8) if TINY else (50, 200, 500, 1000, 2000)
ROPE_LINKS = (4, 2) if TINY else (1000, 100)
ROUNDS = 1 if TINY else 15
TIMES_NEWTON = {"chain": 5.0, "humanoid": 4.0}  # at least; 3 for the others
OF_MUJOCO = {"chain": (1.25, 1.0), "pile": (0.6,), "humanoid": (1.25, 0.8)}  # at most
PUBLISHED_MS = 1.12  # 1,024 worlds of a chain and four boxes, on an RTX PRO 6000


def print_table(header: str, rows: Iterable[Iterable[Any]]) -> None:
    print(f"| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for row in rows:
        cells = (
            f"{cell:,.{_decimals(cell)}f}" if isinstance(cell, float) else cell for cell in row
        )
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print()


def _decimals(value: float) -> int:
    return 0 if value >= 100.0 else 1 if value >= 10.0 else 2 if value >= 0.1 else 4


def verdict(value: float, sign: str, *targets: float) -> str:
    return "; ".join(
        f"{sign} {target:g} {'met' if (value <= target) == (sign == '≤') else 'MISSED'}"
        for target in targets
    )


def steps_for(bodies: int) -> int:
    """Enough steps in one graph to hide its launch; an even number."""
    return 2 * max(1, 320 // bodies)


def compare(scene: Scene, worlds: int, mujoco: MujocoRig, device: wp.Device) -> list[Any]:
    rigs = {solver: warmed(scene, worlds, solver, device) for solver in SOLVERS}
    steps = steps_for(rigs["ours"].model.body_count)
    tasks = {solver: rig.captured(rig.advance, steps) for solver, rig in rigs.items()}
    tasks["collide"] = rigs["ours"].captured(rigs["ours"].collide, steps)
    tasks["mujoco"] = mujoco.stepping(steps * worlds)
    times = microseconds(tasks, device, ROUNDS)
    ours, theirs = (times[solver] - times["collide"] for solver in SOLVERS)
    lead, share = theirs / ours, times["ours"] / times["mujoco"]
    is_judged = worlds >= 64 or scene.name == "pile"
    return [
        *(scene.name, f"{worlds:,}", times["collide"], ours, theirs, times["mujoco"]),
        *(lead, verdict(lead, "≥", TIMES_NEWTON.get(scene.name, 3.0))),
        *(share, verdict(share, "≤", *OF_MUJOCO.get(scene.name, ()) * is_judged)),
    ]


def run_steps(device: wp.Device, _plot: Path | None) -> None:
    errors, times = [], []
    for scene in SCENES.values():
        mujoco = MujocoRig(scene)
        theirs = WarpRig(scene, scene.for_newton(1, device), "Newton").course()
        courses = [mujoco.from_newton(q) for q, _ in (course_of(scene, device.alias), theirs)]
        worst = [mujoco.worst_errors(course) for course in (*courses, mujoco.course())]
        errors += [(scene.name, *row) for row in zip(scene.errors, *worst, strict=True)]
        for worlds in WORLDS[:1] if scene.name == "pile" else WORLDS:
            times.append(compare(scene, worlds, mujoco, device))
    print_table(
        "scene | worlds | collide | our step | Newton's step | `mj_step` | Newton's / ours | target"
        " | collide and ours / `mj_step` | target",
        times,
    )
    print_table("scene | worst in the second second | ours | Newton's | MuJoCo", errors)


def run_gpu(device: wp.Device, robot: Path | None) -> None:
    print(f"{device.name}. Times are in ms, for a step of all worlds with its collision pass.")
    print(f"Steel's published time for 1,024 chains is {PUBLISHED_MS} ms, on an RTX PRO 6000.\n")
    counts = WORLDS if TINY else speed_gpu.WORLDS
    for scene in (SCENES["chain"], *([scenes.standing(robot)] if robot else [])):
        print_table(speed_gpu.HEADER, speed_gpu.compare(scene, counts, device))


def allocated() -> int:
    """The bytes of all Warp arrays that own their memory, whether or not a step touches them."""
    gc.collect()
    arrays = (item for item in gc.get_objects() if type(item) is wp.array)
    return sum(array.capacity for array in arrays if getattr(array, "deleter", None))


def resident_bytes() -> float:
    """The bytes of this process that are in memory, on Linux. Room that is never used is not."""
    if sys.platform != "linux":
        return math.nan
    ctypes.CDLL(None).malloc_trim(0)  # or new arrays would take freed pages, and seem to need none
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def build_cost(rig: WarpRig, solver: str) -> tuple[float, float, float]:
    """The seconds to build a solver, and its allocated and resident KiB a world after a step."""
    before, built = np.array([allocated(), resident_bytes()]), []
    took = seconds(lambda: built.append(SOLVERS[solver](rig.model)), rig.model.device)
    built[0].step(*rig.states, rig.control, rig.contacts, DT)
    whole, resident = ([allocated(), resident_bytes()] - before) / 1024 / rig.model.world_count
    return took, whole, resident


def step_times(rigs: dict[int, WarpRig], device: wp.Device) -> dict[int, float]:
    tasks = {}
    for size, rig in rigs.items():
        steps = steps_for(rig.model.body_count)
        rig.collide()
        tasks[str(size)] = rig.captured(rig.step_in_place, steps)
    return {int(size): value for size, value in microseconds(tasks, device, ROUNDS).items()}


def settled_pile(boxes: int, device: wp.Device) -> WarpRig:
    scene = scenes.pile(boxes)
    rig = WarpRig(scene, scene.for_newton(1, device), "ours")
    rig.captured(rig.advance, 60)()
    rig.solver.check_constraint_capacity()
    return rig


def run_rope(device: wp.Device, _plot: Path | None) -> None:
    (long, short), ratios, terms = ROPE_LINKS, [], []
    for name in speed_rope.ROPES:
        rigs = {links: speed_rope.rope(name, links, device) for links in ROPE_LINKS}
        times = {links: value / links for links, value in step_times(rigs, device).items()}
        ratio = times[long] / times[short]
        ratios.append((name, times[long], times[short], ratio, verdict(ratio, "≤", 1.5, 1.1)))
        for links, rig in rigs.items():
            count, left = speed_rope.count_terms(rig)
            each = 1000.0 * times[links] * links / count
            terms.append((name, f"{links:,}", count / links, left / links, each))
    print_table(f"a rope | µs for each of {long:,} links | of {short} | ratio | target", ratios)
    print_table(
        "a rope | links | terms for each link | without negligible tails | ns for each term", terms
    )


def run_scaling(device: wp.Device, plot: Path | None) -> None:
    rigs = {worlds: warmed(SCENES["chain"], worlds, "ours", device) for worlds in SCALING_WORLDS}
    by_worlds = step_times(rigs, device)
    (many, most), few_boxes, most_boxes = SCALING_WORLDS[-2:], SCALING_BOXES[1], SCALING_BOXES[-1]
    _, memory, resident = build_cost(rigs[many], "ours")
    _, their_memory, _ = build_cost(rigs[many], "Newton")
    largest = rigs[most]
    rigs.clear()
    build, large_memory, _ = build_cost(largest, "ours")
    their_build, _, _ = build_cost(largest, "Newton")

    piles = {boxes: settled_pile(boxes, device) for boxes in SCALING_BOXES}
    by_boxes = {
        boxes: 1000.0 * value / len(piles[boxes].solver.report().rows)
        for boxes, value in step_times(piles, device).items()
    }
    rows = [
        ("memory for each world of the chain (KiB); Newton's", memory, their_memory, False, 50.0),
        ("the part of that which is resident; all of it", resident, memory, False, 50.0),
        (f"building for {most:,} worlds (s); Newton's", build, their_build, True, 0.25),
        (f"µs for each world: {most:,}; {many:,}", by_worlds[most], by_worlds[many], True, 1.25),
        (f"KiB for each world: {most:,}; {many:,}", large_memory, memory, True, 1.25),
        (
            f"ns for each row: {most_boxes:,} boxes; {few_boxes}",
            by_boxes[most_boxes],
            by_boxes[few_boxes],
            True,
            1.5,
        ),
    ]
    print_table(
        "what | ours | against | ratio | target",
        (
            (what, a, b, a / b, verdict(a / b if is_ratio else a, "≤", target))
            for what, a, b, is_ratio, target in rows
        ),
    )
    if plot:
        from speed_plot import draw  # it starts Qt

        draw(plot, by_worlds, by_boxes)


def run_trace(device: wp.Device, _plot: Path | None) -> None:
    rows = []
    for scene in SCENES.values():
        plain, traced = (warmed(scene, 1, "ours", device) for _ in range(2))
        traced.solver.tracing = True
        times = step_times({0: plain, 1: traced}, device)
        ratio = times[1] / times[0]
        rows.append((scene.name, times[1], times[0], ratio, verdict(ratio, "≤", 2.0)))
    print_table("scene | traced step | plain step | ratio | target", rows)


def compile_seconds(solver: str, device: wp.Device) -> float:
    """The processor's time to a first step, in a new process with an empty cache of kernels."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, __file__, "--device", device.alias, "--cold", solver, folder]
        return float(subprocess.check_output(command, text=True).split()[-1])


def print_cold_start(solver: str, folder: str, device_name: str) -> None:
    """Ours compiles all its kernels, as the window does. Newton's compiles what this step needs."""
    wp.config.kernel_cache_dir = folder
    device = find_device(device_name)
    model = SCENES["chain"].for_newton(1, device)
    contacts = newton.CollisionPipeline(model).contacts()
    start = time.process_time()
    SOLVERS[solver](model).step(model.state(), model.state(), model.control(), contacts, DT)
    for module in KERNEL_MODULES if solver == "ours" else ():
        wp.load_module(module, device=device)
    print(time.process_time() - start)


def run_compile(device: wp.Device, _plot: Path | None) -> None:
    ours, theirs = (compile_seconds(solver, device) for solver in SOLVERS)
    row = ("first compile (s)", ours, theirs, ours / theirs, verdict(ours / theirs, "≤", 0.5))
    print_table("what | ours | Newton's | ratio | target", [row])


SCENES = {
    scene.name: scene
    for scene in (
        scenes.chain(),
        scenes.pile(SCALING_BOXES[1]),
        scenes.humanoid(),
        scenes.four_bar(),
    )
}
PARTS: dict[str, Callable[[wp.Device, Path | None], None]] = {
    "steps": run_steps,
    "scaling": run_scaling,
    "rope": run_rope,
    "trace": run_trace,
    "compile": run_compile,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a PNG of the scaling")
    parser.add_argument("--robot", type=Path, metavar="FILE", help="an MJCF with no actuators")
    parser.add_argument("--tiny", action="store_true", help="at sizes that measure nothing")
    parser.add_argument("--cold", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    warnings.simplefilter("ignore", newton.NewtonWarning)
    if arguments.cold:
        print_cold_start(*arguments.cold, arguments.device)
        return
    device = find_device(arguments.device)
    if device.is_cuda and not arguments.parts:
        run_gpu(device, arguments.robot)
        return
    set_threads(1)  # threads.py measures more
    for part in arguments.parts or PARTS:
        PARTS[part](device, arguments.plot)


if __name__ == "__main__":
    main()
