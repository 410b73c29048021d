"""Newton's collision pipeline, with its heavy launches shared among a CPU's threads.

Newton's kernels are used as they are, but for the one that `broad_phase` replaces. Each thread runs
one on a part of its input, with lists of its own to append to. So the contacts are those of
Newton's pipeline, in the same order. Where a buffer becomes full, the whole launch is run on one
thread, and so loses the same contacts too.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import newton
import numpy as np
import warp as wp
from newton._src.sim.collide import ContactWriterData

from steelviz_solver.threads.broad_phase import find_candidates
from steelviz_solver.threads.lists import PartedList, dealing, joining
from steelviz_solver.threads.pool import (
    is_captured_for_saving,
    on_host,
    parts_for,
    ranges,
    side_by_side,
)

Arguments = dict[str, Any]  # of a kernel, by name and in order

_LEAST_PAIRS = 256  # of shapes; for fewer, a broad phase of our own is not worth compiling
_LEAST_SHARED_PAIRS = 1024  # fewer take no longer than the further launches would
_SPARE_ROOM = 2  # times its share of the contact buffer, for each part
_LEAST_ROOM = 256  # contacts


class CollisionPipeline(newton.CollisionPipeline):  # type: ignore[misc]
    """Newton's pipeline. In a graph that is captured on the CPU, many worlds use every core.

    Contacts with triangle meshes and height fields, and contact matching, stay on one thread.
    """

    def collide(self, *arguments: Any, **keywords: Any) -> None:
        model, device = self.model, self.model.device
        is_replayed = device.is_cpu and device.is_capturing and not is_captured_for_saving()
        if is_replayed and self.shape_pairs_max >= _LEAST_PAIRS:
            parts = parts_for(model.world_count, model.joint_dof_count)
            with _sharing_launches(parts if self.shape_pairs_max >= _LEAST_SHARED_PAIRS else 1):
                super().collide(*arguments, **keywords)
        else:
            super().collide(*arguments, **keywords)


@contextmanager
def _sharing_launches(parts: int) -> Iterator[None]:
    """Have this thread's `wp.launch` share those kernels that are in `_STAGES`."""
    launch, thread = wp.launch, threading.current_thread()
    stages = {name: stage for name, stage in _STAGES.items() if parts > 1 or stage is _broad_phase}

    def launch_shared(
        kernel: Any, dim: Any, inputs: Any = (), outputs: Any = (), **rest: Any
    ) -> Any:
        stage = stages.get(kernel.func.__name__)
        if stage and dim and not rest.get("record_cmd") and threading.current_thread() is thread:
            names = (argument.label for argument in kernel.adj.args)
            given = dict(zip(names, (*inputs, *outputs), strict=True))
            if launches := stage(kernel, dim, given, parts):
                for each in launches:
                    each.launch()
                return None
        return launch(kernel, dim, inputs, outputs, **rest)

    wp.launch = launch_shared
    try:
        yield
    finally:
        wp.launch = launch


def _bounding_boxes(kernel: wp.Kernel, dim: int, given: Arguments, parts: int) -> list[wp.Launch]:
    shapes = given["shape_subset"]
    if shapes is None:
        shapes = on_host(np.arange(dim, dtype=np.int32))
    tasks = []
    for own in ranges(dim, parts):
        changes = {"shape_subset": shapes[own.start : own.stop]}
        if own.start:  # the first thread of a launch also resets the counters
            changes |= {
                "num_contact_counters": 0,
                "contact_generation": _counter(),
                "broad_phase_pair_count": _counter(),
                "recovery": given["recovery"]._cls(),
                "narrow_phase_counters": None,
            }
        tasks.append(_recorded(kernel, len(own), given, changes))
    return [_together(tasks)]


def _broad_phase(kernel: wp.Kernel, dim: int, given: Arguments, parts: int) -> list[wp.Launch]:
    """Take our own kernel in place of Newton's, unless the boxes are to be swept or widened."""
    changes_boxes = _has(given["shape_gap"]) or _has(given["shape_displacement"])
    is_strided = not all(getattr(each, "is_contiguous", True) for each in given.values())
    if given["max_candidate_pair"] < dim or changes_boxes or is_strided:
        return []
    given = {argument.label: given[argument.label] for argument in find_candidates.adj.args}
    if parts == 1:
        return [_recorded(find_candidates, 1, given, {})]
    shares, columns = ranges(dim, parts), {"candidate_pair": given["candidate_pair"]}
    room = len(shares[0]) + 1  # so that it is never full, and nor is the whole
    found = PartedList(given["candidate_pair_count"], columns, dim + 1, len(shares), room)
    tasks = []
    for part, own in enumerate(shares):
        changes = found.columns(part) | {
            "nxn_shape_pair": given["nxn_shape_pair"][own.start : own.stop],
            "candidate_pair_count": found.count(part),
        }
        tasks.append(_recorded(find_candidates, 1, given, changes))
    return [_together(tasks), *joining([found])]


def _primitives(kernel: wp.Kernel, dim: int, given: Arguments, parts: int) -> list[wp.Launch]:
    """This kernel also lists the pairs that it leaves to others. Only convex ones are joined."""
    others = ("mesh", "mesh_plane", "mesh_mesh", "sdf_sdf")
    if any(given[f"shape_pairs_{name}"] is not None for name in others):
        return []
    return _narrow_phase(kernel, dim, given, parts, stride=dim, left="gjk_candidate_pairs")


def _convex_pairs(kernel: wp.Kernel, dim: int, given: Arguments, parts: int) -> list[wp.Launch]:
    return _narrow_phase(kernel, dim, given, parts, stride=1, left=None)


def _narrow_phase(
    kernel: wp.Kernel, dim: int, given: Arguments, parts: int, stride: int, left: str | None
) -> list[wp.Launch]:
    """Share a kernel that turns pairs into contacts, and may add others to the list `left`."""
    writer, pairs, count = (
        given["writer_data"],
        given["candidate_pair"],
        given["candidate_pair_count"],
    )
    if writer._cls is not ContactWriterData or not (writer.contact_max and len(pairs)):
        return []
    most_pairs = len(pairs) // parts + 2
    dealt = PartedList(count, {"candidate_pair": pairs}, len(pairs), parts, most_pairs)

    fields = {name: getattr(writer, name) for name in ContactWriterData.vars}
    columns = {name: array for name, array in fields.items() if name[:4] == "out_" and _has(array)}
    room = min(_SPARE_ROOM * writer.contact_max // parts + _LEAST_ROOM, writer.contact_max)
    contacts = PartedList(writer.contact_count, columns, writer.contact_max, parts, room)
    lists = [contacts]
    if left and _has(given[left]):
        total, capacity = given[f"{left}_count"], len(given[left]) + 1
        lists.append(PartedList(total, {left: given[left]}, capacity, parts, most_pairs))

    tasks = []
    for part in range(parts):
        own_writer = ContactWriterData()
        own = contacts.columns(part) | {"contact_count": contacts.count(part), "contact_max": room}
        for name, value in (fields | own).items():
            setattr(own_writer, name, value)
        changes = dealt.columns(part) | {
            "candidate_pair_count": dealt.count(part),
            "writer_data": own_writer,
            "total_num_threads": 1,
        }
        for each in lists[1:]:
            changes |= each.columns(part) | {f"{left}_count": each.count(part)}
        tasks.append(_recorded(kernel, 1, given, changes))
    undone = _counter()
    return [
        dealing(pairs, count, stride, dealt),
        _together(tasks),
        *joining(lists, count, undone),
        _recorded(kernel, dim, given, {"candidate_pair_count": undone}),
    ]


_STAGES: dict[str, Callable[[wp.Kernel, int, Arguments, int], list[wp.Launch]]] = {
    "compute_shape_aabbs": _bounding_boxes,
    "_nxn_broadphase_precomputed_pairs": _broad_phase,
    "narrow_phase_primitive_kernel": _primitives,
    "narrow_phase_kernel_gjk_mpr": _convex_pairs,
}


def _recorded(
    kernel: wp.Kernel, dim: int, given: Arguments, changes: Mapping[str, Any]
) -> wp.Launch:
    values = list({**given, **changes}.values())
    return wp.launch(kernel, dim, values, device="cpu", block_dim=1, record_cmd=True)


def _together(launches: Sequence[wp.Launch]) -> wp.Launch:
    return side_by_side([(launch, None) for launch in launches])


def _counter() -> wp.array:
    return on_host(np.zeros(1, np.int32))


def _has(array: wp.array | None) -> bool:
    return array is not None and array.size > 0
