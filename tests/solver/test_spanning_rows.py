"""A row with many ends, as a tendon has. The test lists one by hand, between two stages."""

import numpy as np
import pytest
import warp as wp

from rigs import H, Rig, add_bob, add_box, add_parallelogram, add_slider, at, new_builder
from staging import Stages
from steelviz_solver import RowKind
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.sizes import Room
from steelviz_solver.data.work import EndType, RowSource, Work
from steelviz_solver.rows import limits
from steelviz_solver.rows.row import add_bound, add_end, dof_source, with_ends

pytestmark = pytest.mark.filterwarnings("ignore::newton.NewtonWarning")


@wp.kernel(enable_backward=False)
def list_a_tendon(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, slots: wp.vec3i, pulled: int
) -> None:
    """Keeps q₀ + 2·q₁ - 3·q₂, plus the y of a body's centre, from falling."""
    source = dof_source(plan, work, RowKind.LIMIT, slots[0], 1.0, 0.0)
    add_end(work, 0, source, dof_source(plan, work, RowKind.LIMIT, slots[1], 2.0, 0.0))
    add_end(work, 0, source, dof_source(plan, work, RowKind.LIMIT, slots[2], -3.0, 0.0))
    centre = work.motions[pulled].centre
    pull = with_ends(RowSource(), EndType.FORCE, pulled, -1, centre, centre, wp.vec3(0.0, 1.0, 0.0))
    add_end(work, 0, source, pull)
    add_bound(inputs, carry, work, 0, source, 0.0, 0)
    work.row_counts[0].clamps = wp.vec2i(work.row_counts[0].rows)


@pytest.fixture(autouse=True)
def room_for_a_tendon(monkeypatch):
    monkeypatch.setattr(limits, "most_rows", lambda *_: Room(np.array([1]), more_ends=3, trees=4))


@pytest.mark.parametrize("eliminates", [False, True])
def test_a_row_on_four_trees_stops_them_as_the_dense_solution_does(eliminates):
    builder = new_builder(gravity=0.0)
    add_slider(builder)
    rail = {"axis": (1, 0, 0)}
    links = [add_bob(builder) for _ in range(10)]  # two blocks
    parents = [-1, *links[:-1]]
    pairs = zip(parents, links, strict=True)
    builder.add_articulation([builder.add_joint_prismatic(*pair, **rail) for pair in pairs])
    add_slider(builder)  # between them, and not on the tendon
    box = add_box(builder, at(5.0))
    first = builder.joint_dof_count
    add_parallelogram(builder)
    builder.joint_qd[0] = -1.0
    dofs = [0, 10, first]

    options = {"iterations": 300, "enable_bilateral_preelimination": eliminates}
    rig = Rig(builder, **options)
    stages = Stages(rig).up_to("sweep")
    step = stages.step
    slots = [step.plan.slots.numpy()["dof"].tolist().index(dof) for dof in dofs]
    wp.launch(list_a_tendon, 1, [step.plan, step.inputs, step.carry, step.work, slots, box])
    stages.run("integration")

    jacobian = np.zeros(builder.joint_dof_count)
    jacobian[[*dofs, first - 5]] = 1.0, 2.0, -3.0, 1.0
    detail = rig.solver.explain(5)
    assert detail.jacobian == pytest.approx(jacobian[detail.dofs])
    assert len(detail.dofs) == 4

    # The same model with no tendon, under the joint forces that its impulse stands for.
    impulse = rig.solver.report().rows.impulse[5]
    pushed = Rig(rig.model, **options)
    pushed.write(joint_f=jacobian * impulse / H)
    speeds = rig.next.joint_qd.numpy()
    assert impulse > 0.01
    assert jacobian @ speeds == pytest.approx(0.0, abs=1e-4)
    assert speeds == pytest.approx(pushed.run(1).qd, abs=1e-4)
    assert step.carry.reactions.numpy()[box] == pytest.approx(np.zeros(6), abs=1e-3)
