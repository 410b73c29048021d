"""Writes what joints and tendons have of their own: springs, dampers, friction and limits."""

import math
from typing import Any

import numpy as np
from mujoco import mjtEq

from steelviz.export.edits import Edit, precise, written
from steelviz.export.mjcf.model import Mjcf
from steelviz.export.writer import CannotHoldError
from steelviz.export.xml_text import Node
from steelviz.sim.model.mjspec.bodies import limit_range
from steelviz.sim.model.mjspec.conversion import decimal
from steelviz.sources.robots.mjcf.compiled import name_of
from steelviz.sources.robots.mjcf.tree import FREE, HINGE, SLIDE

PASSIVE = {
    "armature": "armature",
    "damping": "damping",
    "stiffness": "stiffness",
    "friction": "frictionloss",
}


def write_passive(mjcf: Mjcf, edit: Edit) -> None:
    model, own, attribute = mjcf.model, mjcf.id(edit), PASSIVE[edit.key]
    if edit.kind == "tendon":
        as_read = getattr(model, f"tendon_{attribute}")[own]
    elif edit.key == "stiffness":
        as_read = model.jnt_stiffness[own]
    else:
        as_read = getattr(model, f"dof_{attribute}")[model.jnt_dofadr[own]]
    built = float(mjcf.edited.built(edit.array)[edit.entry])
    reflected = 0.0 if math.isclose(built, as_read, rel_tol=1e-6) else max(built - as_read, 0.0)
    if (value := mjcf.edited.value(edit) - reflected) < 0.0:
        raise CannotHoldError(f"its actuators alone give it more {edit.key} than that")
    is_free = edit.kind == "joint" and model.jnt_type[own] == FREE
    node = _free_joint(mjcf, edit) if is_free else mjcf.node(edit)
    node.set_words(attribute, {0: written(value)}, ["0"])  # higher powers may follow
    is_derived = edit.kind == "joint" and edit.key in ("damping", "stiffness")
    if is_derived and mjcf.files.has("springdamper"):
        node.set("springdamper", "0 0")


def write_limits(mjcf: Mjcf, edit: Edit) -> None:
    model, own, edited = mjcf.model, mjcf.id(edit), mjcf.edited
    table, unit = "tendon", 1.0
    if edit.kind == "joint":
        if model.jnt_type[own] not in (SLIDE, HINGE):
            raise CannotHoldError("in an MJCF, only a hinge or a slide has a limit at each end")
        in_degrees = model.jnt_type[own] == HINGE and mjcf.files.compiler("angle") != "radian"
        table, unit = "jnt", math.radians(1.0) if in_degrees else 1.0
    node, arrays = mjcf.node(edit), [f"{edit.array[:-5]}{end}" for end in ("lower", "upper")]
    bounds = limit_range(*(edited.number(array, edit.entry) for array in arrays))
    if bounds is None:
        node.set("limited", "false")
        return
    was_limited = getattr(model, f"{table}_limited")[own]
    words = [written(bound, unit) for bound in bounds]
    if words[0] == words[1]:  # MuJoCo refuses an empty range
        words[1] = repr(float(words[0]) + 1e-9 * max(abs(float(words[0])), 1.0))
    changed = [not was_limited or edited.is_edited(array, edit.entry) for array in arrays]
    changed[1] |= bounds[1] - bounds[0] < 1e-9
    others = precise(*getattr(model, f"{table}_range")[own] / unit).split()
    node.set_words("range", {side: words[side] for side in (0, 1) if changed[side]}, others)
    if not was_limited:
        node.set("limited", "true")


def write_rest(mjcf: Mjcf, edit: Edit) -> None:
    ends = [
        mjcf.edited.number(f"steel.tendon_rest_{end}", edit.entry) for end in ("lower", "upper")
    ]
    if ends[0] > ends[1] or ends == [-1.0, -1.0]:
        raise CannotHoldError("MuJoCo takes no such rest length")
    mjcf.node(edit).set("springlength", " ".join(dict.fromkeys(map(written, ends))))


def write_softness(mjcf: Mjcf, edit: Edit) -> None:
    """Write `solref` or `solimp` of a joint's limits, and of its loop or its mimic."""
    model, joints, key = mjcf.model, mjcf.edited.geometry.joints, edit.key
    wanted = mjcf.edited.now(edit.array)[edit.entry]
    if joints.closes_loop[edit.part]:
        names = [name_of(model, "equality", own) for own in range(model.neq)]
        label = joints.label[edit.part]
        equalities = [names.index(label if label in names else label.rpartition("#")[0])]
    elif joints.kind[edit.part] == "fixed":
        return
    else:
        own = mjcf.id(edit)
        follows = (model.eq_type == int(mjtEq.mjEQ_JOINT)) & (model.eq_obj1id == own)
        equalities = np.flatnonzero(follows).tolist()
    nodes = mjcf.files.members("equality")
    if equalities and len(nodes) != model.neq:
        raise CannotHoldError("its equality is one of several that one element makes")
    if not joints.closes_loop[edit.part]:
        set_softness(mjcf.node(edit), f"{key}limit", wanted)
    for equality in equalities:
        set_softness(nodes[equality], key, wanted)


def set_softness(node: Node, attribute: str, wanted: Any) -> None:
    """Set the first numbers. MuJoCo takes those that a list lacks from the class."""
    words = [written(number) for number in decimal(wanted[~np.isnan(wanted)]).tolist()]
    node.set_words(attribute, dict(enumerate(words)), words)


def _free_joint(mjcf: Mjcf, edit: Edit) -> Node:
    """Return a free joint's element. A <freejoint> takes no values, so it becomes a <joint>."""
    if not mjcf.edited.is_even(edit):
        raise CannotHoldError("an MJCF has one value for all of a joint's DOFs")
    body = mjcf.elements.node("body", int(mjcf.model.jnt_bodyid[mjcf.id(edit)]))
    nodes = mjcf.files.children(body, "joint", "freejoint")
    if len(nodes) != 1 or len(mjcf.elements.copies[body]) > 1 or mjcf.files.has("align"):
        raise CannotHoldError("its <freejoint> takes no values")
    if (node := nodes[0]).tag == "freejoint":
        node.rename("joint")
        node.set("type", "free")
        if mjcf.files.sections("default"):  # which a <joint> inherits
            for attribute in PASSIVE.values():
                node.set(attribute, "0")
            node.set("limited", "false")
    return node
