"""Writes the gains of a joint's or a tendon's drive into the actuators that make it up.

    ke = Σ gear²·kp        kd = Σ gear²·kv        target = Σ gear·(gain·u + bias)/ke

An edit keeps the target, so `gain` and `bias` scale with ke, or with kd where there is no ke.
"""

import math

from steelviz.export.edits import GAINS, Edit, precise, written
from steelviz.export.mjcf.model import Mjcf
from steelviz.export.writer import CannotHoldError
from steelviz.export.xml_text import Node
from steelviz.sim.model.mjspec.conversion import UNBOUNDED
from steelviz.sources.robots.actuator import Actuator, Range
from steelviz.sources.robots.mjcf.tree import HINGE, SLIDE

_SHORTCUTS = ("position", "intvelocity", "velocity")
_NEUTRAL = {  # what undoes an attribute of the default class, in an added servo
    "gear": ("gear", "1"),
    "ctrlrange": ("ctrllimited", "false"),
    "forcerange": ("forcelimited", "false"),
    "inheritrange": ("inheritrange", "0"),
    "armature": ("armature", "0"),
    "damping": ("damping", "0"),
}


def write_drive(mjcf: Mjcf, edit: Edit) -> None:
    edited, is_joint = mjcf.edited, edit.kind == "joint"
    if is_joint and mjcf.model.jnt_type[mjcf.id(edit)] not in (SLIDE, HINGE):
        raise CannotHoldError("an MJCF's servos are for hinges, slides and tendons")
    mjcf.node(edit)
    stem = edit.array.removesuffix(edit.key)
    ke, kd, effort = (edited.number(stem + key, edit.entry) for key in GAINS)
    acting = [
        each
        for each in mjcf.setup.imported.actuators
        if each.is_servo and not each.is_ours
        if (each.dofs == (edit.entry,) if is_joint else each.tendon == edit.entry)
    ]
    servos = [each for each in acting if each.file_index >= 0]  # the others are a policy's
    if acting and not servos and edit.key == "effort_limit":
        _bound_a_policy(mjcf, edit, acting[0], effort)
    elif not servos:
        _add_servo(mjcf, edit, ke, kd, effort)
    elif edit.key == "effort_limit":
        _set_effort(mjcf, edit, servos, effort)
    else:
        _set_gains(mjcf, edit, servos, ke, kd)


def _set_gains(mjcf: Mjcf, edit: Edit, servos: list[Actuator], ke: float, kd: float) -> None:
    nodes = [mjcf.elements.node("actuator", servo.file_index) for servo in servos]
    if any(node.tag not in ("general", *_SHORTCUTS) for node in nodes):
        raise CannotHoldError(f"its <{nodes[0].tag}> has no plain gains")
    old_ke = sum(servo.kp * servo.gears[0] ** 2 for servo in servos)
    old_kd = sum(servo.kv * servo.gears[0] ** 2 for servo in servos)
    ke, kd = (
        old if math.isclose(new, old, rel_tol=2e-7) else new
        for new, old in ((ke, old_ke), (kd, old_kd))
    )
    ratio = ke / old_ke if old_ke else kd / old_kd
    for servo, node in zip(servos, nodes, strict=True):
        gear, is_first = servo.gears[0], servo is servos[0]
        kp = servo.kp * ke / old_ke if old_ke else is_first * ke / gear**2
        kv = servo.kv * kd / old_kd if old_kd else is_first * kd / gear**2
        bias = servo.bias * ratio + (0.0 if old_ke else kp * gear * _target(mjcf, edit))
        _set_law(mjcf, node, servo, servo.gain * ratio, bias, kp, kv)


def _set_law(
    mjcf: Mjcf, node: Node, old: Actuator, gain: float, bias: float, kp: float, kv: float
) -> None:
    follows = kv if node.tag == "velocity" else kp
    is_plain = math.isclose(gain, follows) and not bias and not (node.tag == "velocity" and kp)
    if node.tag in _SHORTCUTS and is_plain:
        if kp != old.kp:
            node.set("kp", precise(kp))
        if kv != old.kv or mjcf.files.has("dampratio"):  # from which kv would follow kp and mass
            node.unset("dampratio")
            node.set("kv", precise(kv))
        return
    if node.tag in _SHORTCUTS:
        node.rename("general")
        node.unset("kp", "kv", "dampratio", "timeconst")
        node.set("biastype", "affine")
        if old.has_state:
            node.set("dyntype", "integrator" if old.integrates else "filterexact")
            node.set("dynprm", precise(old.lag or 1.0))
    if gain != old.gain or "gainprm" not in node.attributes:
        node.set_words("gainprm", {0: precise(gain)}, ["1"])
    words = precise(bias, -kp, -kv).split()
    node.set_words("biasprm", dict(enumerate(words)), words)


def _set_effort(mjcf: Mjcf, edit: Edit, servos: list[Actuator], effort: float) -> None:
    """Set the ranges that bound the drive. An uneven one keeps its middle, as the edit does."""
    imported = mjcf.setup.imported
    ranges = imported.force_ranges if edit.kind == "joint" else imported.tendon_force_ranges
    bounded = [servo for servo in servos if math.isfinite(servo.force_range[1])]
    nodes = [mjcf.elements.node("actuator", servo.file_index) for servo in servos]
    whole = ranges.get(edit.entry)
    if len(servos) == 1 and (bounded or whole is None):
        gear = abs(servos[0].gears[0])
        _set_range(mjcf, nodes[0], "force", servos[0].force_range, effort / gear)
    else:
        for servo, node in zip(servos, nodes, strict=True):
            if servo in bounded:
                node.set("forcelimited", "false")
    if whole is not None or len(servos) > 1:
        gear = 1.0 if edit.kind == "joint" else abs(servos[0].gears[0])
        old = (whole[0] / gear, whole[1] / gear) if whole else (-math.inf, math.inf)
        _set_range(mjcf, mjcf.node(edit), "actuatorfrc", old, effort / gear)


def _bound_a_policy(mjcf: Mjcf, edit: Edit, servo: Actuator, effort: float) -> None:
    """Bound the joint itself, since a policy's servo takes the place of any in the file."""
    low, high = servo.force_range
    if effort > (high - low) / 2.0 and not math.isclose(effort, (high - low) / 2.0, rel_tol=2e-7):
        raise CannotHoldError(
            f"the policy's servo keeps the range of the joint's actuator, {low:g} to {high:g}"
        )
    whole = mjcf.setup.imported.force_ranges.get(edit.entry, (-math.inf, math.inf))
    _set_range(mjcf, mjcf.node(edit), "actuatorfrc", whole, effort)


def _set_range(mjcf: Mjcf, node: Node, stem: str, old: Range, half: float) -> None:
    if half >= UNBOUNDED:
        node.set(f"{stem}limited", "false")
        return
    was_bounded = math.isfinite(old[1])
    middle, half = sum(old) / 2.0 if was_bounded else 0.0, max(half, 1e-12)
    node.set(f"{stem}range", precise(middle - half, middle + half))
    is_automatic = mjcf.files.compiler("autolimits") != "false"
    if not was_bounded and (mjcf.files.has(f"{stem}limited") or not is_automatic):
        node.set(f"{stem}limited", "true")


def _add_servo(mjcf: Mjcf, edit: Edit, ke: float, kd: float, effort: float) -> None:
    """Add an actuator whose control, at zero, asks for the place where the drive pulls."""
    if (edit.kind, edit.part) in mjcf.added:
        return
    if not edit.setting or not (ke or kd):
        raise CannotHoldError("the file gives that part no servo")
    name, files = mjcf.named(edit.kind, mjcf.id(edit)), mjcf.files
    taken = {node.get("name") for node in files.members("actuator")}
    taken |= {each.name for each in mjcf.setup.imported.actuators}
    own = f"{name}_servo"
    while own in taken:
        own += "_"
    attributes = {"name": own, edit.kind: name}
    defaults = [
        node for node in files.members("default") if node.tag in ("general", "motor", *_SHORTCUTS)
    ]
    given = {attribute for node in defaults for attribute in node.attributes}
    attributes |= dict(_NEUTRAL[attribute] for attribute in _NEUTRAL if attribute in given)
    if pull := ke * _target(mjcf, edit):
        tag = "general"
        attributes |= {
            "gainprm": written(ke),
            "biastype": "affine",
            "biasprm": precise(pull, -ke, -kd),
        }
    else:
        tag = "position" if ke else "velocity"
        attributes |= ({"kp": written(ke)} if ke else {}) | {"kv": written(kd)}
    node = mjcf.added[edit.kind, edit.part] = files.last_section("actuator").add(tag, attributes)
    if effort < UNBOUNDED:
        _set_range(mjcf, node, "force", (-math.inf, math.inf), effort)
    for key in files.members("keyframe", "key"):
        if "ctrl" in key.attributes:
            key.set_words("ctrl", {}, ["0"] * (mjcf.model.nu + len(mjcf.added)))
    mjcf.note(
        "A part that had no servo has a new actuator, after all the others, so `ctrl` is longer. "
        "With a control of 0 it pulls as the edit did."
    )


def _target(mjcf: Mjcf, edit: Edit) -> float:
    """Return where a drive pulls that no actuator steers."""
    if edit.kind == "tendon":
        return mjcf.edited.number("steel.tendon_target_length", edit.entry)
    coordinate = mjcf.edited.geometry.joints.q_start[edit.part]
    return float(mjcf.setup.builder.joint_q[coordinate])
