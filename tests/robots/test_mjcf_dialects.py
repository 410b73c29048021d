"""MJCF for an older MuJoCo or for PyBullet reads as the same model in today's words."""

import mujoco
import numpy as np
import pytest

from robot_files import write
from steelviz.sources.robots.mjcf.compiled import compile_file
from steelviz.sources.robots.mjcf.survey import MjcfSurvey
from steelviz.sources.robots.report import Notes

ARM = '<body name="a" pos="0 0 1"><joint name="j" {joint}/><geom size="0.1" {geom}/>{more}</body>'


def document(head="", joint="", geom="", more="", world=None):
    world = world or ARM.format(joint=joint, geom=geom, more=more)
    return f"<mujoco>{head}<worldbody>{world}</worldbody></mujoco>"


def read(tmp_path, text):
    path, notes = write(tmp_path, "robot.xml", text), Notes()
    return compile_file(path, MjcfSurvey(path), notes), notes.report()


def assert_same(model, text):
    wanted = mujoco.MjModel.from_xml_string(text)
    for ours, theirs in ((model, wanted), (model.opt, wanted.opt)):
        for name in dir(theirs):
            value = getattr(theirs, name)
            if name.startswith(("_", "name", "npath", "paths", "nbuffer", "signature", "bvh")):
                continue
            if isinstance(value, np.ndarray | float | int) and not name.endswith("sameframe"):
                np.testing.assert_allclose(getattr(ours, name), value, atol=1e-9, err_msg=name)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"head": '<compiler convexhull="true" exactmeshinertia="false"/>'}, {}),
        ({"head": '<option apirate="100" collision="all"/>'}, {}),
        ({"head": '<option collision="predefined"/>'}, {"geom": 'contype="0" conaffinity="0"'}),
        ({"head": "<option mpr_iterations='7'/>"}, {"head": '<option ccd_iterations="7"/>'}),
        (
            {"head": '<option><flag passive="disable" sensornoise="enable"/></option>'},
            {"head": '<option><flag spring="disable" damper="disable"/></option>'},
        ),
        ({"joint": 'actuatorforcerange="-2 3"'}, {"joint": 'actuatorfrcrange="-2 3"'}),
        ({"more": '<camera orthographic="false"/>'}, {"more": "<camera/>"}),
        (
            {"more": '<body><joint type="fixed"/><geom size="0.2"/></body>'},
            {"more": '<body><geom size="0.2"/></body>'},
        ),
        ({"geom": 'material="skin"'}, {}),
        ({"head": '<sensor><touch name="toe" site="nowhere"/></sensor>'}, {}),
    ],
)
def test_what_mujoco_refuses_keeps_its_meaning_and_gets_a_note(tmp_path, old, new):
    with pytest.raises(ValueError, match="Error"):
        mujoco.MjModel.from_xml_string(document(**old))
    model, notes = read(tmp_path, document(**old))
    assert_same(model, document(**new))
    assert len(notes) == 1


def test_a_current_file_and_its_comments_are_left_alone(tmp_path):
    text = document('<!-- <option collision="predefined"/> --><compiler coordinate="local"/>')
    model, notes = read(tmp_path, text)
    assert_same(model, text)
    assert not notes


def test_global_coordinates_put_each_part_where_they_say(tmp_path):
    world = """
    <body pos="1 0 2" euler="0 0 90"><joint pos="1 0 2.5" axis="1 0 0"/>
      <geom name="thigh" type="capsule" size="0.05" fromto="1 0 2.5 1.4 0 2"/>
      <body pos="1.4 0 2" euler="30 0 0"><joint pos="1.4 0 2" axis="0 1 0"/>
        <geom name="foot" type="box" size=".1 .2 .3" pos="1.5 0.2 1.8"/></body></body>"""
    model, _ = read(tmp_path, document('<compiler coordinate="global"/>', world=world))
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    np.testing.assert_allclose(data.xanchor, [[1, 0, 2.5], [1.4, 0, 2]], atol=1e-9)
    np.testing.assert_allclose(data.xaxis, [[1, 0, 0], [0, 1, 0]], atol=1e-9)
    np.testing.assert_allclose(data.geom_xpos, [[1.2, 0, 2.25], [1.5, 0.2, 1.8]], atol=1e-9)
    np.testing.assert_allclose(data.geom("foot").xmat, np.eye(3).ravel(), atol=1e-9)
