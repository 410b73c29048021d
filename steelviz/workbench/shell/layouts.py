"""The default layout of each job, and the job that a source is opened for."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain

from steelviz.protocol.sources import EMPTY_WORLD, Request
from steelviz.protocol.state import SessionState
from steelviz.workbench.shell.panel_list import PANELS, Home

Tabs = tuple[str, ...]  # the panels that share a place; the first is in front

_ONE_COLUMN = 380, 560  # px, at least and at most
_LEFT, _RIGHT = (290, 340), (400, 700)  # likewise, of two columns
_LEFT_SHARE = 0.37  # of the room for both


@dataclass(frozen=True)
class Arrangement:
    """The places beside the viewport, from the top down, and the place under it."""

    left: tuple[Tabs, ...]
    right: tuple[Tabs, ...]
    bottom: Tabs = ()
    folded: frozenset[str] = frozenset()  # these have their place, and are closed
    widths: tuple[int, int] = (0, 0)  # px, of the left column and the right
    upper_share: float = 0.48  # of a column's height


@dataclass(frozen=True)
class Job:
    title: str
    purpose: str
    left: tuple[Tabs, ...]
    right: tuple[Tabs, ...]
    upper_share: float = 0.36  # of the height of a single column

    def arrangement(self, room: int) -> Arrangement:
        """Fit the panels into so many pixels of width.

        Where two columns do not fit, the left one becomes the upper place of a single column, and
        the right one its lower place.
        """
        placed = set(chain(*self.left, *self.right))
        folded = frozenset(PANELS.keys() - placed)
        lists, editors, tools = (
            tuple(name for name, info in PANELS.items() if info.home is home and name in folded)
            for home in Home
        )
        if not fits_two_columns(room):
            places = (*chain(*self.left), *lists), (*chain(*self.right), *editors)
            widths = 0, _clamp(room, *_ONE_COLUMN)
            return Arrangement((), places, tools, folded, widths, self.upper_share)
        left = (self.left[0] + lists, *self.left[1:])
        right = (self.right[0] + editors, *self.right[1:])
        left_width = _clamp(round(_LEFT_SHARE * room), *_LEFT)
        widths = left_width, _clamp(room - left_width, *_RIGHT)
        return Arrangement(left, right, tools, folded, widths)


JOBS = {
    "learn": Job(
        "Learn",
        "The gallery's lessons, with their options and plots",
        left=(("Lesson",), ("Scenes",)),
        right=(("Options", "Selection"), ("Plots", "Rows", "Findings")),
    ),
    "debug": Job(
        "Debug a robot",
        "The model and its import report, with findings and rows",
        left=(("Model", "Scenes"), ("Lesson",)),
        right=(("Findings", "Options"), ("Selection", "Rows", "Plots")),
        upper_share=0.32,
    ),
    "tune": Job(
        "Tune",
        "A controller's sliders and the servos' responses, with signals and plots",
        left=(("Controller", "Signals"), ("Model", "Lesson")),
        right=(("Plots", "Options"), ("Tune", "Selection", "Findings")),
    ),
    "training": Job(
        "Training",
        "The table of worlds, with findings, plots and rows",
        left=(("Model", "Signals"), ("Lesson",)),
        right=(("Worlds", "Findings", "Options"), ("Plots", "Rows", "Selection")),
    ),
    "build": Job(
        "Build",
        "The sandbox's tools, with the inspector and the model's tree",
        left=(("Sandbox", "Scenes"),),
        right=(("Selection", "Options"), ("Model", "Plots", "Rows")),
        upper_share=0.56,
    ),
}


def fits_two_columns(room: int) -> bool:
    return room >= _LEFT[0] + _RIGHT[0]


def job_for(request: Request, state: SessionState, gallery: Collection[str]) -> str:
    """Return the key in `JOBS` that suits a source. With an empty state, the request decides."""
    scene, variants = state.scene, state.variants
    if request.source == EMPTY_WORLD:
        return "build"
    if request.source in gallery or state.is_replay:
        return "learn"
    is_batch = bool(variants) and variants[0].frame.geometry.world_count > 1
    if is_batch or state.opened_world is not None or state.capabilities.begins_midway:
        return "training"
    if request.controller:
        return "tune"
    if scene is None or scene.is_robot or state.capabilities.follows_script:
        return "debug"
    return "build" if scene.id == EMPTY_WORLD else "learn" if scene.look_at else "debug"


def _clamp(value: int, least: int, most: int) -> int:
    return min(max(value, least), most)
