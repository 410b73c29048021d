"""Plays the tour in the real window, and writes its animation and its two pictures.

xvfb-run --server-args="-screen 0 1280x720x24" python scripts/record_tour.py
"""

from film import Film
from PySide6.QtCore import QPoint

from steelviz.protocol.sources import Request
from steelviz.workbench.workbench import Workbench

TURN = 0.42  # s
CURE = "enable_bilateral_preelimination"


def last_wide_gap(bench: Workbench) -> float:
    """The time at which the first variant was most open, in the last turn of its crank."""
    frame = bench.snapshot.variants[0].frame
    times, gaps = frame.samples.time, frame.samples.metrics["gap_mm"]
    in_last_turn = (frame.time - TURN < times) & (times <= frame.time)
    return float(times[(gaps * in_last_turn).argmax()])


def main() -> None:
    film = Film()
    window = film.window
    film.open(Request("loop-closure"), 160)
    film.click(window.viewport, QPoint(60, window.viewport.height() // 2))
    film.roll(15, 7)
    film.press("W")
    film.press("Ctrl+1")
    film.hold(2200)
    film.snap("worst-step.png")
    film.press("B")
    film.show("Options")
    editor = window.options.editors[CURE]
    window.options.scroller.ensureWidgetVisible(editor)
    film.settle()
    film.hold(1000)
    film.click(editor.input)
    film.hold(1200)
    film.show("Plots")
    film.roll(30, 7)
    window.bench.seek_time(last_wide_gap(window.bench))
    film.settle()
    film.hold(2500)
    film.snap("window.png")
    film.write("tour.gif")
    film.close()


if __name__ == "__main__":
    main()
