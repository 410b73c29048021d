"""What history costs in a step; with `--long`, also in memory, and to seek, fork, save and open.

python benchmarks/history.py [--long] [SOURCE...]

With no source it takes every scene of the gallery, and 1,024 worlds. If the last source has many
worlds, it then steps back in them. Last comes a G1 beside `mj_step`, if the shared folder has it.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import mujoco

from steelviz.formats.saved import load_run, save_run
from steelviz.sim.history.budget import BLOCK_STEPS
from steelviz.sim.history.few_worlds import MANY
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz_scenes import SCENES
from steelviz_solver import set_threads

MINUTES = 5
MOST = 1.25  # times a step without history
ROUNDS = 9
CROWD = str(Path(__file__).with_name("crowd.py"))
G1 = Path(__file__).resolve().parents[2] / "shared/policies/g1/scene_mjx_feetonly_flat_terrain.xml"
MOST_OVER_MUJOCO = 4.0


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """Of this process, so that other load on the machine counts for little."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def compare(source: str) -> Run:
    """The first variant, in turns. A round is a block of steps, so it has one checkpoint."""
    plain, run = open_source(source, [0], budget=0)[0], open_source(source, [0])[0]
    rounds = [
        [seconds(each.advance, BLOCK_STEPS) / BLOCK_STEPS for each in (plain, run)]
        for _ in range(1 + ROUNDS)
    ][1:]
    off, on = (1e6 * statistics.median(column) for column in zip(*rounds, strict=True))
    ratio = statistics.median(kept / bare for bare, kept in rounds)
    verdict = "met" if ratio <= MOST else "missed"
    print(f"| `{run.scene.id}` | {off:,.0f} | {on:,.0f} | {ratio:.2f} | {verdict} |", flush=True)
    return run


def beside_mujoco(path: Path) -> None:
    """Both take the same steps in turns, from the keyframe and with its controls, as it stands."""
    model = mujoco.MjModel.from_xml_path(str(path))
    data, key = mujoco.MjData(model), model.key("knees_bent")
    (run,) = open_source(path, [0], {"keyframe": key.name, "dt": model.opt.timestep})
    mujoco.mj_resetDataKeyframe(model, data, key.id)

    def singly(steps: int) -> None:
        for _ in range(steps):
            run.advance()

    def bare(steps: int) -> None:
        """The engine launches them and reads its log, and the run never takes them."""
        run.simulation.engine.step_ahead(run.dt, steps, trace=False, record=True)

    print("| one G1 | `Run.advance` (µs a step) | `mj_step` | ratio | at most 4 |")
    print("|---|--:|--:|--:|---|")
    ways = {
        f"{BLOCK_STEPS} steps a call": run.advance,
        "1 a call": singly,
        "the engine alone": bare,
    }
    for what, advance in ways.items():
        run.reset()
        mujoco.mj_resetDataKeyframe(model, data, key.id)
        rounds = [
            (seconds(advance, BLOCK_STEPS), seconds(mujoco.mj_step, model, data, BLOCK_STEPS))
            for _ in range(1 + ROUNDS)
        ][1:]
        ours, theirs = (1e6 * statistics.median(c) / BLOCK_STEPS for c in zip(*rounds, strict=True))
        ratio = statistics.median(a / b for a, b in rounds)
        verdict = "met" if ratio <= MOST_OVER_MUJOCO else "missed"
        print(f"| {what} | {ours:.0f} | {theirs:.0f} | {ratio:.2f} | {verdict} |", flush=True)


def go_back(run: Run) -> None:
    """Step back from the end of a block, which is the longest way from a checkpoint."""
    count = run.geometry.world_count

    def back(worlds: range) -> None:
        run.seek(run.step_count - 1)
        run.frame_of(lambda _: worlds)

    print(f"| a step back in {count:,} worlds, with the rows of | the first (ms) | the next |")
    print("|---|--:|--:|")
    for worlds in (range(1), range(count // 16), range(count)):
        first, second = (1e3 * seconds(back, worlds) for _ in range(2))
        print(f"| {len(worlds):,} | {first:,.0f} | {second:,.0f} |", flush=True)
    run.seek(run.timeline.last)


def keep_long(run: Run) -> None:
    run.advance(round(60 * MINUTES / run.dt) - run.step_count)
    print(f"{MINUTES} minutes: {run.timeline.used / 2**20:.0f} MiB from step {run.timeline.first}")
    farthest = run.timeline.first + 2 * BLOCK_STEPS
    print(f"the longest seek: {1e3 * seconds(run.seek, farthest):.0f} ms")
    print(f"a fork from there: {1e3 * seconds(run.fork):.0f} ms")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "run.steelviz"
        print(
            f"saving: {seconds(save_run, path, run):.1f} s, {path.stat().st_size / 2**20:.0f} MiB"
        )
        print(f"opening: {seconds(load_run, path):.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=[*SCENES, CROWD])
    parser.add_argument("--long", action="store_true", help=f"{MINUTES} minutes of the last source")
    arguments = parser.parse_args()
    set_threads(1)  # threads.py measures more
    print(f"| scene | off (µs a step) | on | ratio | at most {MOST} |\n|---|--:|--:|--:|---|")
    for source in arguments.sources:
        run = compare(source)
    if run.geometry.world_count >= MANY:
        print()
        go_back(run)
    if arguments.long:
        print()
        keep_long(run)
    if G1.exists():
        print()
        beside_mujoco(G1)


if __name__ == "__main__":
    main()
