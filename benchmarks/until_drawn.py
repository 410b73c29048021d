"""Runs the `steelviz` command until its window has got so far, for others to time the process.

python benchmarks/until_drawn.py {shown,frame,step} SOURCE

That is until the window shows, until it has drawn its scene, or until it has drawn it after a step.
"""

import os
import sys

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from steelviz.cli.main import main

GOAL = sys.argv.pop(1)


def until_drawn(app: QApplication, run=QApplication.exec) -> int:
    window = next(widget for widget in app.topLevelWidgets() if hasattr(widget, "bench"))

    def look() -> None:
        variant = window.bench.variant
        if GOAL == "shown" and window.windowHandle().isExposed():
            os._exit(0)
        if variant and (GOAL == "frame" or variant.frame.step):
            window.viewport.picture(draft=True).result()
            os._exit(0)

    QTimer(app, interval=10, timeout=look).start()
    return run()


QApplication.exec = until_drawn
main()
