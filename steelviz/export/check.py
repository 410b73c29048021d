"""Compares an export, opened again, with the edited run: their models, and how they move."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelviz.export.edits import Edit, EditedModel
from steelviz.sim.data.progress import Progress
from steelviz.sim.model.mjspec.conversion import UNBOUNDED
from steelviz.sim.run import Run
from steelviz.sim.settings.overrides import FIELDS, SOFTNESS, SURFACE

_SECONDS, _MOST_STEPS = 1.0, 500
_LEVER = 0.1  # m; a turn counts by how far it moves a point so far from the body's origin
_COMPARED = {  # all others show in where the bodies start, or in how they move
    "joint": (
        *("target_ke", "target_kd", "effort_limit", "armature", "stiffness", "damping"),
        *("friction", "limit_lower", "limit_upper", "velocity_limit", "start"),
    ),
    "tendon": tuple(FIELDS["tendon"]),
    "shape": tuple(SURFACE),
    "body": ("mass", "inertia", "com_x", "com_y", "com_z"),
    "world": tuple(FIELDS["world"]),
}


class Mismatch(NamedTuple):
    edit: Edit  # in the edited model
    wanted: NDArray[Any]
    found: NDArray[Any]


def mismatches(edited: EditedModel, reopened: EditedModel) -> list[Mismatch]:
    """Return the fields in which two models differ, for the parts that have the same label."""
    found = []
    for kind, keys in _COMPARED.items():
        for key in keys:
            if FIELDS[kind][key].array in edited.run.spec.kind.ignores:
                continue
            ours, theirs = (dict(_entries(model, kind, key)) for model in (edited, reopened))
            if not (pairs := [(ours[label], theirs[label]) for label in ours if label in theirs]):
                continue
            wanted = _values(edited, [pair[0] for pair in pairs])
            held = _values(reopened, [pair[1] for pair in pairs])
            size = np.abs(np.nan_to_num(wanted)).max(axis=1, keepdims=True)
            is_place = key.startswith(("com_", "start", "rest_", "gravity"))
            differs = np.abs(wanted - held) > 3e-5 * size + (1e-6 if is_place else 0.0)
            for at in np.flatnonzero(differs.any(axis=1)).tolist():
                found.append(Mismatch(pairs[at][0], wanted[at], held[at]))
    return found


def described(edited: EditedModel, mismatch: Mismatch) -> str:
    wanted, found = (" ".join(f"{x:.6g}" for x in each) for each in mismatch[1:])
    return f"{edited.name(mismatch.edit)} is {found}, and not {wanted}"


def other_differences(edited: EditedModel, reopened: EditedModel) -> list[str]:
    """Return what differs in which bodies and shapes there are, and in which of them collide."""

    def pairs(model: EditedModel) -> set[tuple[str, ...]]:
        bodies, of = (*model.labels("body"), "world"), model.geometry.shapes.body
        return {tuple(sorted((bodies[of[a]], bodies[of[b]]))) for a, b in model.pairs}

    lost = sorted(set(edited.labels("body")) - set(reopened.labels("body")))
    texts = [f"there is no body {label!r}" for label in lost]
    if (counts := [len(model.labels("shape")) for model in (reopened, edited)])[0] != counts[1]:
        texts.append("it has {} shapes, and not {}".format(*counts))
    if any(edit.kind == "collide" for edit in edited.edits):
        texts += [f"collide:{a}:{b} differs" for a, b in sorted(pairs(edited) ^ pairs(reopened))]
    return texts


def derived_arrays(edited: EditedModel, reopened: EditedModel) -> dict[str, NDArray[Any]]:
    """Return the export's arrays that an import works out from the masses, where they differ."""
    if not edited.run.spec.kind.takes_steel_options:
        return {}
    names = vars(reopened.run.simulation.mirror.model.steel)
    found = {}
    for name in (f"steel.{n}" for n in names if n.endswith("_softness") or n.startswith("drag_")):
        with suppress(LookupError):
            ours, theirs = edited.built(name), reopened.built(name)
            if ours.shape == theirs.shape and not np.allclose(ours, theirs, 1e-5, 1e-12):
                found[name] = theirs
    return found


def given(run: Run, arrays: Mapping[str, NDArray[Any]]) -> Run:
    """Put arrays into the model of a run that keeps no history, and return the run."""
    for name, values in arrays.items():
        run.simulation.mirror.edit(name, slice(None), values)
    return run


def steps_for(run: Run) -> int:
    steps = min(max(round(_SECONDS / run.dt), 1), _MOST_STEPS)
    return steps if run.steps_left is None else min(steps, run.steps_left)


def motion(run: Run, bodies: list[str], steps: int, progress: Progress, what: str) -> NDArray[Any]:
    """Return these bodies' poses at the start and after each step. They are NaN after a stop."""
    places = {label: body for body, label in enumerate(run.geometry.bodies.label)}
    chosen, poses = (
        [places[label] for label in bodies],
        np.full((steps + 1, len(bodies), 7), np.nan),
    )
    for step in range(steps + 1):
        if run.stopped is not None:
            break
        progress(what, step, steps)
        poses[step] = run.simulation.mirror.read("body_q")[chosen]
        run.advance(int(step < steps))
    return poses


def distances(one: NDArray[Any], other: NDArray[Any]) -> NDArray[np.float64]:
    """Return, for each step that `one` took, the farthest that any body has strayed so far."""
    sound = np.isfinite(one).all(axis=(1, 2))
    one, other = one[sound], other[sound]
    apart = np.linalg.norm(one[..., :3] - other[..., :3], axis=2)
    chords = (np.linalg.norm(one[..., 3:] + sign * other[..., 3:], axis=2) for sign in (-1.0, 1.0))
    apart = np.nan_to_num(np.maximum(apart, 2.0 * _LEVER * np.minimum(*chords)), nan=np.inf)
    return np.asarray(np.maximum.accumulate(apart.max(axis=1, initial=0.0)))


def _entries(model: EditedModel, kind: str, key: str) -> Iterator[tuple[str, Edit]]:
    geometry, joints = model.geometry, model.geometry.joints
    for part, label in enumerate(model.labels(kind)):
        if kind == "joint":
            is_scalar = joints.kind[part] in ("revolute", "prismatic", "d6")
            is_passive = key in ("armature", "stiffness", "damping", "friction")
            first = int((joints.q_start if key == "start" else joints.qd_start)[part])
            has_it = (is_scalar or is_passive) and not joints.closes_loop[part]
            for k in range(len(model.dofs(part)) if has_it else 0):
                yield f"{label}[{k}]", Edit(kind, key, part, first + k)
        elif kind != "shape" or geometry.shapes.collides[part]:
            yield label, Edit(kind, key, part, part)


def _values(model: EditedModel, edits: list[Edit]) -> NDArray[np.float64]:
    field = FIELDS[edits[0].kind][edits[0].key]
    array = model.now(field.array)
    if edits[0].key in SOFTNESS:
        array = np.where(
            np.isnan(array), model.run.simulation.engine.own_values(field.array), array
        )
    values = array[[edit.entry for edit in edits]].astype(np.float64)
    values = values if field.axis is None else values[:, field.axis]
    return np.asarray(values.reshape(len(edits), -1).clip(-UNBOUNDED, UNBOUNDED))
