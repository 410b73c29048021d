"""Ranks the parameters in which one world differs from the healthy ones."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.analysis.worlds.table import world_table
from steelviz.sim.data.checks import checked
from steelviz.sim.data.geometry import Flags, Geometry
from steelviz.sim.data.world_table import OVERFLOWED, TROUBLE, WorldDifference, WorldDifferences
from steelviz.sim.errors import InputError
from steelviz.sim.model.world_layout import INPUTS, WorldLayout
from steelviz.sim.run import Run
from steelviz.sim.settings.overrides import FIELDS, STRUCTURE
from steelviz.sim.signals.labels import check_world, labels_in

_STARTS = {"joint_q": ("start position", ""), "joint_qd": ("start velocity", "")}
_TITLES = {
    **{
        field.array: (
            key if field.axis is None else key.partition("_")[0],
            "" if field.linear_unit else field.unit,
        )
        for fields in FIELDS.values()
        for key, field in fields.items()
        if key not in STRUCTURE
    },
    **_STARTS,
}
_DERIVED = ("_inv_", "authored_", "_collision_radius", "_aabb_")  # parts of the names of arrays
_ROUNDING = 1e-5  # of a value
_HUGE = 1e30
_MOST_LISTED = 20


@checked
def differences(run: Run, world: int) -> WorldDifferences:
    """Rank the parameters that vary between worlds, by how unusual this world's value is.

    The healthy worlds are the half with the least trouble, without any that was lost or overflowed.
    """
    check_world(world, count := run.geometry.world_count)
    if count == 1:
        raise InputError("there is no other world to compare it with")
    trouble = world_table(run).values(TROUBLE)
    order = np.argsort(trouble, kind="stable")
    others = order[order != world]
    sound = others[trouble[others] < OVERFLOWED]
    is_healthy = np.isin(np.arange(count), (sound if len(sound) else others)[: count // 2])

    layout = WorldLayout(run.simulation.mirror.model)
    names = (n for n in layout.watched if n not in INPUTS and not any(d in n for d in _DERIVED))
    found = [
        each
        for name in (*names, *_STARTS)
        for each in _varied(run, layout, name, world, is_healthy)
    ]
    # One draw often sets a parameter of many parts, such as the friction of all shapes.
    groups: dict[tuple[str, str], WorldDifference] = {}
    for each in sorted(found, key=lambda each: -each.score):
        key = each.parameter, f"{each.score:.4g}"
        groups[key] = replace(groups[key], more=groups[key].more + 1) if key in groups else each
    ranked = tuple(groups.values())
    return WorldDifferences(world, int(is_healthy.sum()), len(ranked), ranked[:_MOST_LISTED])


def _varied(
    run: Run, layout: WorldLayout, name: str, world: int, is_healthy: Flags
) -> Iterator[WorldDifference]:
    """Yield each entry of an array that varies, among the worlds that have as many entries."""
    mirror, owner = run.simulation.mirror, layout.columns[name].owner
    of = layout.worlds[owner]
    counts = np.bincount(of[of >= 0], minlength=len(is_healthy))
    is_alike = counts == counts[world]
    if not (counts[world] and (is_alike & is_healthy).any()):
        return
    alike = np.flatnonzero(np.append(is_alike, False)[of])
    entries = alike[np.argsort(of[alike], kind="stable")].reshape(-1, counts[world])
    whole = mirror.initial[name] if name in _STARTS else mirror.read(name)
    whole = whole.reshape(len(of), -1).astype(np.float64).clip(-_HUGE, _HUGE)
    values = compared = whole[entries]  # (worlds, entries, components)
    if name == "body_inertia":  # what only scales with the mass is no parameter of its own
        compared = values / np.maximum(mirror.read("body_mass")[entries], 1e-30)[..., None]
    sizes = np.abs(compared).max(axis=(0, 2))[:, None]
    varies = ~(np.ptp(compared, axis=0) <= _ROUNDING * sizes)
    place = int(is_alike[:world].sum())
    varies &= ~_is_placement(run.geometry, name, whole.shape)[entries[place]]
    varies &= ~np.isnan(values).all(axis=0)

    own, healthy = values[place], values[is_healthy[is_alike]]
    median = np.median(healthy, axis=0)
    distance, spread = np.abs(own - median), healthy.std(axis=0)
    with np.errstate(all="ignore"):
        scores = distance / np.where(spread > _ROUNDING * np.abs(median), spread, 0.0)
    scores = np.where(distance <= _ROUNDING * np.abs(median), 0.0, scores)
    scores = np.where(
        varies, np.where(np.isnan(own), np.inf, np.nan_to_num(scores, posinf=np.inf)), -1
    )
    title, unit = _TITLES.get(name, (name, ""))
    for entry in np.flatnonzero(varies.any(axis=1)).tolist():
        at = entry, int(scores[entry].argmax())
        yield WorldDifference(
            parameter=title if whole.shape[1] == 1 else f"{title}[{at[1]}]",
            part=_label(run.geometry, owner, int(entries[place, entry]), entry),
            unit=unit,
            value=float(own[at]),
            median=float(median[at]),
            low=float(healthy[:, at[0], at[1]].min()),
            high=float(healthy[:, at[0], at[1]].max()),
            score=float(scores[at]),
        )


def _is_placement(geometry: Geometry, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """Return a mask of the numbers that only tell where on the ground a world was put."""
    mask, joints = np.zeros(shape, np.bool_), geometry.joints
    for axis in {0, 1, 2} - {geometry.up_axis}:
        if name == "joint_q":
            mask[joints.q_start[:-1][np.array(joints.kind) == "free"] + axis] = True
        elif name in ("joint_X_p", "shape_transform"):
            mask[(joints.parent if name == "joint_X_p" else geometry.shapes.body) < 0, axis] = True
    return mask


def _label(geometry: Geometry, owner: str, index: int, in_world: int) -> str:
    if owner in ("joint_dof", "joint_coord"):
        starts = geometry.joints.qd_start if owner == "joint_dof" else geometry.joints.q_start
        joint = int(starts.searchsorted(index, "right")) - 1
        stem = labels_in(geometry, "joint").stems[joint]
        return (
            stem if starts[joint + 1] - starts[joint] == 1 else f"{stem}[{index - starts[joint]}]"
        )
    if owner in ("body", "joint", "shape"):
        return labels_in(geometry, owner).stems[index]
    return "" if owner == "world" else f"{owner.removeprefix('steel:')} {in_world}"
