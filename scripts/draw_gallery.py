"""Draws the small picture of each scene, which the Scenes panel and the manual show.

python scripts/draw_gallery.py [ID ...]
"""

import sys

from PIL import Image

from steelviz.render.framing import first_view, frame_all
from steelviz.render.headless import Headless
from steelviz.render.view import ViewSettings
from steelviz.render.worlds import spaced
from steelviz.sim.run import Run
from steelviz.workbench.manual_files import picture_of
from steelviz_scenes import SCENES, Scene

WIDTH, HEIGHT = 256, 160
OVERSAMPLING = 2
USUAL_SHARE = 0.4  # of a scene's length

# The variant and the time in s, for scenes whose subject shows better at another moment.
MOMENTS: dict[str, tuple[int, float]] = {
    "adhesion": (2, 0.5),
    "center-of-mass": (0, 1.4),
    "determinism": (1, 0.33),
    "mjcf-import": (0, 0.3),
    "random-friction": (0, 2.0),
    "random-pendulums": (0, 1.2),
    "random-pushes": (0, 1.2),
    "random-restitution": (0, 0.75),
    "random-robots": (0, 5.0),
    "random-servos": (0, 1.1),
    "restitution": (0, 0.7),
    "row-capacity": (0, 0.25),
    "runtime-changes": (0, 3.0),
    "sleeping": (0, 0.3),
    "speculative-contacts": (1, 0.03),
    "substeps": (0, 0.9),
    "weld-release": (0, 1.75),
    "world-reset": (0, 1.7),
}


def draw(headless: Headless, scene: Scene) -> Image.Image:
    """Draw one moment from the window's first direction, as close as shows all of it."""
    variant, seconds = MOMENTS.get(scene.id, (0, USUAL_SHARE * scene.seconds))
    run, aspect = Run(scene, variant), WIDTH / HEIGHT
    camera = first_view([spaced(run.frame())], aspect)
    run.advance(round(seconds / run.dt))
    frames = [spaced(run.frame())]
    view = ViewSettings(camera=frame_all(camera, frames, aspect), overlays=frozenset())
    return headless.draw(frames, view, WIDTH, HEIGHT, OVERSAMPLING).reduce(OVERSAMPLING)


def main(ids: list[str]) -> None:
    with Headless() as headless:
        for scene in (SCENES[name] for name in ids or SCENES):
            picture = draw(headless, scene)
            picture.save(picture_of(scene.id), quality=92, subsampling=0, optimize=True)


if __name__ == "__main__":
    main(sys.argv[1:])
