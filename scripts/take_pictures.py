"""Takes the guides' pictures in the real window: the named ones, or else all that are here.

xvfb-run --server-args="-screen 0 1280x720x24" python scripts/take_pictures.py [NAME ...]
"""

import math
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from film import Film

from steelviz.formats.saved import save_run
from steelviz.protocol.sources import Request
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox
from steelviz.workbench.selection import Selection


def check(film: Film) -> None:
    checkup = film.window.findings.checkup
    film.press("F7")
    film.until(lambda: checkup.result and not checkup.activity)


def robot(film: Film) -> None:
    path = files("newton") / "examples" / "assets" / "quadruped.urdf"
    film.open(Request(str(path), settings={"free_base": "true", "hold_pose": "true"}), 300)
    for name in ("Findings", "Options", "Selection", "Rows", "Plots"):  # to give the report room
        film.window.docks.fold(film.window.docks[name])
    film.show("Lesson")


def findings(film: Film) -> None:
    film.open(Request("loop-closure", [0]), 240)
    check(film)
    film.window.findings.checkup.go_to(film.window.findings.checkup.findings[0])


def grasp(film: Film) -> None:
    film.open(Request("mimic-gripper", [2]), 1)
    check(film)
    checkup = film.window.findings.checkup
    checkup.go_to(next(found for found in checkup.findings if found.code == "grasp-slip"))
    film.show("Selection")


def convergence(film: Film) -> None:
    film.open(Request("mass-ratio", [0]), 60)
    film.show("Convergence")


def tune(film: Film) -> None:
    film.open(Request("pd-drives", [0]), 1)
    film.show("Tune")
    film.window.docks.toggle_filling(film.window.docks["Tune"])
    panel = film.window.tune
    film.click(panel.start)
    film.until(lambda: panel.tuner.result and not panel.tuner.activity)


def sandbox(film: Film) -> None:
    built, half_tilt = Sandbox(open_source("empty")[0]), math.radians(10.0)
    ramp = built.add("box", (0.0, -1.2, 0.37), size=(2.0, 0.6, 0.05))
    built.move(ramp, (0.0, -1.2, 0.37, 0.0, math.sin(half_tilt), 0.0, math.cos(half_tilt)))
    built.join("weld", ramp)
    built.add("sphere", (-0.7, -1.2, 0.76), size=0.2)
    built.join("weld", support := built.add("box", (0.0, 0.3, 0.1), size=0.2))
    plank = built.add("box", (0.0, 0.3, 0.22), size=(2.0, 0.3, 0.04))
    built.join("hinge", plank, to=support, axis=(0, 1, 0))
    for x in (-0.8, 0.6):
        built.add("box", (x, 0.3, 0.34), size=0.2)
    door = built.add("box", (1.6, 1.3, 1.0), size=(0.8, 0.04, 2.0))
    limits = {"limit_lower": 0.0, "limit_upper": 1.57}
    hinge = built.join("hinge", door, at=(-0.4, 0, 0), axis=(0, 0, 1), **limits)
    with TemporaryDirectory() as folder:
        save_run(path := Path(folder) / "built.steelviz", built.run)
        film.open(Request(str(path)), 100)
    film.window.bench.selection = Selection(door, joint=hinge)


STAGES = robot, findings, grasp, convergence, tune, sandbox
PICTURES = {stage.__name__: stage for stage in STAGES}


def main(names: list[str]) -> None:
    film = Film()
    for name in names or PICTURES:
        PICTURES[name](film)
        film.settle()
        film.snap(f"{name}.png")
    film.close()


if __name__ == "__main__":
    main(sys.argv[1:])
