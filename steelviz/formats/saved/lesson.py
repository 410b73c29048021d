"""Saves and restores a scene's description: its texts, controls and sensors, but no code."""

import math
from collections.abc import Mapping
from typing import Any

from steelviz.formats.saved.parts import require
from steelviz.formats.saved.sensors import sensors_as_data, sensors_from_data
from steelviz.sim.data import limits
from steelviz.sim.history.branch import Branch
from steelviz.sim.inputs.recorded import RecordedInputs
from steelviz.sim.inputs.scene import sources_of
from steelviz.sim.inputs.source import DrivenScene
from steelviz.sim.model.serialized import SerializedBuilder, SerializedModel
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_solver import OPTIONS, Effect, Option, Value

_TEXTS = ("id", "title", "group", "summary")
_LISTS = ("look_at", "try_this", "observables")
_OF_A_CONTROL = ("name", "default", "help", "unit", "low", "high", "group", "none_means")
_TYPES = {kind.__name__: kind for kind in (bool, int, float, str)}

REPLAYS = (
    "This is a saved run. It replays recorded controls and drags, and holds the last of them from "
    "there on."
)
INEXACT = (
    "Another version or device saved this run. Its poses are as saved, but its rows are solved "
    "anew here, and may differ."
)


def lesson_of(part: Branch) -> dict[str, Any]:
    scene, variant = part.spec.scene, part.spec.variant
    capabilities = sources_of(scene)[-1].capabilities
    seconds = scene.seconds if variant.seconds is None else variant.seconds
    notes = scene.notes if isinstance(scene, DrivenScene) else ()
    is_scripted = capabilities.follows_script  # its script may have gone on without it
    return {
        **{name: getattr(scene, name) for name in _TEXTS},
        **{name: list(getattr(scene, name)) for name in _LISTS},
        "notes": [note for note in notes if note not in (REPLAYS, INEXACT)],
        "begins_midway": capabilities.begins_midway,
        "label": variant.label,
        "seconds": float(part.series["time"][-1:].sum()) if is_scripted else seconds,
        "fps": scene.fps,
        "data": {**scene.saved_data, **part.spec.kind.saved_data(part.built_from.geometry)},
        # The run's own settings hold these, unless it is on another solver.
        "steel_options": {}
        if part.spec.kind.takes_steel_options
        else _steel_options(scene, variant),
        "metrics": dict(part.recorder.units),
        "sensors": sensors_as_data(scene.sensors),
        "force_ranges": [(joint, *bounds) for joint, bounds in scene.force_ranges.items()],
        "controls": [
            {name: getattr(control, name) for name in _OF_A_CONTROL}
            | {"choices": control.choices, "type": control.type.__name__}
            for control in scene.controls
        ],
    }


def _steel_options(scene: Scene, variant: Variant) -> dict[str, Value]:
    return {n: v for n, v in {**scene.settings, **variant.settings}.items() if n in OPTIONS}


def controls_of(lesson: Mapping[str, Any]) -> list[Option]:
    return [
        Option(
            **{name: control[name] for name in _OF_A_CONTROL},
            choices=tuple(control["choices"]),
            value_type=_TYPES[control["type"]],
            effect=Effect.RESTART,
        )
        for control in lesson["controls"]
    ]


def scene_of(lesson: Mapping[str, Any], serialized: SerializedModel) -> DrivenScene:
    """Rebuild a scene from its saved description. The caller fills in its recorded inputs."""
    require(1 <= lesson["fps"] <= limits.FPS, f"its frame rate is {lesson['fps']}")
    require(0.0 <= lesson["seconds"] < math.inf, f"it lasts {lesson['seconds']} s")
    texts: dict[str, Any] = {name: str(lesson[name]) for name in _TEXTS}
    texts |= {name: [str(text) for text in lesson[name]] for name in _LISTS}
    return DrivenScene(
        **texts,
        build=lambda _: SerializedBuilder(serialized),
        variants=[Variant(str(lesson["label"]))],
        metrics=[Metric(name, str(unit), _unknown) for name, unit in lesson["metrics"].items()],
        seconds=float(lesson["seconds"]),
        controls=controls_of(lesson),
        sensors=sensors_from_data(lesson.get("sensors", ())),
        force_ranges={
            str(joint): (float(least), float(most))
            for joint, least, most in lesson.get("force_ranges", ())
        },
        fps=int(lesson["fps"]),
        settings={n: v for n, v in lesson.get("steel_options", {}).items() if n in OPTIONS},
        saved_data=dict(lesson.get("data", {})),
        inputs=RecordedInputs(0.0, (), begins_midway=bool(lesson.get("begins_midway"))),
        notes=(*map(str, lesson.get("notes", ())), REPLAYS),
    )


def _unknown(_: object) -> float:
    return math.nan
