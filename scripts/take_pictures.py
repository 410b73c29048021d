"""Takes the guides' pictures in the real window: the named ones, or else all that are here.

xvfb-run --server-args="-screen 0 1280x720x24" python scripts/take_pictures.py [NAME ...]
"""

import sys
from importlib.resources import files

from film import Film

from steelviz.protocol.sources import Request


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
    film.show("Options")
    film.show("Convergence")


def tune(film: Film) -> None:
    film.open(Request("pd-drives", [0]), 1)
    film.window.docks.fold(film.window.docks["Convergence"])
    film.show("Tune")
    panel = film.window.tune
    film.click(panel.start)
    film.until(lambda: panel.tuner.result and not panel.tuner.activity)


PICTURES = {stage.__name__: stage for stage in (robot, findings, grasp, convergence, tune)}


def main(names: list[str]) -> None:
    film = Film()
    for name in names or PICTURES:
        PICTURES[name](film)
        film.settle()
        film.snap(f"{name}.png")
    film.close()


if __name__ == "__main__":
    main(sys.argv[1:])
