"""One kernel for the stages that go from a world's contacts to its list of rows.

A step runs those of these stages that follow one another in one launch, so that a world's contacts
are still in the cache for the next. The profile and the tests run each alone.
"""

from enum import IntEnum

import warp as wp

from steelviz_solver.contacts.patches import form_patches
from steelviz_solver.contacts.seams import mend_seams
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan, chunk_of
from steelviz_solver.data.prefetch import prefetch_contacts, prefetch_joint_rows
from steelviz_solver.data.work import Work
from steelviz_solver.rows.build import list_rows
from steelviz_solver.rows.row import begin_rows


class WorldStage(IntEnum):
    """The bits of a mask."""

    SEAMS = 1
    PATCHES = 2
    ROWS = 4
    MORE_ROWS = 8  # in place of ROWS, where another kernel has begun the list
    NO_ROWS = 16  # begins the list, for other kernels to add to


@wp.kernel
def run_stages(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, stages: int, chunks: int
) -> None:
    """Run the chosen stages on a chunk. A CPU copies the arguments for each `wp.tid()`."""
    worlds = chunk_of(plan, wp.tid(), chunks)
    for world in range(worlds[0], worlds[1]):
        prefetch_contacts(work, world + 1)
        if (stages & WorldStage.SEAMS) != 0:
            mend_seams(plan, inputs, work, world)
        if (stages & WorldStage.PATCHES) != 0:
            prefetch_joint_rows(work, world + 1)
            form_patches(plan, inputs, carry, work, world)
        if (stages & (WorldStage.ROWS | WorldStage.NO_ROWS)) != 0:
            begin_rows(work, world)
        if (stages & (WorldStage.ROWS | WorldStage.MORE_ROWS)) != 0:
            list_rows(plan, inputs, carry, work, world)
