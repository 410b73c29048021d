"""Allocates `Work` and `Carry`."""

import math
from typing import Any

import warp as wp

from steelviz_solver.data.carry import Carry
from steelviz_solver.data.plan import BLOCK, Plan
from steelviz_solver.data.records import new_records
from steelviz_solver.data.sizes import Sizes
from steelviz_solver.data.work import Work

_CUDA_LANES = 32
_ROWS_PER_ANCHOR = 3


def lanes_of(device: wp.Device) -> int:
    """The threads that share a world's rows. A CPU launch has only one."""
    return _CUDA_LANES if device.is_cuda else 1


def _zeros(struct: Any, device: wp.Device, shapes: dict[str, int | tuple[int, int]]) -> Any:
    instance = struct()
    for name, shape in shapes.items():
        dtype = struct.vars[name].type.dtype
        if isinstance(shape, tuple) and lanes_of(device) > 1 and struct is Work:
            # Neighbouring threads take neighbouring worlds, so those lie side by side.
            array = wp.zeros(shape[::-1], dtype=dtype, device=device).transpose()
        else:
            array = wp.zeros(shape, dtype=dtype, device=device)
        setattr(instance, name, array)
    return instance


def new_work(plan: Plan, sizes: Sizes, device: wp.Device) -> Work:
    worlds, slots = len(plan.worlds), len(plan.slots)
    shapes: dict[str, int | tuple[int, int]] = {
        **dict.fromkeys(
            ("poses", "motions", "inertias", "body_sum", "first_seed"), len(plan.links)
        ),
        **dict.fromkeys(("slot_sum", "axes", "speed", "predicted", "solved"), slots),
        **dict.fromkeys(("u", "u_position"), slots // BLOCK),
        **dict.fromkeys(("touches", "grips", "order"), sizes.contacts),
        **dict.fromkeys(("sources", "rows", "residuals"), (worlds, sizes.rows)),
        **dict.fromkeys(("tallies", "newest_touch"), worlds),
        "jacobian": (worlds, sizes.terms),
    }
    if sizes.eliminates:
        shapes["response"] = (worlds, sizes.terms)
        shapes["basis"] = (worlds, sizes.joint_terms)
        shapes["pivots"] = (worlds, sizes.joint_rows)
    if sizes.has_momentum:
        shapes["momentum"] = (worlds, sizes.rows)
    if sizes.sleeps:
        shapes["islands"] = len(plan.trees)
    work = _zeros(Work, device, shapes)
    if not sizes.eliminates:
        work.response = work.jacobian
    work.newest_touch.fill_(-1)
    work.counts = wp.array([-1, sizes.contacts, 0], dtype=int, device=device)
    work.capacity = wp.vec2i(*sizes.capacity)
    work.lanes = lanes_of(device)
    return work


def new_carry(plan: Plan, device: wp.Device) -> Carry:
    """A carry with no room yet for anchors and pushes; `grow_carry` makes it."""
    worlds = len(plan.worlds)
    shapes: dict[str, int | tuple[int, int]] = {
        **dict.fromkeys(("poses", "reactions", "first_anchor", "pushed"), len(plan.links)),
        **dict.fromkeys(("pushes_generation", "pushes_h", "contact_mark", "warned"), 1),
        "factors": len(plan.slots),
        "clocks": len(plan.trees),
        "anchors": (worlds, 0),
        "pushes": 0,
        "overflow": worlds + 1,
        "marks": worlds,
    }
    carry = _zeros(Carry, device, shapes)
    carry.first_anchor.fill_(-1)
    return carry


def grow_carry(carry: Carry, sizes: Sizes) -> None:
    """Make room for what these sizes can leave behind. Nothing shrinks, so nothing is lost."""
    for name, length in (("anchors", sizes.rows // _ROWS_PER_ANCHOR), ("pushes", sizes.contacts)):
        old = getattr(carry, name)
        if length > old.shape[-1]:
            setattr(carry, name, grown(old, old.dtype, (*old.shape[:-1], length), old.device))


def grown(old: wp.array | None, struct: Any, shape: tuple[int, ...], device: wp.Device) -> wp.array:
    """An array that is longer than `old` in its last dimension, and begins as that does."""
    values = new_records(struct, math.prod(shape)).reshape(shape)
    if old is not None and old.size:
        values[..., : old.shape[-1]] = old.numpy()
    return wp.array(values, dtype=struct, device=device)
