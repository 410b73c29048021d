"""The actuators that follow an affine law, on a joint, a fixed tendon or a site."""

from typing import Any

import numpy as np
from mujoco import mjtBias, mjtDyn, mjtGain, mjtTrn

from steelviz.sources.robots.actuator import UNBOUNDED, Actuator, Range, Thrust
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.mjcf.compiled import Compiled, is_on, name_of, pose
from steelviz.sources.robots.mjcf.tendons import joints_of
from steelviz.sources.robots.mjcf.tree import HINGE, SLIDE, Places
from steelviz.sources.robots.report import Kind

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
        elif (law := _law(model, index)) is None:
            notes.add(Kind.LOST, "Actuators whose force is not that of a motor or a servo.", name)
        elif (target := _transmission(model, imported, places, index)) is None:
            text = "Actuators that act on no slide, hinge or fixed tendon, and are no thruster."
            notes.add(Kind.LOST, text, name)
        else:
            ids[len(imported.actuators)] = index
            imported.actuators.append(Actuator(name=name, **law, **target))
            if model.actuator_trntype[index] == mjtTrn.mjTRN_TENDON:
                text = "An actuator on a fixed tendon became drives on the tendon's joints."
                notes.add(Kind.CHANGED, text, name)
    for joint in np.flatnonzero(model.jnt_actfrclimited).tolist():
        dof = imported.builder.joint_qd_start[places.joint[joint]]
        imported.force_ranges[dof] = _range(model.jnt_actfrcrange[joint], True)
    return ids


def _range(bounds: Any, limited: Any) -> Range:
    return (float(bounds[0]), float(bounds[1])) if limited else UNBOUNDED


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
        "force_range": _range(model.actuator_forcerange[index], model.actuator_forcelimited[index]),
        "control_range": _range(model.actuator_ctrlrange[control], clamped),
        "lag": float(model.actuator_dynprm[index, 0]) * (dynamics in _FILTERS),
        "integrates": bool(dynamics == mjtDyn.mjDYN_INTEGRATOR),
        "state_range": _range(model.actuator_actrange[index], model.actuator_actlimited[index]),
    }


def _transmission(
    model: Compiled, imported: Imported, places: Places, index: int
) -> dict[str, Any] | None:
    kind, (target, reference) = mjtTrn(model.actuator_trntype[index]), model.actuator_trnid[index]
    gear = model.actuator_gear[model.actuator_outadr[index]]
    joints: dict[int, float] = {}
    if kind in (mjtTrn.mjTRN_JOINT, mjtTrn.mjTRN_JOINTINPARENT):
        joints = {target: 1.0} if model.jnt_type[target] in (SLIDE, HINGE) else {}
    elif kind == mjtTrn.mjTRN_TENDON:
        joints = joints_of(model, target)
    elif kind == mjtTrn.mjTRN_SITE and reference < 0:
        body = model.site_bodyid[target]
        if body > 0 and model.actuator_biastype[index] == mjtBias.mjBIAS_NONE:
            com = np.array(imported.builder.body_com[places.body[body]])
            site = pose(model.site_pos[target] - com, model.site_quat[target])
            force, torque = site.direction(gear.reshape(2, 3))
            torque += np.cross(site.position, force)
            return {"thrust": Thrust(places.body[body], tuple(force), tuple(torque))}
    if not joints or not gear[0]:
        return None
    return {
        "dofs": tuple(imported.builder.joint_qd_start[places.joint[joint]] for joint in joints),
        "gears": tuple(float(gear[0]) * share for share in joints.values()),
    }
