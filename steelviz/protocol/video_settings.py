"""How the viewport is drawn into a picture or a video."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from steelviz.render.view import ViewSettings
from steelviz.sim.data.frame import Frame


@dataclass(frozen=True)
class VideoSettings:
    """How the viewport is drawn into a file."""

    view: ViewSettings
    width: int
    height: int
    fps: int = 30
    speed: float = 1.0  # simulated seconds in a second of video
    follows: bool = False  # the camera travels with the selected body, or else with them all

    def of(self, variants: Sequence[int]) -> "VideoSettings":
        """For these variants alone, and without the mouse's gizmo and pull."""
        view, place = self.view, {variant: index for index, variant in enumerate(variants)}
        if view.focus not in place:  # the selection is of the focused variant
            view = replace(view, selected_body=None, selected_joint=None)
            view = replace(view, selected_row=None, selected_dropped=None)
        ghosts = self.view.ghosts
        view = replace(
            view,
            focus=place.get(self.view.focus, 0),
            ghosts=ghosts and tuple(place[ghost] for ghost in ghosts if ghost in place),
            solid=None if view.solid is None else place.get(view.solid),
            pull=None,
            gizmo=None,
            targets={},
        )
        return replace(self, view=view)

    def view_at(self, shown: Sequence[Frame], frames: Sequence[Frame]) -> ViewSettings:
        """The view of `frames`, given that `self.view` is of the frames that were `shown`."""
        # A row's index is of one step only.
        view = replace(self.view, selected_row=None, selected_dropped=None)
        then, now = shown[view.focus], frames[view.focus]
        # Bodies are matched by their labels, as some may have been added or deleted meanwhile.
        places = {label: body for body, label in enumerate(then.geometry.bodies.label)}
        was = np.array([places.get(label, -1) for label in now.geometry.bodies.label], np.intp)
        weights = now.mass * (was >= 0)
        if view.selected_body is not None:
            weights = was == view.selected_body
            view = replace(view, selected_body=int(weights.argmax()) if weights.any() else None)
        if not (self.follows and weights.any()):
            return view
        ways = (now.poses - then.poses[was])[:, :3]
        weights = weights * np.isfinite(ways).all(axis=1)  # a body may be lost, or out of view
        if not weights.any():
            return view
        way = weights @ np.nan_to_num(ways) / weights.sum()
        return replace(view, camera=view.camera.look_at(view.camera.target + np.nan_to_num(way)))
