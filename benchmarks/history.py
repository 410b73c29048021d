"""What history costs in a step; with `--long`, also in memory, and to seek, fork, save and open.

python benchmarks/history.py [--long] [SOURCE...]

With no source it takes every scene of the gallery, and 1,024 worlds.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from steelviz.formats.saved import load_run, save_run
from steelviz.sim.history.budget import BLOCK_STEPS
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz_scenes import SCENES

MINUTES = 5
MOST = 1.25  # times a step without history
ROUNDS = 9
CROWD = str(Path(__file__).with_name("crowd.py"))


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
    print(f"| scene | off (µs a step) | on | ratio | at most {MOST} |\n|---|--:|--:|--:|---|")
    for source in arguments.sources:
        run = compare(source)
    if arguments.long:
        print()
        keep_long(run)


if __name__ == "__main__":
    main()
