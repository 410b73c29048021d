"""Whether the real window's memory levels off, in a long run and over many scenes. Linux only.

xvfb-run python benchmarks/memory.py [--minutes 60] [--openings 200] [--scene ID]

The exit status is 1 if either still grows.
"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer

from steelviz.protocol.sources import Request
from steelviz.ui.app import personal_window, start_application
from steelviz.ui.window import Window
from steelviz.workbench.workbench import Workbench

READINGS = 10
LEVEL = 0.05  # the most that memory may grow in the second half, as a part of itself
STRIDE = 1000  # steps at one go; play would be held to four times real time


def resident_mib() -> float:
    """Add up the memory of the window and of its child."""
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    sizes = (Path(f"/proc/{process}/statm").read_text() for process in ("self", *children))
    return sum(int(size.split()[1]) for size in sizes) * os.sysconf("SC_PAGE_SIZE") / 2**20


def wait_for(bench: Workbench, condition: Callable[[], bool] = lambda: True) -> None:
    """Until then the window plays and draws, and autosaves."""
    while not (bench.settled and condition()):
        if bench.notices and not (bench.snapshot.playing or bench.loading):
            sys.exit(bench.notices[-1].text)
        loop = QEventLoop()
        QTimer.singleShot(10, loop.quit)
        loop.exec()
    if bench.variant.frame.stopped:
        sys.exit(bench.variant.frame.stopped.reason)


def run_long(window: Window, scene: str, minutes: float) -> Iterator[str]:
    bench = window.bench
    bench.open(Request(scene, variants=[0]))
    window.docks.reveal(window.plots)
    wait_for(bench)
    for part in range(1, READINGS + 1):
        end = 60 * minutes * part / READINGS
        while bench.variant.frame.time < end:
            bench.step(STRIDE)
            wait_for(bench)
        yield f"{end / 60:g} min"


def open_in_turn(window: Window, count: int) -> Iterator[str]:
    """Each plays for a moment, under another panel than the last."""
    bench = window.bench
    scenes = [scene.id for scene in bench.gallery]
    turns = zip(range(1, count + 1), itertools.cycle(scenes), itertools.cycle(window.docks.all))
    for number, scene, dock in turns:
        bench.open_scene(scene)
        window.docks.reveal(dock.panel)
        wait_for(bench, lambda: bench.variant.frame.time >= 0.1)
        if number % max(count // READINGS, 1) == 0:
            yield f"{number} scenes"


def levels_off(stages: Iterator[str]) -> bool:
    print("\n| after | resident MiB | seconds |\n|---|---|---|")
    start, readings = time.monotonic(), []
    for stage in stages:
        readings.append(resident_mib())
        print(f"| {stage} | {readings[-1]:.0f} | {time.monotonic() - start:.0f} |", flush=True)
    half = len(readings) // 2
    growth = max(readings[half:]) / max(readings[:half]) - 1
    verdict = "it levels off" if growth <= LEVEL else "it STILL GROWS"
    print(f"\nThe second half's peak against the first's: {growth:+.1%}; {verdict}.")
    return growth <= LEVEL


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60.0, help="of simulated time")
    parser.add_argument("--openings", type=int, default=200)
    parser.add_argument("--scene", default="hello-steel", help="the one for the long run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(XDG_CONFIG_HOME=home, XDG_STATE_HOME=home)
        _app = start_application()
        window = personal_window(Workbench())
        window.start(1280, 720)
        level = True
        if arguments.openings:  # first, or what the long run frees would hide a leak
            level &= levels_off(open_in_turn(window, arguments.openings))
        if arguments.minutes:
            level &= levels_off(run_long(window, arguments.scene, arguments.minutes))
        window.close()
        window.bench.close()
    return 0 if level else 1


if __name__ == "__main__":
    sys.exit(main())
