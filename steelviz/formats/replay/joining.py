"""Makes one recording of a run whose bodies were added, deleted or copied on the way."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from steelviz.formats.replay.recording import ABSENT, ReplayFrame, recording_of
from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.frame import Frame, Samples
from steelviz.sim.data.geometry import Geometry, Mesh, Shapes
from steelviz.sim.data.stand_ins import shown_geometry
from steelviz.sim.data.world_labels import copies_of, copy_label, labels_of

if TYPE_CHECKING:  # a run needs Warp, and the window reads replays without it
    from steelviz.sim.run import Run

_Key = tuple[str, bytes]  # a body's label, and its shapes' sizes, as a label can be used again


class ModelSamples(NamedTuple):
    """The samples that a run took with one model."""

    geometry: Geometry
    samples: Samples
    rows: slice


def samples_by_model(run: "Run", until: float = np.inf) -> list[ModelSamples]:
    """Return the branch's samples up to a time, split by model, oldest first. Nothing is copied."""
    if not run.capabilities.has_model:
        return []
    models, start = [], 0.0
    for part in run.branch.parts:
        samples = part.recorder.samples()
        end = np.inf if part is run.branch else float(part.series["time"][-1])
        rows = slice(
            *samples.time.searchsorted([start - INSTANT, min(end - INSTANT, until + INSTANT)])
        )
        models.append(ModelSamples(part.built_from.geometry, samples, rows))
        if (start := end) > until + INSTANT:
            break
    return models


def with_every_body(frame: Frame, models: Sequence[ModelSamples]) -> Frame:
    """Return a frame to export, whose recording has each body for as long as the run had it."""
    if len(models) < 2:
        return frame
    keys = [_keys(model.geometry) for model in models]
    places = {key: place for place, key in enumerate(dict.fromkeys(k for own in keys for k in own))}
    copies = max(copies_of(model.geometry) for model in models)
    poses, awake = [], []
    for (geometry, samples, rows), own in zip(models, keys, strict=True):
        columns = _in_copies([places[key] for key in own], len(places), copies_of(geometry))
        poses.append(np.tile(ABSENT, (len(samples.time[rows]), copies * len(places), 1)))
        awake.append(np.ones(poses[-1].shape[:2], np.bool_))
        poses[-1][:, columns], awake[-1][:, columns] = samples.poses[rows], samples.awake[rows]
    labels: list[str] = []
    for label, _ in places:
        labels.append(f"{label}#{len(labels)}" if label in labels else label)
    recording = replace(
        recording_of(frame),
        time=np.concatenate([samples.time[rows] for _, samples, rows in models]),
        poses=np.concatenate(poses),
        awake=None if all(each.all() for each in awake) else np.concatenate(awake),
        metrics={
            name: np.concatenate([samples.metrics[name][rows] for _, samples, rows in models])
            for name in frame.samples.metrics
        },
        shapes=_shapes(
            [_as_shown(model.geometry, frame) for model in models], keys, places, copies
        ),
        body_labels=tuple(copy_label(each, n, copies) for n in range(copies) for each in labels),
        copies=copies,
    )
    own_fields = {field.name: getattr(frame, field.name) for field in fields(Frame)}
    return ReplayFrame(**own_fields, recording=recording)


def _as_shown(geometry: Geometry, frame: Frame) -> Geometry:
    """Add the stand-ins, if it is the frame's model. Of the others, the masses are not at hand."""
    is_present = geometry.shapes.label == frame.geometry.shapes.label
    return shown_geometry(frame) if is_present else geometry


def _keys(geometry: Geometry) -> list[_Key]:
    """Return a key for each body of one copy."""
    shapes, labels = geometry.shapes, labels_of(geometry)["body"]
    return [(label, shapes.scale[shapes.body == i].tobytes()) for i, label in enumerate(labels)]


def _in_copies(places: Sequence[int], count: int, copies: int) -> Any:
    return (np.array(places, np.int32) + count * np.arange(copies, dtype=np.int32)[:, None]).ravel()


def _shapes(
    geometries: Sequence[Geometry], keys: Sequence[list[_Key]], places: dict[_Key, int], copies: int
) -> Shapes:
    """Every shape that one copy ever had, repeated for each copy."""
    found: dict[tuple[int, str], tuple[Shapes, int]] = {}  # by its body's place, and its label
    for geometry, own in zip(geometries, keys, strict=True):
        for i, label in enumerate(labels_of(geometry)["shape"]):
            body = int(geometry.shapes.body[i])
            found[-1 if body < 0 else places[own[body]], label] = geometry.shapes, i
    meshes: dict[Mesh, int] = {}
    mesh = [
        -1 if shapes.mesh[i] < 0 else meshes.setdefault(shapes.meshes[shapes.mesh[i]], len(meshes))
        for shapes, i in found.values()
    ]
    bodies = [body for body, _ in found]
    is_static = np.tile(np.array(bodies) < 0, copies)
    columns: dict[str, Any] = {
        name: np.array([getattr(shapes, name)[i] for shapes, i in found.values()] * copies)
        for name in ("kind", "pose", "scale", "color", "visible")
    }
    return Shapes(
        body=np.where(is_static, -1, _in_copies(bodies, len(places), copies)),
        mesh=np.array(mesh * copies, np.int32),
        meshes=tuple(meshes),
        **columns,
    )
