"""The cone, twist and angle limits of ball joints, against geometry and statics."""

import math

import numpy as np
import pytest
import warp as wp
from scipy.spatial.transform import Rotation

from rigs import G, H, Rig, add_bob, new_builder
from steelviz_solver import RowKind, newton_differences

AXES = np.eye(3)


def rod(axis, gravity=(0.0, 0.0, 0.0), turn=(0.0, 0.0, 0.0), **limits):
    """A mass of 1 kg, half a metre along an axis from a damped ball joint."""
    builder = new_builder()
    builder.gravity = tuple(map(float, gravity))
    attributes = {f"steel:cone_{name}": value for name, value in {"axis": axis, **limits}.items()}
    joint = builder.add_joint_ball(
        -1,
        add_bob(builder, inertia=0.05),
        child_xform=wp.transform(wp.vec3(*(-0.5 * AXES[axis])), wp.quat_identity()),
        damping=1.0,
        label="hip",
        custom_attributes=attributes,
    )
    builder.add_articulation([joint])
    builder.joint_q[:] = Rotation.from_rotvec(turn).as_quat().tolist()
    return Rig(builder, enable_joint_limits=True)


def swing_and_twist(q, axis):
    pointing = np.roll(Rotation.from_quat(q).apply(AXES[axis]), -axis)
    across = np.linalg.norm(pointing[1:])
    swing = math.atan2(across, pointing[0]) * pointing[1:] / max(across, 1e-12)
    return swing, 2.0 * math.atan(q[axis] / q[3])


@pytest.mark.parametrize(("axis", "towards"), [(0, 0), (0, 1), (1, 0), (2, 1)])
def test_a_rod_rests_on_its_cone_which_bears_its_weight(axis, towards):
    rig = rod(axis, G * AXES[(axis + 1 + towards) % 3], swing=(0.5, 0.45)).run(300)
    angle = (0.5, 0.45)[towards]
    assert swing_and_twist(rig.q, axis)[0] == pytest.approx(angle * np.eye(2)[towards], abs=1e-4)
    torque = G * 0.5 * math.cos(angle)
    assert rig.rows(RowKind.CONE_LIMIT, "impulse") == pytest.approx([torque * H], rel=1e-3)


def test_a_rod_rests_at_the_lowest_point_of_an_elliptic_cone():
    down = np.array([0.0, 0.6, 0.8])
    rig = rod(0, G * down, swing=(0.9, 0.3)).run(700)
    around = np.linspace(0.0, 0.5 * np.pi, 20001)
    rim = np.column_stack([0.9 * np.cos(around), 0.3 * np.sin(around)])
    lowest = rim[np.argmax(np.sinc(np.hypot(*rim.T) / np.pi) * (rim @ down[1:]))]
    assert swing_and_twist(rig.q, 0)[0] == pytest.approx(lowest, abs=1e-3)


def test_a_cone_with_no_width_is_a_hinge():
    rig = rod(0, (0.0, 6.0, 6.0), swing=(0.0, 0.4)).run(300)
    assert swing_and_twist(rig.q, 0)[0] == pytest.approx([0.0, 0.4], abs=1e-4)


@pytest.mark.parametrize("sign", [-1.0, 1.0])
def test_a_swung_rod_twists_up_to_its_bound(sign):
    rig = rod(1, turn=(0.7, 0.0, 0.0), twist=(-0.2, 0.6))
    rig.write(joint_qd=sign * 30.0 * Rotation.from_quat(rig.q).apply(AXES[1]))
    twists = [sign * swing_and_twist(rig.run(1).q, 1)[1] for _ in range(30)]
    assert max(twists) == pytest.approx(0.6 if sign > 0.0 else 0.2, abs=2e-3)


def test_the_whole_angle_is_bounded_and_newton_is_said_to_lack_that():
    rig = rod(0, (0.0, 5.0, -7.0), angle=0.4).run(300)
    assert Rotation.from_quat(rig.q).magnitude() == pytest.approx(0.4, abs=1e-4)
    (sentence,) = newton_differences(rig.model, {})
    assert "limits of ball joints" in sentence
    assert "'hip'" in sentence
