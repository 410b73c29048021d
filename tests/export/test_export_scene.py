"""A sandbox as an MJCF, run by MuJoCo alone."""

import math

import mujoco
import pytest

from robot_files import G, mjcf, write
from steelviz.export.drafting import draft_of
from steelviz.export.source import ExportSource
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox


def test_a_sandbox_moves_in_mujoco_as_it_did(tmp_path):
    wheel = '<body name="wheel" gravcomp="0.5" pos="0 0 1"><joint name="axle"/>'
    wheel += '<geom size=".1" mass="1"/></body>'
    robot = write(
        tmp_path, "w.xml", mjcf(wheel, '<actuator><motor name="m" joint="axle"/></actuator>')
    )
    (run,) = open_source("empty")
    sandbox = Sandbox(run)
    box = sandbox.add("box", (0.0, 0.0, 0.1))
    sandbox.add_robot(robot, (0.0, 2.0, 0.0))
    run.set("w/hold_pose", False)
    run.update({f"body:{box}:friction": 0.1, "body:world:friction": 0.3, "w/m": 0.004})
    run.update({"world:*:gravity_x": 4.0, "world:*:gravity_z": -G})
    run.advance(5)
    draft = draft_of(ExportSource.of(run))
    draft.write(tmp_path / "scene.xml")
    assert draft.report.check.passed, draft.report.check

    model = mujoco.MjModel.from_xml_path(str(tmp_path / "scene.xml"))
    assert model.body_gravcomp[model.body("w/wheel").id] == 0.5
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_step(model, data, round(1.0 / model.opt.timestep))
    # The scene averages the two frictions. MuJoCo by itself would take 0.3, and give 0.53 m.
    assert data.body(box).xpos[0] == pytest.approx((4.0 - 0.2 * G) / 2.0, rel=0.03)
    assert math.isclose(data.joint("w/axle").qvel[0], 0.004 / (0.4 * 0.1**2), rel_tol=1e-3)
