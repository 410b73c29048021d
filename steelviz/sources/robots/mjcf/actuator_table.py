"""Imports the actuators that no drive can stand for, as entries of `steel:actuator`."""

import math
from typing import Any

import numpy as np
from mujoco import mjtTrn

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.actuator import UNBOUNDED, Actuator, Range, TableInput, clamp
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.mjcf.actuator_laws import Columns, Law, is_position_servo
from steelviz.sources.robots.mjcf.compiled import Compiled, is_on, name_of, pose
from steelviz.sources.robots.mjcf.tree import BALL, HINGE, SLIDE, Places
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import transform
from steelviz_solver.attributes import add_entry
from steelviz_solver.data.forces import Transmission

_ON_JOINTS = (int(mjtTrn.mjTRN_JOINT), int(mjtTrn.mjTRN_JOINTINPARENT))


def range_of(bounds: Any, limited: Any) -> Range:
    return (float(bounds[0]), float(bounds[1])) if limited else UNBOUNDED


def add_to_table(
    model: Compiled, imported: Imported, places: Places, index: int, law: Law
) -> list[Actuator]:
    """Add an actuator to the builder, and return an `Actuator` for each of its controls."""
    name, target = name_of(model, "actuator", index), _target(model, imported, places, index)
    if target is None:
        imported.notes.add(Kind.LOST, "Actuators that act only on the world.", name)
        return []
    columns = {
        "force_range": _force_range(model, imported, index),
        "state_range": range_of(model.actuator_actrange[index], model.actuator_actlimited[index]),
        "acts_early": bool(model.actuator_actearly[index]),
        "period": _period(model, index),
    }
    entry = add_entry(imported.builder, "actuator", **columns | target | law.columns)
    first = model.actuator_actadr[index]
    places.activations[entry] = {slot: first + k for k, slot in enumerate(law.states)}

    actuators = []
    for k, each in enumerate(law.inputs):
        control = model.actuator_ctrladr[index] + k
        is_clamped = model.actuator_ctrllimited[control] and is_on(model, "clampctrl")
        control_range = range_of(model.actuator_ctrlrange[control], is_clamped)
        if each.meaning == "excitation" and control_range == UNBOUNDED:
            control_range = (0.0, 1.0) if law.states else control_range
        actuators.append(
            Actuator(
                name=f"{name}.{each.suffix}" if k or each.suffix in ("x", "w") else name,
                table_input=TableInput(entry, each.slot, each.meaning, each.unit),
                gain=0.0,
                control_range=control_range,
                start=each.start,
                **({} if k else _coordinate(model, imported, places, index)),
            )
        )
    return actuators


def _coordinate(model: Compiled, imported: Imported, places: Places, index: int) -> dict[str, Any]:
    """Name the slide, hinge or tendon that an actuator moves, for its sensors."""
    target = int(model.actuator_trnid[index, 0])
    gears = (float(model.actuator_gear[model.actuator_outadr[index], 0]),)
    if model.actuator_trntype[index] == mjtTrn.mjTRN_TENDON:
        return {"tendon": target, "gears": gears}
    if model.actuator_trntype[index] in _ON_JOINTS and model.jnt_type[target] in (SLIDE, HINGE):
        return {"dofs": (imported.builder.joint_qd_start[places.joint[target]],), "gears": gears}
    return {}


def _target(model: Compiled, imported: Imported, places: Places, index: int) -> Columns | None:
    """Return the columns of an actuator's transmission, or None if it has no body."""
    kind, (own, other) = mjtTrn(model.actuator_trntype[index]), model.actuator_trnid[index].tolist()
    columns: Columns = {"gear": tuple(model.actuator_gear[model.actuator_outadr[index]])}
    if kind == mjtTrn.mjTRN_TENDON:
        body = imported.builder.custom_attributes["steel:tendon_body"].values[own]
        columns |= {"transmission": Transmission.TENDON, "tendon": own, "body": body}
    elif kind == mjtTrn.mjTRN_BODY:
        columns |= {"transmission": Transmission.CONTACTS, "body": places.body[own]}
    elif int(kind) in _ON_JOINTS or (kind == mjtTrn.mjTRN_SO3 and other < 0):
        in_parent = kind == mjtTrn.mjTRN_JOINTINPARENT
        columns["transmission"] = Transmission.JOINT_IN_PARENT if in_parent else Transmission.JOINT
        columns |= {"joint": places.joint[own], "body": places.body[model.jnt_bodyid[own]]}
    else:
        columns["transmission"] = Transmission.SITE if other < 0 else Transmission.BETWEEN_SITES
        if kind == mjtTrn.mjTRN_SLIDERCRANK:
            columns["transmission"] = Transmission.SLIDER_CRANK
            columns["rod_length"] = float(model.actuator_cranklength[index])
        columns |= _sites(model, imported, places, [own, other][: 1 + (other >= 0)])
    if max(columns["body"], columns.get("other_body", -1)) < 0:
        return None
    return columns | {"transmission": int(columns["transmission"])}


def _sites(model: Compiled, imported: Imported, places: Places, sites: list[int]) -> Columns:
    """Place one or two sites. One on the world goes by the root of the other's tree."""
    builder, bodies = imported.builder, model.site_bodyid[sites]
    columns: Columns = {}
    for prefix, site, body in zip(("", "other_"), sites, bodies.tolist(), strict=False):
        frame = pose(model.site_pos[site], model.site_quat[site])
        if not body and bodies.any():
            root = builder.joint_child.index(places.body[model.body_rootid[bodies.max()]])
            while builder.joint_parent[root] >= 0:  # through the links of a body's several joints
                root = builder.joint_child.index(builder.joint_parent[root])
            frame, columns["joint"] = Pose.of(builder.joint_X_p[root]).inverse() * frame, root
        columns |= {f"{prefix}body": places.body[body], f"{prefix}site": transform(frame)}
    return columns


def _period(model: Compiled, index: int) -> float:
    """Return the length of a whole turn, for a servo that only turns a ball joint or a site."""
    kind, (own, other) = model.actuator_trntype[index], model.actuator_trnid[index]
    along, about = model.actuator_gear[model.actuator_outadr[index]].reshape(2, 3)
    if not is_position_servo(model, index):
        return 0.0
    if kind in _ON_JOINTS and model.jnt_type[own] == BALL:
        return math.tau * float(np.linalg.norm(along))
    if kind == mjtTrn.mjTRN_SITE and other >= 0 and not along.any():
        return math.tau * float(np.linalg.norm(about))
    return 0.0


def _force_range(model: Compiled, imported: Imported, index: int) -> Range:
    """Return an actuator's force range, within that of its joint or tendon."""
    own = range_of(model.actuator_forcerange[index], model.actuator_forcelimited[index])
    kind, target = model.actuator_trntype[index], model.actuator_trnid[index, 0]
    gear = float(model.actuator_gear[model.actuator_outadr[index], 0])
    if kind == mjtTrn.mjTRN_TENDON and model.tendon_actfrclimited[target]:
        outer, kinds = model.tendon_actfrcrange[target], [kind]
    elif kind in _ON_JOINTS and model.jnt_actfrclimited[target] and gear:
        outer, kinds = np.sort(model.jnt_actfrcrange[target] / gear), list(_ON_JOINTS)
    else:
        return own
    if (np.isin(model.actuator_trntype, kinds) & (model.actuator_trnid[:, 0] == target)).sum() > 1:
        text = "An actuator has the whole force range of a joint or tendon that it shares."
        imported.notes.add(Kind.CHANGED, text, name_of(model, "actuator", index))
    bounds = range_of(outer, True)
    return clamp(own[0], bounds), clamp(own[1], bounds)
