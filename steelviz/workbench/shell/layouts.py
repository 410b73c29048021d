"""The default layout of each job, and the job that a source is opened for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain

from steelviz.formats.jobs.status import RECORDED_WORLD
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
    single: tuple[Tabs, ...]  # the places of one column, where two do not fit
    upper_share: float = 0.42  # of that column's height

    def arrangement(self, room: int) -> Arrangement:
        """Fit the panels into so many pixels of width."""
        is_wide = fits_two_columns(room)
        placed = set(chain(*self.left, *self.right) if is_wide else chain(*self.single))
        folded = frozenset(PANELS.keys() - placed)
        lists, editors, tools = (
            tuple(name for name, info in PANELS.items() if info.home is home and name in folded)
            for home in Home
        )
        if not is_wide:
            places = list(self.single)
            places[0] += lists
            places[-1] += editors
            widths = 0, _clamp(room, *_ONE_COLUMN)
            return Arrangement((), _with_tools(places, tools), (), folded, widths, self.upper_share)
        left = (self.left[0] + lists, *self.left[1:])
        right = (self.right[0] + editors, *self.right[1:])
        left_width = _clamp(round(_LEFT_SHARE * room), *_LEFT)
        widths = left_width, _clamp(room - left_width, *_RIGHT)
        return Arrangement(left, _with_tools(right, tools), (), folded, widths)


# The Inspector ("Selection") shows what is picked in Model, Rows and Findings, so it stands apart
# from them.
JOBS = {
    "learn": Job(
        "Learn",
        "The gallery's lessons, with their options and plots",
        left=(("Lesson",), ("Scenes",)),
        right=(("Options", "Selection"), ("Plots", "Rows", "Findings")),
        single=(("Lesson", "Scenes", "Selection"), ("Options", "Plots", "Rows", "Findings")),
    ),
    "debug": Job(
        "Debug a robot",
        "The model and its import report, with findings and rows",
        left=(("Model", "Scenes"), ("Lesson",)),
        right=(("Findings", "Rows", "Options"), ("Selection", "Plots")),
        single=(("Model", "Findings", "Rows", "Lesson"), ("Selection", "Options", "Plots")),
        upper_share=0.57,
    ),
    "tune": Job(
        "Tune",
        "A controller's sliders and the servos' responses, with signals and plots",
        left=(("Controller", "Signals"), ("Model", "Lesson")),
        right=(("Plots", "Options", "Selection"), ("Tune", "Findings", "Rows")),
        single=(
            ("Controller", "Signals", "Selection", "Lesson"),
            ("Plots", "Options", "Tune", "Findings", "Model", "Rows"),
        ),
        upper_share=0.38,
    ),
    "compare": Job(
        "Compare",
        "Where two engines or two files part, and why",
        left=(("Controller", "Model"), ("Selection", "Options")),
        right=(("Compare", "Plots", "Rows"),),
        single=(("Compare", "Controller", "Plots", "Options"),),
    ),
    "training": Job(
        "Training",
        "The table of worlds, with findings, plots and rows",
        left=(("Model", "Signals"), ("Lesson",)),
        right=(("Worlds", "Findings", "Rows", "Options"), ("Plots", "Selection")),
        single=(
            ("Lesson", "Selection", "Signals"),
            ("Worlds", "Findings", "Rows", "Plots", "Options", "Model"),
        ),
        upper_share=0.38,
    ),
    "build": Job(
        "Build",
        "The sandbox's tools, with the inspector and the model's tree",
        left=(("Sandbox", "Scenes"),),
        right=(("Selection", "Options"), ("Model", "Plots", "Rows")),
        single=(("Sandbox", "Scenes", "Model", "Rows"), ("Selection", "Options", "Plots")),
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
    is_recorded = state.capabilities.begins_midway or (scene and scene.id == RECORDED_WORLD)
    if is_batch or is_recorded or state.opened_world is not None:
        return "training"
    if request.controller:
        return "tune"
    if scene is None or scene.is_robot or state.capabilities.follows_script:
        return "debug"
    return "build" if scene.id == EMPTY_WORLD else "learn" if scene.look_at else "debug"


def _with_tools(places: Sequence[Tabs], tools: Tabs) -> tuple[Tabs, ...]:
    """Add the tools to the tabs of Rows, so that opening one takes no room from the viewport."""
    home = next((tabs for tabs in places if "Rows" in tabs), places[-1])
    return tuple(tabs + tools if tabs is home else tabs for tabs in places)


def _clamp(value: int, least: int, most: int) -> int:
    return min(max(value, least), most)
