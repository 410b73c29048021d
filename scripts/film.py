"""Works the real window, and writes pictures and animations of it for the manual."""

from collections.abc import Callable
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtGui import QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from steelviz.protocol.sources import Request
from steelviz.ui.app import start_application
from steelviz.ui.window import Window
from steelviz.workbench.workbench import Workbench

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
FRAME = 80  # ms


def wait(milliseconds: int) -> None:
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


class Film:
    def __init__(self) -> None:
        self._app = start_application()
        self.window = Window(Workbench("cpu"))
        self.window.start(1280, 720)
        self.window.activateWindow()
        self.frames: list[Image.Image] = []
        self.durations: list[int] = []  # ms

    def open(self, request: Request, steps: int) -> None:
        """Open a source, and pause it after so many steps."""
        bench = self.window.bench
        bench.open(request, ask=False)
        self.settle()
        bench.pause()
        bench.reset()
        bench.step(steps)
        self.settle()

    def show(self, panel: str) -> None:
        self.window.docks.reveal(self.window.docks[panel].panel)
        self.settle()

    def settle(self) -> None:
        self.until(lambda: self.window.bench.settled)

    def until(self, condition: Callable[[], object], pause: int = 1000) -> None:
        while not condition():
            wait(50)
        wait(pause)  # for the panels and the viewport to follow

    def press(self, keys: str) -> None:
        QTest.keySequence(self.window.windowHandle(), QKeySequence(keys))
        self.settle()

    def click(self, widget: QWidget, at: QPoint | None = None) -> None:
        place = widget.mapTo(self.window, at or widget.rect().center())
        plain = Qt.KeyboardModifier.NoModifier
        QTest.mouseClick(self.window.windowHandle(), Qt.MouseButton.LeftButton, plain, place)
        self.settle()

    def hold(self, milliseconds: int) -> None:
        self.frames.append(self._grab())
        self.durations.append(milliseconds)

    def roll(self, frames: int, steps: int) -> None:
        """Film the run at so many steps a frame, however slow this machine is."""
        for _ in range(frames):
            self.window.bench.step(steps)
            self.until(lambda: self.window.bench.settled and self.window.viewport.is_current, 250)
            self.hold(FRAME)

    def snap(self, name: str) -> None:
        """Write the window as a picture. A palette makes it a third of the size."""
        self._grab().quantize(256, Image.Quantize.MEDIANCUT, kmeans=1).save(
            IMAGES / name, optimize=True
        )

    def write(self, name: str) -> None:
        """One palette for all frames, so that what stays the same is stored once."""
        chosen = self.frames[:: len(self.frames) // 8]
        sheet = Image.new("RGB", (chosen[0].width, chosen[0].height * len(chosen)))
        for index, frame in enumerate(chosen):
            sheet.paste(frame, (0, index * frame.height))
        colors = sheet.quantize(255, Image.Quantize.FASTOCTREE)
        first, *rest = (f.quantize(palette=colors, dither=Image.Dither.NONE) for f in self.frames)
        first.save(
            IMAGES / name, save_all=True, append_images=rest, duration=self.durations, loop=0
        )

    def close(self) -> None:
        self.window.close_without_asking()
        self.window.bench.close()

    def _grab(self) -> Image.Image:
        image = self.window.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        picture = Image.frombytes("RGBA", (image.width(), image.height()), image.constBits())
        return picture.convert("RGB")
