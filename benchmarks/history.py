"""What history costs: in a step, in memory, and to seek, fork, save and open."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from steelviz.formats.saved import load_run, save_run
from steelviz.sim.history import BLOCK_STEPS
from steelviz.sim.run import Run
from steelviz_scenes import SCENES

MINUTES = 5


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """Of this thread, so that other load on the machine counts for little."""
    start = time.thread_time()
    work(*arguments)
    return time.thread_time() - start


def main(scene: str) -> None:
    plain, run = Run(SCENES[scene], budget=0), Run(SCENES[scene])
    rounds = [[seconds(each.advance, 128) / 128 for each in (plain, run)] for _ in range(25)]
    off, on = (1e6 * statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"a step: {off:.0f} µs, and {on:.0f} µs with history")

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


if __name__ == "__main__":
    main(*sys.argv[1:] or ["kinematic-bodies"])
