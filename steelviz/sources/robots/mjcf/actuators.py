"""Imports actuators.

A motor or a servo on a slide, a hinge or a tendon becomes a drive, and a motor on a site becomes
a thruster. Every engine has those. `actuator_table` takes all the others.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from mujoco import mjtBias, mjtDyn, mjtGain, mjtTrn

from steelviz.sources.robots.actuator import Actuator, Thrust
from steelviz.sources.robots.delay import Delay
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.mjcf.actuator_laws import law_of
from steelviz.sources.robots.mjcf.actuator_table import add_to_table, range_of
from steelviz.sources.robots.mjcf.compiled import Compiled, is_on, name_of, pose
from steelviz.sources.robots.mjcf.tree import HINGE, SLIDE, Places
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.tendons import coefficients, spanned_dofs

_CUBIC = 2  # of the ways to interpolate
_FILTERS = (mjtDyn.mjDYN_FILTER, mjtDyn.mjDYN_FILTEREXACT)
_DYNAMICS = (mjtDyn.mjDYN_NONE, mjtDyn.mjDYN_INTEGRATOR, *_FILTERS)
_BIASES = (mjtBias.mjBIAS_NONE, mjtBias.mjBIAS_AFFINE)


def add_actuators(model: Compiled, imported: Imported, places: Places) -> dict[int, int]:
    """Add the supported actuators. Return MuJoCo's id by index in `imported.actuators`."""
    notes, ids = imported.notes, {}
    for index in range(model.nactuator):
        name = name_of(model, "actuator", index)
        group = int(model.actuator_group[index])
        if not is_on(model, "actuation") or (group >= 0 and model.opt.disableactuator >> group & 1):
            notes.add(Kind.LOST, "Actuators that the file switches off.", name)
            continue
        drive, target = _law(model, index), _transmission(model, imported, places, index)
        if drive and target:
            added = [Actuator(name=name, **drive, **target)]
        elif law := law_of(model, index):
            added = add_to_table(model, imported, places, index, law)
        else:
            notes.add(Kind.LOST, "Actuators whose force comes from a plugin or a callback.", name)
            continue
        if added:
            ids[len(imported.actuators)] = index
        for k, actuator in enumerate(added):
            control, delay = int(model.actuator_ctrladr[index]) + k, _delay(model, imported, index)
            places.controls[len(imported.actuators)] = control
            imported.actuators.append(replace(actuator, file_control=control, delay=delay))
    compensates = model.jnt_actgravcomp  # with no force range, it moves nothing differently
    for joint in np.flatnonzero(model.jnt_actfrclimited).tolist():
        dof = imported.builder.joint_qd_start[places.joint[joint]]
        imported.force_ranges[dof] = range_of(model.jnt_actfrcrange[joint], True)
        if compensates[joint]:
            imported.compensating_dofs.add(dof)
    _note_ranges_past_tendons(model, imported, places)
    return ids


def _note_ranges_past_tendons(model: Compiled, imported: Imported, places: Places) -> None:
    builder = imported.builder
    terms, spanned = coefficients(builder), spanned_dofs(builder)
    driven = {each.tendon for each in imported.actuators if each.tendon is not None}
    dofs = {dof for tendon in driven if not terms[tendon] for dof in spanned[tendon]}
    text = "A joint's `actuatorfrcrange`, for the part of its force that a spatial tendon brings."
    imported.notes.add_if_any(Kind.LOST, text, _ranged(model, imported, places, dofs))
    pulled = {each.tendon for each in imported.actuators if each.table_input}
    dofs = {dof for tendon in pulled if tendon is not None for dof in terms[tendon]}
    text = "A joint's `actuatorfrcrange`, for what a muscle or the like brings through a tendon."
    imported.notes.add_if_any(Kind.LOST, text, _ranged(model, imported, places, dofs))


def _ranged(model: Compiled, imported: Imported, places: Places, dofs: set[int]) -> list[str]:
    """Name the joints of these DOFs that have an `actuatorfrcrange`."""
    return [
        name_of(model, "joint", joint)
        for joint in np.flatnonzero(model.jnt_actfrclimited).tolist()
        if imported.builder.joint_qd_start[places.joint[joint]] in dofs
    ]


def _delay(model: Compiled, imported: Imported, index: int) -> Delay | None:
    """Return an actuator's delay, which is no longer than its buffer of samples."""
    samples, interpolation = model.actuator_history[index].tolist()
    if not (seconds := min(float(model.actuator_delay[index]), samples * model.opt.timestep)):
        return None
    if interpolation == _CUBIC:
        text = "A delayed control is interpolated linearly, where the file asks for a cubic."
        imported.notes.add(Kind.CHANGED, text, name_of(model, "actuator", index))
    return Delay(seconds, interpolates=interpolation > 0)


def _law(model: Compiled, index: int) -> dict[str, Any] | None:
    dynamics, bias = mjtDyn(model.actuator_dyntype[index]), mjtBias(model.actuator_biastype[index])
    terms = model.actuator_biasprm[index, :3] * (bias == mjtBias.mjBIAS_AFFINE)
    if not (
        model.actuator_gaintype[index] == mjtGain.mjGAIN_FIXED
        and bias in _BIASES
        and dynamics in _DYNAMICS
        and model.actuator_plugin[index] < 0
        and model.actuator_ctrlnum[index] == 1
        and (terms[1:] <= 0.0).all()
    ):
        return None
    control = model.actuator_ctrladr[index]
    clamped = model.actuator_ctrllimited[control] and is_on(model, "clampctrl")
    return {
        "gain": float(model.actuator_gainprm[index, 0]),
        "bias": float(terms[0]),
        "kp": abs(float(terms[1])),
        "kv": abs(float(terms[2])),
        "force_range": range_of(
            model.actuator_forcerange[index], model.actuator_forcelimited[index]
        ),
        "control_range": range_of(model.actuator_ctrlrange[control], clamped),
        "lag": float(model.actuator_dynprm[index, 0]) * (dynamics in _FILTERS),
        "integrates": bool(dynamics == mjtDyn.mjDYN_INTEGRATOR),
        "acts_early": bool(model.actuator_actearly[index]),
        "state_range": range_of(model.actuator_actrange[index], model.actuator_actlimited[index]),
    }


def _transmission(
    model: Compiled, imported: Imported, places: Places, index: int
) -> dict[str, Any] | None:
    kind, (target, reference) = mjtTrn(model.actuator_trntype[index]), model.actuator_trnid[index]
    gear = model.actuator_gear[model.actuator_outadr[index]]
    gears = (float(gear[0]),)
    if kind in (mjtTrn.mjTRN_JOINT, mjtTrn.mjTRN_JOINTINPARENT):
        if model.jnt_type[target] in (SLIDE, HINGE) and gear[0]:
            return {
                "dofs": (imported.builder.joint_qd_start[places.joint[target]],),
                "gears": gears,
            }
    elif kind == mjtTrn.mjTRN_TENDON and gear[0]:
        return {"tendon": int(target), "gears": gears}
    elif kind == mjtTrn.mjTRN_SITE and reference < 0:
        body = model.site_bodyid[target]
        if body > 0 and model.actuator_biastype[index] == mjtBias.mjBIAS_NONE:
            com = np.array(imported.builder.body_com[places.body[body]])
            site = pose(model.site_pos[target] - com, model.site_quat[target])
            force, torque = site.direction(gear.reshape(2, 3))
            torque += np.cross(site.position, force)
            return {"thrust": Thrust(places.body[body], tuple(force), tuple(torque))}
    return None
