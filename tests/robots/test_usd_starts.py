"""A stage whose shapes overlap at the start is not thrown."""

import mujoco
import pytest

from robot_files import mjcf, named, place, played
from usd_files import ball, joint, prim, run_of


def ground(schema=""):
    return prim("Plane", "ground", f"PhysicsCollisionAPI {schema}")


def test_an_overlap_in_a_stage_for_mujoco_parts_as_in_mujoco(tmp_path):
    run = run_of(tmp_path, ground("MjcCollisionAPI"), ball("a", (0, 0, 0.05), 0.1), seconds=0.03)
    world = (
        '<geom type="plane" size="1 1 1"/><body pos="0 0 .05"><freejoint/><geom size=".1"/></body>'
    )
    model = mujoco.MjModel.from_xml_string(mjcf(world))
    mujoco.mj_step(model, data := mujoco.MjData(model), run.step_count)
    assert place(run, "a")[2] == pytest.approx(data.qpos[2], abs=2e-4)


def test_an_overlap_in_a_stage_for_physx_parts_at_its_default_speed(tmp_path):
    run = run_of(tmp_path, ground("PhysxCollisionAPI"), ball("a", (0, 0, 0.1), 0.5), seconds=0.02)
    assert run.frame().velocities[0, 2] == pytest.approx(3.0, abs=0.03)


def test_a_robot_that_is_drawn_about_its_trunk_stands_on_the_ground(tmp_path):
    parts = ball("trunk", (0, 0, 0), 0.1), ball("foot", (0, 0, -1), 0.1)
    leg = joint("Fixed", "leg", "trunk", "foot", ((0, 0, -1), (0, 0, 0)))
    run = run_of(tmp_path, ground(), *parts, leg)
    assert place(played(run, 0.05), "trunk") == pytest.approx([0, 0, 1.1], abs=1e-4)
    assert named(run, "changed", "raised by 1.1 m") == {"trunk"}
