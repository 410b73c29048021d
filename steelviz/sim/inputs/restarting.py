"""Tells how a saved sandbox starts over, so that its bodies are where the user placed them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from steelviz.sim.inputs.recorded import RecordedInputs
from steelviz.sim.inputs.source import DrivenScene
from steelviz.sim.settings.sandbox import SAVED_KEY
from steelviz_scenes import Scene

_EMPTY_WORLD = "empty"


def is_passive(scene: Scene) -> bool:
    """Whether nothing drives a scene, nor drove it when it was recorded, but the user's mouse."""
    if not isinstance(scene, DrivenScene):
        return not (scene.on_step or scene.on_frame)
    if not isinstance(scene.inputs, RecordedInputs) or scene.on_step:
        return False
    # A file that does not say so can have been driven only by an added robot, which has controls.
    return bool(_saved(scene).get("is_passive", scene.id == _EMPTY_WORLD and not scene.controls))


def as_driven(scene: Scene) -> dict[str, Any]:
    """Return the `saved_data` of a scene that is given a controller."""
    return {**scene.saved_data, SAVED_KEY: {**_saved(scene), "is_passive": False}}


def without_recording(scene: Scene) -> Scene:
    if not isinstance(scene, DrivenScene):
        return scene
    return replace(scene, inputs=RecordedInputs(0.0, ()))


def placed_bodies(scene: Scene) -> list[str]:
    """Return the labels of the solids that were added, and of the bodies that were joined."""
    labels = _saved(scene).get("bodies")
    return list(map(str, labels)) if isinstance(labels, list) else []


def _saved(scene: Scene) -> Mapping[str, Any]:
    data = scene.saved_data.get(SAVED_KEY)
    return data if isinstance(data, Mapping) else {}
