"""Plays the tour in the real window, and writes its animation and its picture.

xvfb-run --server-args="-screen 0 1280x720x24" python scripts/record_tour.py
"""

import time
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtGui import QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from steelviz.ui.app import start_application
from steelviz.ui.window import Window
from steelviz.workbench.workbench import Workbench

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
FRAME = 80  # ms
TURN = 0.42  # s
CURE = "enable_bilateral_preelimination"


def wait(milliseconds: int) -> None:
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


class Film:
    def __init__(self, window: Window) -> None:
        self.window = window
        self.frames: list[Image.Image] = []
        self.durations: list[int] = []  # ms

    def settle(self) -> None:
        while not self.window.bench.settled:
            wait(50)
        wait(600)

    def press(self, keys: str) -> None:
        QTest.keySequence(self.window.windowHandle(), QKeySequence(keys))
        self.settle()

    def click(self, widget: QWidget, at: QPoint | None = None) -> None:
        place = widget.mapTo(self.window, at or widget.rect().center())
        plain = Qt.KeyboardModifier.NoModifier
        QTest.mouseClick(self.window.windowHandle(), Qt.MouseButton.LeftButton, plain, place)
        self.settle()

    def hold(self, milliseconds: int) -> None:
        image = self.window.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        picture = Image.frombytes("RGBA", (image.width(), image.height()), image.constBits())
        self.frames.append(picture.convert("RGB"))
        self.durations.append(milliseconds)

    def roll(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            wait(FRAME - 15)
            self.hold(FRAME)

    def write(self, path: Path) -> None:
        """One palette for all frames, so that what stays the same is stored once."""
        chosen = self.frames[:: len(self.frames) // 8]
        sheet = Image.new("RGB", (chosen[0].width, chosen[0].height * len(chosen)))
        for index, frame in enumerate(chosen):
            sheet.paste(frame, (0, index * frame.height))
        colors = sheet.quantize(255, Image.Quantize.FASTOCTREE)
        first, *rest = (f.quantize(palette=colors, dither=Image.Dither.NONE) for f in self.frames)
        first.save(path, save_all=True, append_images=rest, duration=self.durations, loop=0)


def last_wide_gap(bench: Workbench) -> float:
    """The time at which the first variant was most open, in the last turn of its crank."""
    frame = bench.snapshot.variants[0].frame
    times, gaps = frame.samples.time, frame.samples.metrics["gap_mm"]
    in_last_turn = (frame.time - TURN < times) & (times <= frame.time)
    return float(times[(gaps * in_last_turn).argmax()])


def main() -> None:
    _app = start_application()
    window = Window(Workbench("cpu"))
    window.start(1280, 720)
    window.activateWindow()
    window.bench.open_scene("loop-closure")
    film = Film(window)
    film.settle()
    window.bench.set_speed(0.25)
    film.click(window.viewport, QPoint(60, window.viewport.height() - 40))
    film.roll(3.0)
    film.press("W")
    film.hold(1800)
    film.press("Ctrl+2")
    film.hold(1500)
    window.docks.fold(window.docks["Convergence"])
    film.press("B")
    editor = window.options.editors[CURE]
    window.options.scroller.ensureWidgetVisible(editor)
    film.settle()
    film.hold(1000)
    film.click(editor.input)
    film.hold(1200)
    film.press("Ctrl+4")
    film.press("Space")
    film.roll(4.0)
    film.press("Space")
    window.bench.seek_time(last_wide_gap(window.bench))
    film.settle()
    film.hold(2500)
    film.frames[-1].save(IMAGES / "window.png", optimize=True)
    film.write(IMAGES / "tour.gif")
    window.close_without_asking()
    window.bench.close()


if __name__ == "__main__":
    main()
