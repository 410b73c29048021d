"""Finds steelviz's own code for the metrics of a saved run, which holds none.

The code is that of a gallery scene, or that which all robots share. It is used only where the
file holds the very model that it was written for.
"""

import math
import re
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np
import warp as wp

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.model.build import build
from steelviz.sim.model.reference import ReferenceModel
from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.stepping.copies import Copies
from steelviz.sim.stepping.metrics import in_each_world
from steelviz_scenes import SCENES, Metric, Scene, Values, Variant
from steelviz_scenes.parts import robot_metrics
from steelviz_solver import Value

_COMPARED = ("body_mass", "shape_scale", "shape_transform", "joint_X_c")
_MASS = re.compile(r"bodies and (\d+\.?\d*(?:e[-+]\d+)?) kg\.\Z")  # ends a robot's summary


def known_metrics(
    scene: Scene, variant: Variant, values: Values, saved: ReferenceModel
) -> Sequence[Metric]:
    """The metrics that can be measured on the model of a saved run."""
    if scene.group == robot_metrics.GROUP:
        metrics, own = _of_a_robot(scene, saved)
    else:
        metrics, own = _of_the_gallery(scene, variant, values, saved)
    if own is None or _labels(own.geometry) == _labels(saved.geometry):
        return metrics
    copies = Copies(own, saved.geometry)
    return [in_each_world(metric, partial(copies.measure, metric)) for metric in metrics]


def _of_a_robot(
    scene: Scene, saved: ReferenceModel
) -> tuple[Sequence[Metric], ReferenceModel | None]:
    """Return a robot's metrics and model, unless its mass shows that bodies were added or deleted.

    These metrics cover all bodies, so they would then measure something else.
    """
    mass = float(saved.mirror.built("body_mass").sum(dtype=float)) / copies_of(saved.geometry)
    told = _MASS.search(scene.summary)
    if told is None or not math.isclose(float(told[1]), mass, rel_tol=1e-4):
        return (), None
    metrics = robot_metrics.COM_HEIGHT, robot_metrics.JOINT_SPEED, robot_metrics.LOOP_GAP
    return metrics, saved.first_copy(scene)


def _of_the_gallery(
    scene: Scene, variant: Variant, values: Values, saved: ReferenceModel
) -> tuple[Sequence[Metric], ReferenceModel | None]:
    ours = SCENES.get(scene.id)
    labels = [each.label for each in ours.variants] if ours and ours.title == scene.title else []
    if ours is None or variant.label not in labels:
        return (), None
    index = labels.index(variant.label)
    try:  # the values come from a file
        chosen = tuple((c.name, c.check(values[c.name])) for c in ours.controls)
        own = _gallery_model(ours.id, index, chosen)
    except (KeyError, ValueError):
        return (), None
    if not _is_within(Copies(own, saved.geometry), saved.mirror):
        return (), None
    metrics = ours.variants[index].metrics
    return ours.metrics if metrics is None else metrics, own


@lru_cache(maxsize=4)
def _gallery_model(
    scene_id: str, variant: int, values: tuple[tuple[str, Value], ...]
) -> ReferenceModel:
    scene = SCENES[scene_id]
    model = build(scene, scene.variants[variant], dict(values), wp.get_device("cpu"))
    return ReferenceModel.of_model(model)


def _is_within(copies: Copies, whole: HostMirror) -> bool:
    """Whether the larger model has each part of the scene's own, as that is built."""
    if any((entries < 0).any() for entries in copies.entries.values()):
        return False
    own = copies.built.mirror
    return all(
        np.allclose(whole.built(name)[copies.entries[str(copies.owner(name))][0]], own.built(name))
        for name in _COMPARED
    )


def _labels(geometry: Geometry) -> tuple[tuple[str, ...], ...]:
    return geometry.bodies.label, geometry.joints.label, geometry.shapes.label
