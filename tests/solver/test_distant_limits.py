"""Limits that the sweep leaves out, and long trees whose rows are found by a walk."""

import numpy as np
import pytest
import warp as wp

from rigs import G, H, Rig, add_bob, at, new_builder
from steelviz_solver import RowKind
from steelviz_solver.solve.distant import FIRST_MARGIN

pytestmark = pytest.mark.filterwarnings("ignore::newton.NewtonWarning")


def rail(*speeds_and_rooms):
    """In each world, a mass of 1 kg rides on another, which is about to hit the end of its rail."""
    builder = new_builder(gravity=0.0)
    for speed, room in speeds_and_rooms:
        world = new_builder(gravity=0.0)
        joints = [
            world.add_joint_prismatic(
                parent, add_bob(world), axis=(1, 0, 0), limit_lower=-1e4, limit_upper=upper
            )
            for parent, upper in ((-1, 0.0), (0, room))
        ]
        world.add_articulation(joints)
        world.joint_qd[0] = speed
        builder.add_world(world)
    return builder


@pytest.mark.parametrize("velocity_iterations", [0, 4])
@pytest.mark.parametrize("margins", [1.5, 10.0, 200.0])
def test_a_distant_limit_holds_when_an_impact_throws_its_joint_at_it(margins, velocity_iterations):
    allowed = margins * FIRST_MARGIN
    options = {"iterations": 60, "velocity_iterations": velocity_iterations, "cfm": 0.0}
    rig = Rig(rail((3.0 * allowed, allowed * H)), enable_joint_limits=True, **options).run(1)
    assert rig.qd == pytest.approx([0.0, allowed], abs=1e-4 * allowed)
    impulses = allowed * np.array([0.0, 5.0, 0.0, 2.0])
    assert rig.rows(RowKind.LIMIT, "impulse") == pytest.approx(impulses, rel=1e-4)


@pytest.mark.parametrize("armature", [0.01, 1.0, 100.0])
def test_a_distant_limit_holds_whatever_the_armature(armature):
    allowed = 1.5 * FIRST_MARGIN
    builder = rail((1.1 * allowed * (1.0 + armature), allowed * H))  # it would leave at 1.1 times
    builder.joint_armature[1] = armature
    rig = Rig(builder, enable_joint_limits=True, iterations=60, cfm=0.0).run(1)
    assert rig.qd == pytest.approx([0.0, allowed], abs=1e-3 * allowed)


def test_solving_one_world_again_changes_no_bit_of_any_world():
    worlds = [(1.0, 1.0), (500.0, 1.0), (30.0, 1.0), (5000.0, 9.0), (2.0, 0.001)] * 3
    together = Rig(rail(*worlds), enable_joint_limits=True).run(2).qd.reshape(3, -1, 2)
    alone = [Rig(rail(world), enable_joint_limits=True).run(2).qd for world in worlds[:5]]
    assert (together == alone).all()


def test_a_distant_limit_is_listed_and_explained():
    rig = Rig(rail((1.0, 1.0)), enable_joint_limits=True)
    rig.solver.tracing = True
    rows = rig.run(1).solver.report().rows
    assert rows.error == pytest.approx([1e4, 0.0, 1e4, 1.0])
    assert not rows.impulses[3].any() and not rows.residuals[3].any()
    detail = rig.solver.explain(3)
    assert (detail.bias, detail.effective_mass) == pytest.approx((1.0 / H, 0.5), rel=1e-4)
    assert (detail.lower, detail.upper) == (0.0, np.inf)


@pytest.mark.parametrize("forget", ["reset", "reset of one world", "restore"])
def test_a_distant_limit_is_explained_by_its_own_step_until_the_next(forget):
    rig = Rig(rail((1.0, 1.0), (1.0, 1.0)), enable_joint_limits=True)
    fresh = rig.solver.checkpoint()
    rig.run(1)
    if forget == "restore":
        rig.solver.restore(fresh)
    else:
        mask = wp.array([False, True, False], dtype=bool) if "one" in forget else None
        rig.solver.reset(rig.state, mask)
    masses = [rig.solver.explain(row).effective_mass for row in (0, 3, 4, 7, 7)]
    assert masses == pytest.approx([1.0, 0.5, 1.0, 0.5, 0.5], rel=1e-4)


def rope(links):
    """A zigzag of hinges about changing axes, with one near limit, tied to the world at its end."""
    builder, joints, rng = new_builder(), [], np.random.default_rng(0)
    for index in range(links):
        body = builder.add_link(mass=1.0, inertia=wp.mat33(0.01 * np.eye(3)))
        joints.append(
            builder.add_joint_revolute(
                index - 1,
                body,
                axis=wp.normalize(wp.vec3(rng.normal(size=3))),
                parent_xform=at(0.1, 0.05 * (-1) ** index),
                limit_lower=-3.0,
                limit_upper=0.0 if index == links // 2 else 3.0,
            )
        )
    builder.add_articulation(joints)
    builder.add_joint_ball(-1, links - 1, parent_xform=at(0.1 * links))
    builder.joint_qd[:links] = rng.normal(0.0, 0.02, links).tolist()
    return builder.finalize()


@pytest.mark.parametrize("interval", [1, 5])
def test_a_long_rope_needs_no_maps_and_moves_as_it_does_with_them(interval):
    model = rope(120)
    options = {"enable_joint_limits": True, "update_mass_matrix_interval": interval}
    walked, mapped = Rig(model, **options), Rig(model, **options)
    worlds = mapped.solver._host_plan.worlds.copy()
    worlds["maps"] = 0  # they then seem to cost nothing
    mapped.solver._plan.worlds.assign(worlds)
    maps = [rig.solver._buffers.work.batches.maps for rig in (walked, mapped)]
    for array in maps:
        array.zero_()
    for _ in range(4):  # from the same bits, since the last one of a pose changes the loop's error
        mapped.state.assign(walked.state)
        one, other = (rig.run(1).solver.report().rows for rig in (walked, mapped))
        assert walked.qd == pytest.approx(mapped.qd, abs=1e-4)
        assert one.impulse == pytest.approx(other.impulse, abs=1e-4)
    assert np.abs(one.impulse[one.kind == RowKind.CLOSURE]).max() > G * H
    assert [array.numpy()["speed"].any() for array in maps] == [False, True]
