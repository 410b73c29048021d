"""Writes joints and tendons, in the stage's units. An angle is in degrees, and a gain for each."""

import math

from pxr import Sdf, Usd, UsdPhysics

from steelviz.export.edits import GAINS, Edit, written
from steelviz.export.usd.overlay import Overlay, number_type, set_attribute
from steelviz.export.writer import CannotHoldError
from steelviz.sim.model.mjspec.bodies import limit_range
from steelviz.sim.model.mjspec.conversion import UNBOUNDED
from steelviz.sources.robots.usd.axes import read_axis, units_of
from steelviz.sources.robots.usd.reading import schemas_of

_DOUBLES = Sdf.ValueTypeNames.DoubleArray
_TOKEN = Sdf.ValueTypeNames.Token


def write_joint(overlay: Overlay, edit: Edit) -> None:
    edited, key = overlay.edited, edit.key
    if key in ("axis", "parent_anchor", "child_anchor"):
        raise CannotHoldError("in USD, the poses of all the bodies beyond it would have to follow")
    as_read = overlay.as_read("joint", edit.part)
    if edited.geometry.joints.closes_loop[edit.part]:
        raise CannotHoldError("a joint that closes a loop has no such value")
    name, slides = _axis_name(overlay, edit, as_read), edited.slides(edit)
    unit = units_of(overlay.source, slides)[0]
    if key in ("armature", "damping", "stiffness", "friction", "velocity_limit"):
        _write_passive(overlay, edit, as_read, name)
    elif not name:
        raise CannotHoldError("in USD, only a slide or a hinge has that")
    elif key in GAINS:
        _write_drive(overlay, edit, as_read, name)
    elif key == "start":
        prim, position = overlay.editable(as_read), _in_unit(edited.value(edit), unit)
        prim.AddAppliedSchema(f"PhysicsJointStateAPI:{name}")
        set_attribute(prim, f"state:{name}:physics:position", position)
        if prim.GetAttribute(own := f"newton:{name}:position"):
            set_attribute(prim, own, position)
    else:
        prim, is_lower = overlay.editable(as_read), key == "limit_lower"
        attribute = "physics:lowerLimit" if is_lower else "physics:upperLimit"
        if name not in ("linear", "angular"):
            UsdPhysics.LimitAPI.Apply(prim, name)
            attribute = f"limit:{name}:physics:{'low' if is_lower else 'high'}"
        set_attribute(prim, attribute, _in_unit(_or_endless(edited.value(edit)), unit))


def write_tendon(overlay: Overlay, edit: Edit) -> None:
    edited, source, key = overlay.edited, overlay.source, edit.key
    try:
        as_read = overlay.as_read("tendon", edit.part)
    except CannotHoldError:
        raise CannotHoldError("only an MjcTendon has such a value in one attribute") from None
    if key in GAINS:
        _write_actuator(
            overlay,
            edit,
            _actuator_of(overlay, as_read),
            source.kilograms * source.metres,
            source.metres,
        )
        return
    prim = overlay.editable(as_read)
    if key.startswith(("limit_", "rest_")):
        stem = edit.array.rpartition("_")[0]
        ends = [edited.number(f"{stem}_{end}", edit.entry) for end in ("lower", "upper")]
        if key.startswith("rest_"):
            set_attribute(prim, "mjc:springlength", [end / source.metres for end in ends], _DOUBLES)
            return
        bounds = limit_range(*ends)
        set_attribute(prim, "mjc:limited", "true" if bounds else "false", _TOKEN)
        for end, bound in zip(("min", "max"), bounds or (), strict=False):
            set_attribute(prim, f"mjc:range:{end}", bound / source.metres, number_type("mjc:"))
        return
    name = "mjc:frictionloss" if key == "friction" else f"mjc:{key}"
    unit = source.kilograms * (source.metres if key == "friction" else 1.0)
    set_attribute(prim, name, edited.value(edit) / unit, number_type(name))


def _axis_name(overlay: Overlay, edit: Edit, prim: Usd.Prim) -> str:
    """Return the name that USD has for the edit's DOF. A ball joint's have none."""
    if prim.IsA(UsdPhysics.RevoluteJoint) or prim.IsA(UsdPhysics.PrismaticJoint):
        return "angular" if prim.IsA(UsdPhysics.RevoluteJoint) else "linear"
    edited, joints = overlay.edited, overlay.edited.geometry.joints
    if joints.kind[edit.part] != "d6":
        return ""
    first = (joints.q_start if edit.key == "start" else joints.qd_start)[edit.part]
    direction = edited.built("joint_axis")[edited.dofs(edit.part)[edit.entry - first]]
    return ("trans" if edited.slides(edit) else "rot") + "XYZ"[int(abs(direction).argmax())]


def _write_passive(overlay: Overlay, edit: Edit, as_read: Usd.Prim, name: str) -> None:
    value, physx = overlay.edited.value(edit), f"physxJointAxis:{name or 'rotX'}"
    unit, natural, force = units_of(overlay.source, overlay.edited.slides(edit))
    values = {
        "armature": dict.fromkeys(
            ("newton:armature", "physxJoint:armature", f"{physx}:armature", "mjc:armature"),
            value * natural / force,
        ),
        "damping": {
            "newton:damping": value * unit / force,
            f"{physx}:viscousFrictionCoefficient": value * unit / force,
            "mjc:damping": value * natural / force,
        },
        "stiffness": {"mjc:stiffness": value * natural / force},
        "friction": dict.fromkeys(
            ("newton:friction", f"{physx}:dynamicFrictionEffort", "mjc:frictionloss"), value / force
        ),
        "velocity_limit": dict.fromkeys(
            ("newton:velocityLimit", "physxJoint:maxJointVelocity", f"{physx}:maxJointVelocity"),
            _or_endless(value) / unit,
        ),
    }[edit.key]
    if len(overlay.edited.dofs(edit.part)) > 1:
        is_mixed = (
            0
            < overlay.edited.geometry.joints.linear_dofs[edit.part]
            < len(overlay.edited.dofs(edit.part))
        )
        if is_mixed or not overlay.edited.is_even(edit):
            values = {key: each for key, each in values.items() if key.startswith(physx)}
            is_overruled = any(
                as_read.GetAttribute(f"newton:{each}") for each in (edit.key, "velocityLimit")
            )
            if not (name and values) or is_overruled:
                raise CannotHoldError("the stage has one value for all of that joint's DOFs")
    prim = overlay.editable(as_read)
    overlay.set_any(prim, values, "JointAPI")
    if edit.key == "friction" and prim.GetAttribute(f"{physx}:dynamicFrictionEffort"):
        set_attribute(prim, f"{physx}:staticFrictionEffort", value / force)  # PhysX needs no less


def _write_drive(overlay: Overlay, edit: Edit, as_read: Usd.Prim, name: str) -> None:
    edited, source, slides = overlay.edited, overlay.source, overlay.edited.slides(edit)
    unit, natural, force = units_of(source, slides)
    letter = (
        name[-1] if name[-1] in "XYZ" else str(source.get(as_read, "physics:axis", default="X"))
    )
    axis = read_axis(source, as_read, name, letter)
    ke, kd, effort = (edited.number(f"joint_{key}", edit.entry) for key in GAINS)
    if axis.drive is None and (actuator := _actuator_of(overlay, as_read)):
        _write_actuator(overlay, edit, actuator, force, natural)
        return
    if axis.drive is None and not edit.setting:
        raise CannotHoldError("the stage gives that joint no drive")
    if not effort:
        raise CannotHoldError("in USD, a drive with no force is read as none")
    aliases = [name, letter, f"{'trans' if slides else 'rot'}{letter}"]
    aliases = aliases[: 3 if name in ("linear", "angular") else 1]
    own = next((each for each in aliases if f"PhysicsDriveAPI:{each}" in schemas_of(as_read)), name)
    drive = UsdPhysics.DriveAPI.Apply(overlay.editable(as_read), own)
    if edit.key == "effort_limit":
        drive.CreateMaxForceAttr(_or_endless(effort) / force)
        return
    scaling = source.number(source.scene, "newton:joint_drive_gains_scaling", default=1.0)
    gain = force / unit * (1.0 if slides else scaling)
    is_whole = axis.drive is None or axis.drive.gives_acceleration
    if is_whole:
        drive.CreateTypeAttr("force")
    if is_whole or edit.key == "target_ke":
        drive.CreateStiffnessAttr(ke / gain)
    if is_whole or edit.key == "target_kd":
        drive.CreateDampingAttr(kd / gain)
    if ke and not (axis.drive and axis.drive.stiffness):  # it pulls to where the joint starts
        joints = edited.geometry.joints
        coordinate = joints.q_start[edit.part] + edit.entry - joints.qd_start[edit.part]
        drive.CreateTargetPositionAttr(float(edited.built("joint_q")[coordinate]) / unit)


def _actuator_of(overlay: Overlay, target: Usd.Prim) -> Usd.Prim | None:
    """Return the prim of a part's servo, if it has just one."""
    source = overlay.source
    found = [
        prim
        for prim in source.prims
        for kind, link in (("MjcActuator", "mjc:target"), ("NewtonActuator", "newton:targets"))
        if prim.GetTypeName() == kind and source.targets(prim, link) == [target.GetPath()]
        if kind == "NewtonActuator" or source.get(prim, "mjc:biasType") == "affine"
    ]
    if len(found) > 1:
        raise CannotHoldError("several actuators share that drive")
    return found[0] if found else None


def _write_actuator(
    overlay: Overlay, edit: Edit, as_read: Usd.Prim | None, force: float, natural: float
) -> None:
    """Write a servo's gains. Its target stays, so MuJoCo's gain and bias scale with them."""
    if as_read is None:
        raise CannotHoldError("the stage gives that tendon no servo")
    source, stem = overlay.source, edit.array.removesuffix(edit.key)
    ke, kd, effort = (overlay.edited.number(stem + key, edit.entry) for key in GAINS)
    prim = overlay.editable(as_read)
    if as_read.GetTypeName() == "NewtonActuator":
        if edit.key == "effort_limit":
            prim.AddAppliedSchema("NewtonMaxEffortClampingAPI")
            set_attribute(prim, "newton:maxEffort", _or_endless(effort) / force)
        else:
            name = "newton:kp" if edit.key == "target_ke" else "newton:kd"
            set_attribute(prim, name, overlay.edited.value(edit) * natural / force)
        return
    gear = abs(source.numbers(as_read, "mjc:gear", (1.0,))[0])
    if edit.key == "effort_limit":
        set_attribute(prim, "mjc:forceLimited", str(effort < UNBOUNDED).lower(), _TOKEN)
        for end, sign in (("min", -1.0), ("max", 1.0)) if effort < UNBOUNDED else ():
            bound = sign * effort / (gear * force)
            set_attribute(prim, f"mjc:forceRange:{end}", bound, number_type("mjc:"))
        return
    gains = source.numbers(as_read, "mjc:gainPrm", (1.0,))
    bias, stiffness, damping, *rest = source.numbers(as_read, "mjc:biasPrm", (0.0, 0.0, 0.0))
    kp, kv = (each * natural / (force * gear**2) for each in (ke, kd))
    ratio = kp / -stiffness if stiffness else kv / -damping if damping else 1.0
    set_attribute(prim, "mjc:gainPrm", [gains[0] * ratio, *gains[1:]], _DOUBLES)
    set_attribute(prim, "mjc:biasPrm", [bias * ratio, -kp, -kv, *rest], _DOUBLES)


def _in_unit(value: float, unit: float) -> float:
    return float(written(value, unit))


def _or_endless(value: float) -> float:
    return value if abs(value) < UNBOUNDED else math.copysign(math.inf, value)
