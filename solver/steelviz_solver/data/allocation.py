"""Allocates `Work` and `Carry`, and refuses sizes that cannot be held."""

import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from steelviz_solver.data.batch import ENOUGH_ROWS, MOST_WORLDS, Batches
from steelviz_solver.data.carry import Anchor, Carry
from steelviz_solver.data.joints import Indices
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.records import field_types, read_records
from steelviz_solver.data.sizes import Sizes
from steelviz_solver.data.work import ContactPart, TraceEntry, Work
from steelviz_solver.lanes import RESIDENT_WARPS, WARP
from steelviz_solver.threads.pool import parts_for

_ROWS_PER_ANCHOR = 3
_MOST_ROWS_PER_CONTACT = max(ContactPart) + 1
_GPU_FILLS = 2  # in a launch, so that a slow world seldom leaves the other multiprocessors idle
_MOST_INDEX = 2**31 - 1  # Warp holds an array's lengths, and its strides in bytes, in 32 bits
_GIB = 2**30

Shapes = Mapping[str, tuple[int, ...]]


def lanes_of(device: wp.Device) -> int:
    """Return how many threads run in step with one another. On a CPU none do."""
    return WARP if device.is_cuda else 1


def gpu_batches(worlds: int, device: wp.Device) -> int:
    """Return for how many worlds a GPU has the sweep's scratch. Any more take turns with it."""
    if not device.is_cuda:
        return worlds
    return min(worlds, _GPU_FILLS * RESIDENT_WARPS * int(device.sm_count))


def _work_shapes(plan: Plan, sizes: Sizes) -> Shapes:
    worlds, bodies, slots = len(plan.worlds), len(plan.links), len(plan.slots)
    listed = sizes.joint_rows + sizes.clamps
    rows = min(worlds * sizes.rows, worlds * listed + _MOST_ROWS_PER_CONTACT * sizes.contacts)
    return {
        **dict.fromkeys(("poses", "motions", "inertias", "body_sum", "first_seed"), (bodies,)),
        **dict.fromkeys(("slot_sum", "axes", "speed", "predicted", "solved"), (slots,)),
        **dict.fromkeys(("u", "u_position", "correction"), (slots,)),
        **dict.fromkeys(("first_plane", "touched_shape"), (slots,)),
        **dict.fromkeys(
            ("places", "contacts", "memberships", "planes", "order"), (sizes.contacts,)
        ),
        **dict.fromkeys(("sources", "joint_rows"), (worlds, listed)),
        "anchor_impulses": (sizes.contacts * sizes.warm_starts,),
        "last_impulses": (sizes.contacts * (sizes.warm_starts or sizes.sleeps),),
        "added_inertias": (bodies * sizes.has_fluid,),
        "midpoints": (bodies * sizes.can_spin,),
        "centre_paths": (len(plan.trees) * sizes.can_spin,),
        "foreign_loads": (bodies * (worlds > 1), 6),
        "more_ends": (worlds, sizes.more_ends),
        "row_counts": (worlds,),
        "newest_contact": (worlds + 1,),
        "outcomes": (rows,),
        "is_touched": (len(plan.trees),),
        "islands": (len(plan.trees) * sizes.sleeps,),
    }


def _batch_shapes(plan: Plan, sizes: Sizes, device: wp.Device) -> Shapes:
    """Size the batches: a GPU has one for each warp, and a CPU one for each part of the worlds."""
    threads, slices, more_rows = gpu_batches(len(plan.worlds), device), 1, 0
    if lanes_of(device) == 1 and threads > 1:
        threads, slices, more_rows = parts_for(threads, len(plan.slots)), MOST_WORLDS, ENOUGH_ROWS
    rows, terms = sizes.rows + more_rows, sizes.terms + more_rows * sizes.row_terms
    joint_rows = (sizes.joint_rows + more_rows) * sizes.eliminates
    lengths = {
        **dict.fromkeys(("u", "levels"), slices * sizes.blocks),
        **dict.fromkeys(("rows", "bias_terms", "visits", "widths"), rows),
        "terms": 16,  # one counter, on a cache line that no other thread writes
        "slices": slices,
        "maps": sizes.maps,
        "jacobian": terms,
        "response": terms * sizes.eliminates,
        "basis": joint_rows * sizes.row_terms,
        "pivots": joint_rows,
        "momentum": rows * sizes.has_momentum,
    }
    return {name: (threads, length) for name, length in lengths.items()}


def _growing_shapes(plan: Plan, sizes: Sizes) -> Shapes:
    anchors = (sizes.rows - sizes.joint_rows - sizes.clamps) // _ROWS_PER_ANCHOR
    return {"anchors": (len(plan.worlds), anchors), "impulses": (sizes.contacts,)}


def check_room(plan: Plan, sizes: Sizes, traced_sweeps: int, device: wp.Device) -> None:
    """Raise ValueError if the buffers of these sizes could not be indexed or held."""
    trace = (len(plan.worlds), sizes.rows, traced_sweeps)
    arrays: list[tuple[Any, tuple[int, ...]]] = [(TraceEntry, trace)]
    for struct, shapes in (
        (Work, _work_shapes(plan, sizes)),
        (Batches, _batch_shapes(plan, sizes, device)),
        (Carry, _growing_shapes(plan, sizes)),
    ):
        arrays += [(field_types(struct)[name].dtype, shape) for name, shape in shapes.items()]
    items = [(wp.types.type_size_in_bytes(dtype), shape) for dtype, shape in arrays]
    needed, memory = sum(size * math.prod(shape) for size, shape in items), _memory(device)
    widest = max(max(shape[0], size * math.prod(shape[1:])) for size, shape in items)
    if needed > memory:
        reason = f"need {needed / _GIB:,.1f} GiB, and {device} has {memory / _GIB:,.1f}"
    elif widest > _MOST_INDEX:
        reason = "need a larger array than Warp can index"
    else:
        return
    traced = f" over {traced_sweeps:,} traced iterations" if traced_sweeps else ""
    worlds = f" in each of {len(plan.worlds):,} worlds" if len(plan.worlds) > 1 else ""
    raise ValueError(
        f"articulation_constraint_max={sizes.capacity[0]} and "
        f"free_body_constraint_max={sizes.capacity[1]}{worlds}{traced}, "
        f"with rigid_contact_max={sizes.contacts}, {reason}"
    )


def _memory(device: wp.Device) -> float:
    if device.is_cuda:
        return device.total_memory
    if hasattr(os, "sysconf"):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return math.inf  # Windows refuses an allocation that it cannot back


def _zeros(shape: tuple[int, ...], dtype: Any, device: wp.Device) -> wp.array:
    """Do as `wp.zeros`. On a CPU, only the pages that are written later take up memory."""
    if device.is_cuda or not math.prod(shape):
        return wp.zeros(shape, dtype=dtype, device=device)
    memory = np.zeros((*shape, wp.types.type_size_in_bytes(dtype)), np.uint8)
    address = memory.ctypes.data
    return wp.array(ptr=address, dtype=dtype, shape=shape, device=device, deleter=lambda *_: memory)


def _side_by_side(dtype: Any, shape: tuple[int, ...], device: wp.Device) -> wp.array:
    """Allocate a (worlds, n) array in which neighbouring worlds lie together."""
    worlds, length = shape
    if not length:  # transposed, its rows would not be null, which is how a kernel tells
        return wp.zeros(shape, dtype=dtype, device=device)
    # An odd stride, or with 1,024 worlds all of a world's entries would share one set of a cache.
    return _zeros((length, worlds | 1), dtype, device)[:, :worlds].transpose()


def _filled(struct: Any, shapes: Shapes, device: wp.Device, is_scratch: bool) -> Any:
    """Allocate a struct's arrays. Scratch is not cleared, so unused room is never paged in."""
    instance = struct()
    for name, shape in shapes.items():
        dtype = field_types(struct)[name].dtype
        if not is_scratch:
            array = wp.zeros(shape, dtype=dtype, device=device)
        else:
            array = wp.empty(shape, dtype=dtype, device=device)
        setattr(instance, name, array)
    return instance


def _within(lender: wp.array, array: wp.array, offset: int = 0) -> wp.array:
    """Return an array like this one in the lender's memory, or this one if that is too small."""
    if not 0 < array.capacity <= lender.capacity - offset:
        return array
    address = lender.ptr + offset
    return wp.array(ptr=address, dtype=array.dtype, shape=array.shape, device=array.device)


def new_work(plan: Plan, sizes: Sizes, device: wp.Device) -> Work:
    """Allocate the scratch of a step."""
    work = _filled(Work, _work_shapes(plan, sizes), device, is_scratch=True)
    batches = _filled(Batches, _batch_shapes(plan, sizes, device), device, is_scratch=True)
    work.order = _within(work.outcomes, work.order)  # done with before any world has outcomes
    # A world's seams are mended before its patches are formed, and both go by the contact's index.
    assert work.planes.strides == work.memberships.strides
    work.planes = _within(work.memberships, work.planes)
    if lanes_of(device) > 1:  # the maps serve one kernel, and these the next
        batches.visits = _within(batches.maps, batches.visits)
        batches.widths = _within(batches.maps, batches.widths, batches.visits.capacity)
    if not sizes.eliminates:
        batches.response = batches.jacobian
    work.batches = batches
    work.row_counts.zero_()
    work.newest_contact.fill_(-1)
    work.counts = wp.array([-1, sizes.contacts, 0, 0], dtype=int, device=device)
    work.capacity = wp.vec2i(*sizes.capacity)
    work.lanes = lanes_of(device)
    work.tree_order = wp.array(_tree_order(plan, work.lanes), dtype=int, device=device)
    return work


def _tree_order(plan: Plan, lanes: int) -> Indices:
    """Order the trees so that threads that run side by side take trees of one size."""
    trees = read_records(plan.trees)
    if lanes == 1:
        return np.arange(len(trees))
    return np.lexsort([np.diff(trees[name])[:, 0] for name in ("links", "slots")])


def new_carry(plan: Plan, sizes: Sizes, device: wp.Device) -> Carry:
    """Allocate a carry with no room yet for anchors and impulses; `grow_carry` makes it."""
    worlds = len(plan.worlds)
    shapes: Shapes = {
        **dict.fromkeys(("poses", "reactions", "first_anchor", "has_impulses"), (len(plan.links),)),
        **dict.fromkeys(("impulses_generation", "impulses_h", "most_contacts", "warned"), (1,)),
        "factors": (len(plan.slots),),
        "counters": (len(plan.trees),),
        "anchors": (worlds, 0),
        "impulses": (0,),
        "actuators": (sizes.actuators,),
        "overflow": (worlds + 1,),
        "watermarks": (worlds,),
    }
    carry = _filled(Carry, shapes, device, is_scratch=False)
    carry.first_anchor.fill_(-1)
    return carry


def grow_carry(plan: Plan, carry: Carry, sizes: Sizes) -> None:
    """Make room for what these sizes can leave behind. Nothing shrinks, so nothing is lost."""
    for name, shape in _growing_shapes(plan, sizes).items():
        old = getattr(carry, name)
        if shape[-1] > old.shape[-1]:
            setattr(carry, name, grown(old, old.dtype, shape, old.device))


def grown(old: wp.array | None, struct: Any, shape: tuple[int, ...], device: wp.Device) -> wp.array:
    """Return a copy of `old` that is longer in its last dimension."""
    if struct is Anchor:  # a world uses few of its room, so this way a CPU reads them in one stream
        array = _side_by_side(struct, shape, device)
    else:
        array = _zeros(shape, struct, device)
    if old is not None and old.size:
        wp.copy(array[tuple(map(slice, old.shape))], old)
    return array
