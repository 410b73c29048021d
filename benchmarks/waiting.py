"""How long a user waits: for a command to start, for a robot to open, and for a check.

python benchmarks/waiting.py [start] [open] [check] [worlds] [--robot FILE] [--controller FILE]
xvfb-run python benchmarks/waiting.py first --against CHECKOUT

Each figure is a ratio of CPU times, which are taken in turns. It is the median over the rounds.
The robot is an MJCF file; `open` needs one with meshes to mean much, such as Unitree's G1.

`first` times starts with an empty cache of kernels, by the clock, against another checkout's. It
takes minutes, so it runs only when it is named.
"""

import argparse
import gc
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import crowd
import mujoco
import newton
import speed_scenes

from steelviz.analysis.findings import check_run
from steelviz.sim.engines.device import find_device
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz_scenes import Values, new_builder
from steelviz_solver import set_threads

Timer = Callable[[], float]  # does some work, and returns its seconds

_NEWTON = ("-c", "import newton, newton.solvers")
_STEELVIZ = ("-m", "steelviz")
_PACKAGE_FOLDERS = (".", "solver", "scenes", "resources")
_UNTIL_DRAWN = str(Path(__file__).resolve().with_name("until_drawn.py"))


class Comparison(NamedTuple):
    what: str
    ours: Timer
    peer: Timer
    target: float


def seconds(work: Callable[[], object], clock: Timer = time.process_time) -> float:
    gc.collect()
    start = clock()
    work()
    return clock() - start


def process(*words: str) -> float:
    """Return the CPU time of a new Python process. The status 1 says that a check found a fault."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode > ("check" in words) or done.returncode < 0 or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def start(_robot: str, _tiny: bool) -> Iterator[Comparison]:
    for words, target in (("list", 0.2), ("run loop-closure --seconds 0.1", 1.2)):
        ours = partial(process, *_STEELVIZ, *words.split())
        yield Comparison(
            f"`steelviz {words}`; importing Newton", ours, partial(process, *_NEWTON), target
        )


def first_start(checkout: Path, *words: str) -> float:
    """Return the seconds by the clock of a Python process of a checkout, with no kernel cached."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(str(checkout / name) for name in _PACKAGE_FOLDERS),
            **dict.fromkeys(("WARP_CACHE_PATH", "XDG_CONFIG_HOME", "XDG_STATE_HOME"), folder),
        }
        began = time.perf_counter()
        command = [sys.executable, *words]
        subprocess.run(
            command, cwd=checkout, env=environment, stdout=subprocess.DEVNULL, check=True
        )
        return time.perf_counter() - began


def first(against: Path) -> Iterator[Comparison]:
    command = "run loop-closure --seconds 0.1"
    for what, words in (
        (f"`steelviz {command}`", (*_STEELVIZ, *command.split())),
        ("the window's first frame", (_UNTIL_DRAWN, "frame", "loop-closure")),
        ("the window's first step", (_UNTIL_DRAWN, "step", "loop-closure")),
    ):
        ours, peer = (
            partial(first_start, checkout.resolve(), *words)
            for checkout in (Path(__file__).parents[1], against)
        )
        yield Comparison(f"{what}, with no kernel cached; the other checkout", ours, peer, 0.5)


def opening(robot: str, _tiny: bool) -> Iterator[Comparison]:
    def afresh(work: Callable[[], object]) -> float:
        mujoco.mj_clearCache(mujoco.mj_getCache())  # it keeps the meshes that it has compiled
        return seconds(work)

    open_source(robot, [0], device="cpu")  # loads the reader and the kernels
    ours = partial(afresh, partial(open_source, robot, [0], device="cpu"))
    peer = partial(afresh, partial(mujoco.MjModel.from_xml_path, robot))
    yield Comparison("opening the robot; MuJoCo's compile", ours, peer, 3.0)


def _checked(run: Run, steps: int) -> float:
    """Time this thread alone, since those of a policy's runtime spin while they wait."""
    return seconds(partial(check_run, run, steps, fixes=False), time.thread_time)


def check(robot: str, tiny: bool, controller: str | None = None) -> Iterator[Comparison]:
    steps, flags = 10 if tiny else 10_000, [robot, "--device", "cpu"]
    flags += ["--controller", controller] if controller else ["--hold-pose"]
    flags += ["--seconds", "0.01"] if tiny else []

    def new_run() -> Run:
        settings = {} if controller else {"hold_pose": True}
        return open_source(robot, [0], settings, "cpu", budget=0, controller=controller)[0]

    yield Comparison(
        "`steelviz check --no-fixes`; `steelviz run`",
        partial(process, *_STEELVIZ, "check", *flags, "--no-fixes"),
        partial(process, *_STEELVIZ, "run", *flags),
        1.5,
    )
    _checked(new_run(), 2)  # loads the kernels
    yield Comparison(
        f"the same for {steps:,} steps, without starting and opening",
        lambda: _checked(new_run(), steps),
        lambda: seconds(partial(new_run().advance, steps), time.thread_time),
        1.5,
    )


def worlds(_robot: str, tiny: bool) -> Iterator[Comparison]:
    many, few, steps = (4, 2, 4) if tiny else (1024, 64, 120)

    def build(world: newton.ModelBuilder, values: Values) -> newton.ModelBuilder:
        builder = new_builder()
        builder.add_ground_plane()
        builder.replicate(world, values["worlds"])
        return builder

    def for_many(world: newton.ModelBuilder, count: int) -> float:
        scene = replace(crowd.SCENE, build=partial(build, world))
        return _checked(Run(scene, 0, {"worlds": count}, "cpu", budget=0), steps) * many / count

    humanoid = new_builder()
    humanoid.add_mjcf(speed_scenes.humanoid().mjcf(), ctrl_direct=False)
    for name, world in (("the humanoid", humanoid), ("`crowd.py`", crowd.world())):
        for_many(world, 2)  # loads the kernels
        what = f"checking {name} in {many:,} worlds; in {few}, times {many // few}"
        yield Comparison(what, partial(for_many, world, many), partial(for_many, world, few), 1.25)


PARTS = {"start": start, "open": opening, "check": check, "worlds": worlds}


def report(comparison: Comparison, rounds: int) -> None:
    times = [(comparison.ours(), comparison.peer()) for _ in range(rounds)]
    ours, peer = map(statistics.median, zip(*times, strict=True))
    ratio = statistics.median(own / other for own, other in times)
    verdict = f"{comparison.target:g}, {'met' if ratio <= comparison.target else 'missed'}"
    print(f"| {comparison.what} | {ours:.2f} | {peer:.2f} | {ratio:.2f} | {verdict} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}, first")
    parser.add_argument("--robot", help="an MJCF file (default: the humanoid of speed.py)")
    parser.add_argument("--controller", help="drives it in `check` (default: it holds its pose)")
    parser.add_argument(
        "--against", type=Path, metavar="CHECKOUT", help="what `first` is set against"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tiny", action="store_true", help="only see that it runs")
    arguments = parser.parse_args()
    set_threads(1)  # threads.py measures more
    if unknown := set(arguments.parts) - {*PARTS, "first"}:
        parser.error(f"there is no part {unknown.pop()!r}")
    if "first" in arguments.parts and not (
        arguments.against and (arguments.against / "steelviz").is_dir()
    ):
        parser.error("`first` needs --against, with the folder of another checkout")
    find_device("cpu")  # starts Warp quietly
    gc.freeze()  # as a command does after its imports
    print("| what; against | ours (s) | against (s) | ratio | target |\n|---|--:|--:|--:|---|")
    parts = PARTS | {"check": partial(check, controller=arguments.controller)}
    with tempfile.TemporaryDirectory() as folder:
        humanoid = Path(folder) / "humanoid.xml"
        humanoid.write_text(speed_scenes.humanoid().mjcf(speed_scenes.FLOOR))
        for part in arguments.parts or PARTS:
            robot = arguments.robot or str(humanoid)
            for comparison in (
                first(arguments.against) if part == "first" else parts[part](robot, arguments.tiny)
            ):
                report(comparison, 1 if arguments.tiny else arguments.rounds)


if __name__ == "__main__":
    main()
