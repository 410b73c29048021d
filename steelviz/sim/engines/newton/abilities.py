"""What Newton's engine can do, what it cannot, and why."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import newton
import warp as wp

from steelviz_solver import OPTIONS, Effect, Option, Value
from steelviz_solver.attributes import BY_NAME, NOT_IN_NEWTON, parts_with
from steelviz_solver.differences import OUR_KEYWORDS, left_out
from steelviz_solver.tendons.attributes import TENDON_ATTRIBUTES

_UNREAD = "it belongs to Newton's propagation path, whose rows steelviz cannot read"
_NEVER = {
    "friction_combine": "Newton's solver always averages two shapes' friction",
    "restitution_combine": "Newton's solver always averages two shapes' restitution",
    "enable_angular_friction": "Newton's solver has spin and rolling on CUDA, and not on the CPU",
    "contact_compliance": "steelviz cannot read the compliance of those rows",
    "contact_torsion_device": "steelviz cannot read Newton's torsion rows",
    "double_buffer": "it clears the rows before they can be read",
    "reuse_kinematics": "steelviz steps a copy of the state, so nothing would be reused",
    "solve_mode": _UNREAD,
    "articulated_contact_response": _UNREAD,
    **{name: _UNREAD for name in OPTIONS if name.startswith("propagation_")},
}
_NEED_CUDA = (
    "enable_joint_friction",
    "nesterov_momentum",
    "friction_mode",
    "parallel_tree",
    "use_parallel_streams",
)
_HELP = {
    "friction_mode": "'fixed_normal' solves friction on the disk of the current normal impulse. "
    "The other modes solve both at once, with point friction.",
    "row_watermark": "Have Newton keep its own watermarks. The capacities shown need none.",
    "deterministic": "RUN_TO_RUN reserves rows in a fixed order, which history needs on a GPU.",
}
# `averages.py` carries these over.
_AVERAGED = ("friction_priority", "friction_combine_mode", "restitution_combine_mode", "pair_")
_REASONS = {
    "disable_gravity": "Newton's solver cannot take gravity off one body",
    **{each.name: "Newton's solver has no tendons" for each in TENDON_ATTRIBUTES},
}

# The attributes that do nothing on this engine, each with the reason.
IGNORED_ATTRIBUTES = {
    attribute: _REASONS.get(attribute.name, f"Newton's solver has no {attribute.name}")
    for attribute in NOT_IN_NEWTON
    if not attribute.name.startswith(_AVERAGED)
}


def _on_newton(option: Option) -> Option:
    changed = replace(option, help=_HELP.get(option.name, option.help), effect=Effect.RECAPTURE)
    if option.name == "deterministic":
        return replace(changed, none_means="RUN_TO_RUN on a GPU")
    return changed


NEWTON_OPTIONS: Mapping[str, Option] = MappingProxyType(
    {name: _on_newton(option) for name, option in OPTIONS.items()}
)


def unavailable_options(device: wp.Device) -> Mapping[str, str]:
    """The options that must stay at their defaults on this device, each with the reason."""
    if device.is_cuda:
        return _NEVER
    return _NEVER | dict.fromkeys(_NEED_CUDA, "Newton's solver has it only on CUDA")


def missing_options(device: wp.Device) -> frozenset[str]:
    """The options that our solver obeys, and that Newton's refuses on this device."""
    on_the_cpu = ("enable_joint_friction", "nesterov_momentum", "friction_mode")
    return frozenset((*OUR_KEYWORDS, "contact_compliance", *(() if device.is_cuda else on_the_cpu)))


def newton_keywords(options: Mapping[str, Value], device: wp.Device) -> dict[str, Any]:
    """Convert our options to the keywords of Newton's constructor."""
    for name, reason in unavailable_options(device).items():
        value = options[name]
        happens_anyway = name == "enable_angular_friction" and value is device.is_cuda
        if value != OPTIONS[name].default and not happens_anyway:
            raise NotImplementedError(f"{name}={value!r} is not for the newton engine: {reason}")
    keywords: dict[str, Any] = {name: options[name] for name in options if name not in OUR_KEYWORDS}
    if mode := keywords["deterministic"] or ("RUN_TO_RUN" if device.is_cuda else None):
        keywords["deterministic"] = wp.DeterministicMode[mode]
    return keywords


def check_model(model: newton.Model) -> None:
    """Refuse a model for which Newton would use rows that cannot be shown.

    Newton itself refuses the other models that it cannot solve.
    """
    if labels := parts_with(model, BY_NAME["min_torsional_patch_radius"]):
        raise NotImplementedError(
            f"shape {labels} has a steel:min_torsional_patch_radius, which is not for the newton "
            "engine: it needs CUDA there, and steelviz cannot read those rows"
        )


def ignored_parts(model: newton.Model) -> dict[str, str]:
    """Return a note for each thing that the model has and Newton's solver silently ignores."""
    return {
        name: f"Newton's solver has no {name.removeprefix('steel:')}: that of {parts} does nothing"
        if name.startswith("steel:")
        else f"Newton's solver has no {name}: those of {parts} do nothing"
        for name, parts in left_out(model, but=_AVERAGED).items()
    }
