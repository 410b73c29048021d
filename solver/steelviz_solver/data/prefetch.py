"""Asks a CPU for the next world's data while it works on this one's. No result depends on this.

A thousand robots do not fit in a core's cache, and a stage reads more arrays side by side than the
CPU follows by itself. A GPU hides such waits behind its other threads, and there these do nothing.
"""

from typing import Any

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.work import Work


@wp.func_native("""
#ifndef __CUDA_ARCH__
    const char* start = (const char*)(values.data + span[0]);
    const long long bytes = (span[1] - span[0]) * (long long)sizeof(*values.data);
    for (int offset = 0; offset < bytes && offset < 8192; offset += 64)
        __builtin_prefetch(start + offset);
#endif
""")
def prefetch(values: wp.array[Any], span: wp.vec2i) -> None:
    """Ask for a range of an array, or for the first 8 KiB of it. It may lie outside the array."""


@wp.func_native("""
#ifndef __CUDA_ARCH__
    __builtin_prefetch(values.data + index);
#endif
""")
def prefetch_one(values: wp.array[Any], index: int) -> None:
    """Ask for one small entry of an array."""


@inlined
def prefetch_contacts(work: Work, world: int) -> None:
    """Ask for a world's contacts, if there is such a world."""
    if world < len(work.row_counts):
        prefetch(work.contacts, work.row_counts[world].contacts)
        prefetch(work.memberships, work.row_counts[world].contacts)


@inlined
def prefetch_joint_rows(work: Work, world: int) -> None:
    """Ask for the joint rows that a world had when it was last listed."""
    if world < len(work.row_counts) and work.row_counts[world].clamps[1] > 0:
        prefetch(work.joint_rows[world], wp.vec2i(0, work.row_counts[world].clamps[1]))


@inlined
def prefetch_outcomes(work: Work, world: int, of_contacts: bool) -> None:
    """Ask for the outcomes of a world's rows, or only of its contacts' rows."""
    if world < len(work.row_counts):
        counts = work.row_counts[world]
        rows = wp.vec2i(wp.where(of_contacts, counts.clamps[1], 0), counts.rows)
        prefetch(work.outcomes, rows + wp.vec2i(counts.first_outcome))
