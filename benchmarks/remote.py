"""Play, scrubbing and the camera over a slow link and over the local pipe.

xvfb-run python benchmarks/remote.py [SOURCE...] [--round-trip MS] [--rate MBIT]

The two take turns, and each figure is the median of its rounds. Play and scrubbing are measured
with no window, or drawing in software would set their pace. The camera is measured in the window.
"""

import argparse
import itertools
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, QTimer
from window import finish, line, table, verdict, wait

from steelviz.protocol.sources import Request
from steelviz.ui.app import start_application
from steelviz.ui.shell.wiring import Wiring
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


def link_round(bench: Workbench, seconds: float) -> tuple[float, ...]:
    """The states a second of play and of a scrub, the scrub's lag in ms, and its state in kB."""
    channel = bench.link.child.channel

    def step() -> int:
        return bench.variant.frame.step

    restart(bench)
    play = rate(bench.updated, seconds, step, lambda: None)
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
    return play, scrub, 1e3 * lag, (channel.bytes_received - before) / 1e3


def camera_round(window: Window, seconds: float) -> tuple[float, ...]:
    """The pictures a second of an orbit in play."""
    viewer = window.viewer

    def orbit() -> None:
        viewer.camera = viewer.camera.orbit(4.0, 0.0)

    restart(window.bench)
    window.raise_()
    pictures = rate(window.viewport.frameSwapped, seconds, lambda: viewer.camera, orbit)
    window.bench.pause()
    return (pictures,)


def restart(bench: Workbench) -> None:
    bench.reset()
    bench.toggle_play()
    finish(bench)


def open_paused(benches: Sequence[Workbench], source: str) -> None:
    for bench in benches:
        bench.open(Request(source, device="cpu"))
        finish(bench)
        bench.pause()
        finish(bench)


def compare(source: str, rounds: Sequence[Sequence[Sequence[float]]], rates: int) -> None:
    """Each round has the local figures and the far ones, of which the first are `rates`."""
    near, far = (np.median(own, axis=0) for own in zip(*rounds, strict=True))
    cells = (f"{a:.0f} / {b:.0f} = {a / max(b, 1e-9):.2f}" for a, b in zip(far, near, strict=True))
    line(f"`{Path(source).name}`", *cells, verdict(all(far[:rates] >= SMOOTH * near[:rates])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=["hello-steel", TUMBLING])
    parser.add_argument("--round-trip", type=float, default=50.0, help="in ms")
    parser.add_argument("--rate", type=float, default=20.0, help="in Mbit/s, each way")
    parser.add_argument("--tiny", action="store_true", help="only to see that it runs")
    arguments = parser.parse_args()
    rounds, seconds = (range(1), 0.5) if arguments.tiny else (range(3), 1.5)
    host = SlowHost("far", round_trip=arguments.round_trip, rate=arguments.rate)
    benches = Workbench("cpu"), Workbench("cpu", partial(RemoteChild, host))
    app, windows = start_application(), []
    try:
        _wirings = [Wiring(app, bench) for bench in benches]
        titles = "play (states/s)", "scrub (states/s)", "its lag (ms)", "its state (kB)"
        table("far / local", *titles, "")
        for source in arguments.sources:
            open_paused(benches, source)
            compare(source, [[link_round(b, seconds) for b in benches] for _ in rounds], rates=2)
        for bench in benches:
            windows.append(Window(bench))
            windows[-1].start(1280, 720)
        table("far / local", "orbit (pictures/s)", "")
        for source in arguments.sources:
            open_paused(benches, source)
            compare(source, [[camera_round(w, seconds) for w in windows] for _ in rounds], rates=1)
    finally:
        for each in (*windows, *benches):
            each.close()


if __name__ == "__main__":
    main()
