"""How fast scenes play in the real window, at 1280×720, with all their variants.

xvfb-run python benchmarks/window.py [SCENE...]
"""

import sys
import time

from PySide6.QtCore import QEventLoop, QTimer

from steelviz.ui.app import start_application
from steelviz.ui.window import Window
from steelviz.workbench.workbench import Workbench
from steelviz_scenes import SCENES

SECONDS = 4.0


def wait(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def main() -> None:
    _app = start_application()
    bench = Workbench()
    window = Window(bench)
    window.start(1280, 720)
    drawn: list[None] = []
    window.viewport.frameSwapped.connect(lambda: drawn.append(None))

    print("| scene | times real time | pictures a second |\n|---|---|---|")
    for name in sys.argv[1:] or list(SCENES)[:5]:
        bench.open_scene(name)
        while not bench.settled:
            wait(0.1)
        wait(1.0)
        drawn.clear()
        start, simulated = time.monotonic(), bench.snapshot.variants[0].frame.time
        wait(SECONDS)
        took = time.monotonic() - start
        played = bench.snapshot.variants[0].frame.time - simulated
        print(f"| `{name}` | {played / took:.2f} | {len(drawn) / took:.0f} |", flush=True)
    window.close()
    bench.close()


if __name__ == "__main__":
    main()
