"""What our solver does with a model that Newton's would not."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz_solver.attributes import NOT_IN_NEWTON, parts_with
from steelviz_solver.contacts import extras
from steelviz_solver.data.joints import CLOSURE_ROWS, host
from steelviz_solver.data.planning import HostPlan, make_plan
from steelviz_solver.inspection import names
from steelviz_solver.option import Value
from steelviz_solver.options import OPTIONS
from steelviz_solver.tendons.routes import tendon_labels

_NEWTON_MOST_ELIMINATED = 8
_COMBINE_MODES = ("friction_combine", "restitution_combine")
OUR_KEYWORDS = (*_COMBINE_MODES, "enable_angular_friction")  # Newton's constructor refuses these
_NEED_CUDA = (
    *("nesterov_momentum", "enable_joint_friction"),
    *("enable_angular_friction", "contact_compliance"),
)

# A value of an option, with the only values of others that Newton takes beside it.
_NEWTON_NEEDS: Mapping[tuple[str, Value], Mapping[str, Value]] = {
    ("solve_mode", "colored"): {"articulated_contact_response": "propagation"},
    ("nesterov_momentum", True): {
        "articulated_contact_response": "immediate",
        "row_schedule": "interleaved",
    },
    ("contact_compliance", True): {
        "velocity_iterations": 0,
        "contact_regularization": 0.0,
        "contact_warmstart": False,
        "contact_shared_anchor": False,
        "contact_friction_shared_anchor": False,
    },
}


class Extra(NamedTuple):
    """A part of a model that only our solver simulates."""

    name: str  # as in "Newton has no NAME"
    attributes: str | tuple[str, ...] = ()  # how the names of its `steel:` attributes begin
    find: Callable[[newton.Model], str] | None = None  # quotes its parts, if no attribute does


def _quote_tendons(model: newton.Model) -> str:
    labels = tendon_labels(model)
    return names(labels, np.arange(len(labels)))


# An attribute or a table that has no entry here is told under its own name.
EXTRAS: tuple[Extra, ...] = (
    Extra("tendons", ("tendon_", "guide_", "coupling_"), _quote_tendons),
    Extra("steel:adhesion", "adhesion"),
    Extra("adhesive pairs", find=extras.shapes_in_adhesive_pairs),
    Extra("soft contacts", "contact_", extras.soft_shapes),
    Extra("soft limits", "limit_softness"),
    Extra("margins of limits", "limit_margin"),
    Extra("soft equalities", "equality_softness"),
    Extra("frictions with a direction", "directed_friction", extras.shapes_with_directed_friction),
    Extra("static frictions", "static_friction"),
    Extra("surface velocities of shapes", "surface_velocity"),
    Extra("limits of ball joints", "cone_"),
    Extra("springs, damping or friction at the anchor of a ball or free joint", "passive_forces"),
    Extra("higher terms of springs and dampers", ("joint_stiffness_h", "joint_damping_h")),
    Extra("fluid forces", "drag_"),
    Extra("muscles, DC motors or other actuators beyond motors and servos", "actuator_"),
)


def left_out(model: newton.Model, but: tuple[str, ...] = ()) -> dict[str, str]:
    """Return what Newton's solver leaves out of a model, each with the parts that have it.

    Attributes whose names begin as one of `but` does are passed over.
    """
    found = {extra.name: parts for extra in EXTRAS if extra.find and (parts := extra.find(model))}
    for attribute in NOT_IN_NEWTON:
        own = f"steel:{attribute.owner if attribute.is_column else attribute.name}"
        name = next((e.name for e in EXTRAS if attribute.name.startswith(e.attributes)), own)
        if name in found or attribute.name.startswith(but):
            continue
        if parts := parts_with(model, attribute):
            found[name] = parts
    return found


def newton_differences(model: newton.Model, options: Mapping[str, Value]) -> list[str]:
    """Return a sentence for each thing that would not carry over to Newton's solver."""
    values = {name: options.get(name, option.default) for name, option in OPTIONS.items()}
    planned = make_plan(model)
    found = [
        f"Newton has no {name}: it takes the average, not the {values[name]}."
        for name in _COMBINE_MODES
        if values[name] != OPTIONS[name].default
    ]
    found += [
        f"Newton does what {name} asks for only on CUDA." for name in _NEED_CUDA if values[name]
    ]
    if values["friction_mode"] != OPTIONS["friction_mode"].default:
        found.append("Newton does what friction_mode asks for only on CUDA.")
    if values["enable_angular_friction"] is False:
        found.append("On CUDA, Newton gives spin and rolling rows to the shapes that ask for them.")
    if values["enable_sleeping"] and (values["contact_warmstart"] or values["velocity_iterations"]):
        found.append("Newton refuses sleeping together with a warm start or velocity iterations.")
    found += [
        f"Newton refuses {name}={value!r} together with {other}={values[other]!r}."
        for (name, value), needs in _NEWTON_NEEDS.items()
        for other, needed in needs.items()
        if values[name] == value and values[other] != needed
    ]
    if reason := why_newton_would_not_eliminate(model, planned, values):
        found.append(f"Newton would not pre-eliminate: {reason}.")

    for name, parts in left_out(model).items():
        verb = "is set" if name.startswith("steel:") else "this model has"
        found.append(f"Newton has no {name}, which {verb} on {parts}.")
    if len(joints := _closures_between_trees(model, planned)):
        label = names(model.joint_label, joints)
        found.append(f"Newton refuses a closure between two dynamic articulations: {label}.")
    return found


def _closures_between_trees(model: newton.Model, planned: HostPlan) -> NDArray[np.int32]:
    closures = planned.closures[planned.closures["parent"] >= 0]
    dynamic = (host(model.body_flags)[closures["parent"]] & int(newton.BodyFlags.KINEMATIC)) == 0
    apart = planned.body_tree[closures["parent"]] != planned.body_tree[closures["child"]]
    return closures["joint"][dynamic & apart]


def why_newton_would_not_eliminate(
    model: newton.Model, planned: HostPlan, options: Mapping[str, Value]
) -> str | None:
    """Say why Newton would drop or refuse pre-elimination, if it would."""
    if not options["enable_bilateral_preelimination"] or not (
        len(planned.closures) or len(planned.mimics)
    ):
        return None
    if options["velocity_iterations"]:
        return "there are velocity iterations"
    if options["enable_joint_friction"]:
        return "joint friction is on"
    closures = planned.closures
    trees = planned.body_tree[closures["child"]]
    outside = (closures["parent"] < 0) | (planned.body_tree[closures["parent"]] != trees)
    if outside.any():
        label = model.joint_label[closures["joint"][outside.argmax()]]
        return f"the parent of closure {label!r} is outside its child's articulation"
    rows = np.zeros(len(planned.trees), np.int64)
    for kind, count in CLOSURE_ROWS.items():
        np.add.at(rows, trees[closures["kind"] == kind], count)
    if options["bilateral_preelimination_include_mimics"]:
        followers = planned.links["body"][planned.slots["link"][planned.mimics["follower"]]]
        np.add.at(rows, planned.body_tree[followers], 1)
    if rows.max() > _NEWTON_MOST_ELIMINATED:
        return f"an articulation has {rows.max()} bilateral rows, more than eight"
    return None
