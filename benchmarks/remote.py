"""Play, scrubbing and the camera in the real window, over a slow link and over the local pipe.

xvfb-run python benchmarks/remote.py [SOURCE...] [--round-trip MS] [--rate MBIT]

The two windows take turns, and each figure is the median of its rounds.
"""

import argparse
import itertools
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer
from window import finish, line, table, verdict, wait

from steelviz.protocol.sources import Request
from steelviz.ui.app import start_application
from steelviz.ui.window import Window
from steelviz.workbench.host import Host
from steelviz.workbench.remote_child import RemoteChild
from steelviz.workbench.workbench import Workbench

SMOOTH = 0.8  # of the local pipe's rate
MOUSE_INTERVAL = 16  # ms
TUMBLING = str(Path(__file__).with_name("tumbling.py"))


@dataclass(frozen=True)
class SlowHost(Host):
    round_trip: float = 0.0  # ms
    rate: float = 0.0  # Mbit/s

    @property
    def command(self) -> list[str]:
        pipe = Path(__file__).with_name("delayed_pipe.py"), self.round_trip, self.rate
        return [sys.executable, *map(str, pipe), sys.executable, "-P", "-m", "steelviz", "serve"]


def rate(
    signal: Any, seconds: float, subject: Callable[[], object], move: Callable[[], object]
) -> float:
    """How often in a second `signal` comes with another `subject`, while the mouse calls `move`."""
    seen = []

    def note() -> None:
        seen.append(subject())

    mouse = QTimer(interval=MOUSE_INTERVAL, timerType=Qt.TimerType.PreciseTimer)
    mouse.timeout.connect(move)
    mouse.start()
    wait(0.3)  # until the first answers are here
    signal.connect(note)
    wait(seconds)
    signal.disconnect(note)
    mouse.stop()
    return len(list(itertools.groupby(seen))) / seconds


def one_round(window: Window, seconds: float) -> tuple[float, ...]:
    """The rates of play, a scrub and an orbit, the scrub's lag, and the bytes of one of its states.

    The window is hidden but for the orbit, or drawing in software would set the pace.
    """
    bench, viewer, channel = window.bench, window.viewer, window.bench.link.child.channel
    bench.reset()
    bench.toggle_play()
    finish(bench)

    def step() -> int:
        return bench.variant.frame.step

    def orbit() -> None:
        viewer.camera = viewer.camera.orbit(4.0, 0.0)

    play = rate(bench.updated, seconds, step, lambda: None)
    window.show()
    camera = rate(window.viewport.frameSwapped, seconds, lambda: viewer.camera, orbit)
    window.hide()
    bench.pause()
    finish(bench)
    steps = itertools.cycle([*range(step(), 0, -2), *range(1, step(), 2)] or [0])
    scrub = rate(bench.updated, seconds, step, lambda: bench.seek(next(steps)))
    began = time.perf_counter()
    while not bench.settled:
        wait(0.002)
    lag, before = time.perf_counter() - began, channel.bytes_received
    bench.seek(next(steps))
    finish(bench)
    return play, scrub, camera, lag, channel.bytes_received - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=["loop-closure", TUMBLING])
    parser.add_argument("--round-trip", type=float, default=50.0, help="in ms")
    parser.add_argument("--rate", type=float, default=20.0, help="in Mbit/s, each way")
    parser.add_argument("--tiny", action="store_true", help="only to see that it runs")
    arguments = parser.parse_args()
    rounds, seconds = (1, 0.5) if arguments.tiny else (3, 2.0)
    host = SlowHost("far", round_trip=arguments.round_trip, rate=arguments.rate)
    benches = Workbench("cpu"), Workbench("cpu", partial(RemoteChild, host))
    start_application().setQuitOnLastWindowClosed(False)
    windows = [Window(bench) for bench in benches]
    table(
        "far / local",
        "play (states/s)",
        "scrub (states/s)",
        "orbit (pictures/s)",
        "scrub's lag (ms)",
        "its state (kB)",
        "",
    )
    try:
        for window in windows:
            window.start(1280, 720)
            window.hide()
        for source in arguments.sources:
            for bench in benches:
                bench.open(Request(source, device="cpu"))
                finish(bench)
                bench.pause()
                finish(bench)
            taken = [[one_round(window, seconds) for window in windows] for _ in range(rounds)]
            (*near, near_lag, near_size), (*far, far_lag, far_size) = (
                map(statistics.median, zip(*own, strict=True)) for own in zip(*taken, strict=True)
            )
            pairs = list(zip(far, near, strict=True))
            line(
                f"`{Path(source).name}`",
                *(f"{a:.0f} / {b:.0f} = {a / max(b, 1e-9):.2f}" for a, b in pairs),
                f"{1e3 * far_lag:.0f} / {1e3 * near_lag:.0f}",
                f"{far_size / 1e3:.1f} / {near_size / 1e3:.1f}",
                verdict(all(a >= SMOOTH * b for a, b in pairs)),
            )
    finally:
        for window in windows:
            window.close()
            window.bench.close()


if __name__ == "__main__":
    main()
