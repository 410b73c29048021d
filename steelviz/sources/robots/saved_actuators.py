"""A robot's actuators as plain data, which a saved run keeps so that a controller can drive it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from steelviz.sim.errors import InputError
from steelviz.sources.robots.actuator import Actuator, Range
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.saturation import shared_dofs
from steelviz.sources.robots.skeleton import Dof, scalar_dofs

_NUMBERS = ("gain", "bias", "kp", "kv")
_RANGES = ("force_range", "control_range")


def actuators_as_data(imported: Imported) -> dict[str, Any]:
    """Return the actuators as JSON data, with joints by name.

    Of an actuator that needs more than one plain drive, only the name is kept.
    """
    names = {dof.index: dof.name for dof in scalar_dofs(imported.builder)}
    shared = shared_dofs(imported.actuators)
    simple, others = [], []
    for each in imported.actuators:
        is_special = each.has_state or each.delay or each.table_input
        if len(each.dofs) != 1 or is_special or each.dofs[0] in shared:
            others.append(each.name)
        else:
            own = {name: getattr(each, name) for name in ("name", "is_ours", *_NUMBERS)}
            own |= {name: _as_text(getattr(each, name)) for name in _RANGES}
            simple.append(own | {"joint": names[each.dofs[0]], "gear": each.gears[0]})
    ranges = {names[d]: _as_text(r) for d, r in imported.force_ranges.items() if d in names}
    return {"simple": simple, "others": others, "force_ranges": ranges}


def actuators_from_data(
    data: Any, dofs: Mapping[str, Dof]
) -> tuple[list[Actuator], dict[int, Range]]:
    """Return the actuators of the joints that are still there, and their ranges by DOF."""
    try:
        others = [str(name) for name in data["others"]]
        actuators = [_actuator(each, dofs) for each in data["simple"] if each["joint"] in dofs]
        ranges = {dofs[n].index: _range(r) for n, r in data["force_ranges"].items() if n in dofs}
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError("the saved run's table of actuators is damaged") from error
    if others:
        raise InputError(
            f"a saved run cannot drive the actuator {others[0]!r}; "
            "open the robot's file with the controller"
        )
    return actuators, ranges


def _actuator(data: Mapping[str, Any], dofs: Mapping[str, Dof]) -> Actuator:
    plain = Actuator(
        name=str(data["name"]),
        dofs=(dofs[data["joint"]].index,),
        gears=(float(data["gear"]),),
        is_ours=bool(data["is_ours"]),
    )
    fields: dict[str, Any] = {name: float(data[name]) for name in _NUMBERS}
    return replace(plain, **fields, **{name: _range(data[name]) for name in _RANGES})  # type: ignore[arg-type]


def _as_text(bounds: Range) -> list[str]:
    """Write a range as strings, since JSON has no infinity."""
    return [repr(float(bound)) for bound in bounds]


def _range(bounds: Sequence[str]) -> Range:
    low, high = map(float, bounds)
    return low, high
