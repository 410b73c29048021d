"""An exported MJCF is judged by what MuJoCo itself compiles from it."""

import math
import os
from pathlib import Path

import mujoco
import numpy as np
import pytest

from exported import changed_lines, command, export, left_out
from robot_files import TETRAHEDRON, mjcf, write
from steelviz.export.drafting import draft_of
from steelviz.export.source import ExportSource
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source

ARM = """<?xml version="1.0"?>
<!-- Bras à deux -- segments -->
<mujoco model='arm'>
\t<default>
\t\t<joint damping="0.1" range="-90 90"/>
\t\t<geom friction="0.7 0.02 0.003" solimp="0.8 0.9 0.002"/>
\t\t<default class="servo"><position kp="20" dampratio="1" forcerange="-9 9"/></default>
\t</default>
\t<worldbody>
\t\t<geom name="floor" type="plane" size="1 1 1"/>
\t\t<body name="upper" pos="0 0 1">
\t\t\t<joint name = 'shoulder'  axis="0 1 0" />  <!-- keep me -->
\t\t\t<geom type="capsule" fromto="0 0 0 .3 0 .1" size=".03"/>
\t\t\t<body name="lower" pos=".3 0 .1">
\t\t\t\t<joint name="elbow" axis="0 1 0"/>
\t\t\t\t<geom type="capsule" fromto="0 0 0 .3 0 0" size=".02"/>
\t\t\t\t<body name="tip" pos=".3 0 0">
\t\t\t\t\t<inertial pos="0 0 0" mass=".1" diaginertia="1e-4 2e-4 2e-4" euler="0 0 30"/>
\t\t\t\t\t<joint name="wrist" axis="0 1 0"/>
\t\t\t\t</body>
\t\t\t</body>
\t\t</body>
\t\t<body name="ball" pos="1 0 .1"><freejoint/><geom name="ball" size=".1"/></body>
\t</worldbody>
\t<tendon><fixed name="cord"><joint joint="elbow" coef="1"/></fixed></tendon>
\t<actuator>
\t\t<position name="lift" class="servo" joint="shoulder" gear="2"/>
\t</actuator>
</mujoco>
"""
ON_MUJOCO = ("--engine", "mujoco")


def compiled(path):
    return mujoco.MjModel.from_xml_path(str(path))


@pytest.fixture
def arm(tmp_path):
    return write(tmp_path, "arm.xml", ARM)


@pytest.fixture
def split(tmp_path):
    """A scene whose robot, its meshes and its defaults are in other files and folders."""
    write(tmp_path, "robot/meshes/part.obj", TETRAHEDRON)
    write(tmp_path, "robot/parts/defaults.xml", '<mujoco><compiler meshdir="meshes"/></mujoco>')
    body = '<body name="a"><joint name="j" axis="0 1 0"/><geom type="mesh" mesh="part"/></body>'
    rest = '<include file="defaults.xml"/>\n<asset><mesh file="part.obj"/></asset>'
    write(tmp_path, "robot/parts/robot.xml", "<!-- licence -->\n" + mjcf(body, rest))
    scene = '<mujoco>\n  <include file="parts/robot.xml"/>\n</mujoco>\n'
    return write(tmp_path, "robot/scene.xml", scene)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_kind_of_edit_reaches_mujoco_and_no_other_part(arm, tmp_path):
    settings = {
        "joint:shoulder:damping": 0.5,
        "joint:*:armature": 0.01,
        "joint:elbow:armature": 0.02,
        "joint:elbow:limit_upper": math.pi / 6,
        "joint:elbow:start": 0.2,
        "joint:shoulder:target_ke": 120,
        "joint:shoulder:effort_limit": 30,
        "joint:wrist:target_ke": 2,
        "tendon:cord:stiffness": 3,
        "tendon:cord:rest_upper": 0.1,
        "body:lower:mass": 1.5,
        "body:tip:com_z": 0.01,
        "body:tip:inertia": 0.003,
        "body:ball:friction": 0.2,
        "body:ball:start_z": 0.3,
        "shape:ball:condim": 4,
        "collide:ball:upper": False,
        "world:*:gravity_z": -3,
        "dt": 0.001,
        "iterations": 33,
        "shape:ball:restitution": 0.5,
    }
    report = export(arm, tmp_path / "new.xml", settings)
    assert left_out(report) == {"iterations", "shape:ball:restitution"}
    old, new = compiled(arm), compiled(tmp_path / "new.xml")
    assert new.dof_damping[:3].tolist() == [0.5, 0.1, 0.1]
    assert new.dof_armature.tolist() == [0.01, 0.02, 0.01, *[0.0] * 6]
    assert np.degrees(new.jnt_range[:2]) == pytest.approx(np.array([[-90, 90], [-90, 30]]))
    assert new.key_qpos[0, [1, 5]].tolist() == [0.2, 0.3]
    # Through a gear of 2. The damping came from a ratio, and stays as it was.
    assert new.actuator_biasprm[0, :3] == pytest.approx([0, -30, old.actuator_biasprm[0, 2]])
    assert (new.actuator_gainprm[0, 0], new.actuator_forcerange[0, 1]) == pytest.approx((30, 15))
    assert new.actuator("wrist_servo").gainprm[0] == 2
    assert (new.tendon_stiffness[0], new.tendon_lengthspring[0].tolist()) == (3, [0, 0.1])
    lower = old.body("lower")
    assert new.body("lower").inertia == pytest.approx(lower.inertia * 1.5 / lower.mass)
    assert new.body_mass == pytest.approx(np.where(np.arange(5) == 2, 1.5, old.body_mass))
    assert new.body_ipos[2:4] == pytest.approx(np.array([[0.15, 0, 0], [0, 0, 0.01]]))
    assert new.body("tip").inertia == pytest.approx([0.003] * 3)
    assert new.geom_friction[2:].tolist() == [[0.7, 0.02, 0.003], [0.2, 0.02, 0.003]]
    assert (new.geom("ball").condim[0], new.nexclude) == (4, 1)
    assert (new.opt.timestep, new.opt.gravity[2]) == (0.001, -3)


def test_mujocos_options_and_softness_need_no_flag_for_the_engine(arm, tmp_path):
    settings = {"shape:*:solimp": 0.85, "joint:*:solref": "0.01 1", "cone": "elliptic"}
    report = export(arm, tmp_path / "new.xml", settings | {"multiccd": False, "impratio": 10})
    new = compiled(tmp_path / "new.xml")
    assert not report["left_out"] and report["check"]["distance"] == 0.0
    assert (new.geom_solimp[:, :3] == [0.85, 0.9, 0.002]).all()
    assert (new.jnt_solref[:3] == [0.01, 1]).all()
    assert (new.opt.cone, new.opt.impratio) == (mujoco.mjtCone.mjCONE_ELLIPTIC, 10)
    assert new.opt.disableflags == int(mujoco.mjtDisableBit.mjDSBL_MULTICCD)


@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n"), ("utf-8", "\r")],
)
def test_all_other_bytes_stay(tmp_path, encoding, line_end):
    text = ARM.replace("\n", line_end).rstrip()
    source = write(tmp_path, "arm.xml", text.encode(encoding))
    export(source, tmp_path / "new.xml", {"joint:shoulder:damping": 0.5, "dt": 0.01}, *ON_MUJOCO)
    text = text.replace('axis="0 1 0" />', 'axis="0 1 0" damping="0.5" />')
    text = text.replace("'arm'>", f"'arm'>{line_end}\t<option timestep=\"0.01\"/>")
    assert (tmp_path / "new.xml").read_bytes() == text.encode(encoding)


def test_a_copy_elsewhere_finds_its_files_and_changes_none(split, tmp_path):
    before = contents(split.parent)
    (tmp_path / "out").mkdir()
    for name, settings in (("a.xml", {"joint:j:damping": 2}), ("b.xml", {"dt": 0.01})):
        export(split, tmp_path / "out" / name, settings, *ON_MUJOCO)
    assert contents(split.parent) == before
    assert compiled(tmp_path / "out/a.xml").dof_damping[0] == 2
    assert "<!-- licence -->" in (tmp_path / "out/a.xml").read_text()
    assert compiled(tmp_path / "out/b.xml").nmesh == 1
    assert '<include file="../robot/parts/robot.xml"/>' in (tmp_path / "out/b.xml").read_text()


def test_the_source_is_replaced_only_on_request(split, capfd):
    before, inner = contents(split.parent), split.parent / "parts/robot.xml"
    settings = {"joint:j:damping": 2, "dt": 0.01}
    for flags in (("-o", split), ("-o", inner), ("-o", split.with_suffix(".urdf"))):
        assert command(split, *flags, *ON_MUJOCO, **settings)[0] == 2
    assert "--replace" in capfd.readouterr().err
    assert (
        '+<body name="a"><joint name="j" axis="0 1 0" damping="2"/>'
        in command(split, *ON_MUJOCO, **settings)[1]
    )
    assert contents(split.parent) == before
    export(split, None, settings, *ON_MUJOCO)
    after = contents(split.parent)
    assert {path for path in after if after[path] != before[path]} == {split, inner}
    assert (compiled(split).dof_damping[0], compiled(split).opt.timestep) == (2, 0.01)


def test_several_files_are_replaced_all_or_none(split, monkeypatch):
    (run,) = open_source(split, settings={"joint:j:damping": 2.0, "dt": 0.01}, engine="mujoco")
    draft, before, rename = draft_of(ExportSource.of(run)), contents(split.parent), Path.replace

    def fail_at_the_top(self, target):
        if Path(target).name == split.name:
            raise OSError(28, "No space left on device")
        return rename(self, target)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(Path, "replace", fail_at_the_top)
        draft.replace()
    assert contents(split.parent) == before

    (run,) = open_source(split, settings={"dt": 0.01}, engine="mujoco")
    draft = draft_of(ExportSource.of(run))
    split.write_text(saved := split.read_text().replace("<mujoco>", "<mujoco> "))
    os.utime(split, ns=(0, 0))
    for attempt in (draft.replace, lambda: draft_of(ExportSource.of(run))):
        with pytest.raises(InputError, match="has changed since it was opened"):
            attempt()
    assert contents(split.parent) == before | {split: saved.encode()}


def test_one_copy_of_a_replicate_can_differ(tmp_path):
    body = '<body name="b" pos="1 0 1"><joint name="j" axis="0 1 0"/><geom size=".1" pos=".2 0 0"/>'
    world = (
        f'<replicate count="3" sep="-" offset="0 1 0" euler="0 0 20">\n{body}</body>\n</replicate>'
    )
    source = write(
        tmp_path, "a.xml", mjcf(world, '<actuator><motor name="m" joint="j"/></actuator>')
    )
    export(source, tmp_path / "all.xml", {"joint:*:damping": 1}, *ON_MUJOCO)
    went, came = changed_lines(source.read_bytes(), (tmp_path / "all.xml").read_bytes())
    assert len(went) == len(came) == 1
    export(source, tmp_path / "one.xml", {"joint:j-1:damping": 1}, *ON_MUJOCO)
    old, new = compiled(source), compiled(tmp_path / "one.xml")
    assert (new.dof_damping.tolist(), new.names) == ([0, 1, 0], old.names)
    assert new.body_pos == pytest.approx(old.body_pos)


@pytest.mark.parametrize(
    "compiler", ['settotalmass="14"', 'inertiafromgeom="true"', 'alignfree="true"']
)
def test_a_mass_from_geoms_changes_for_one_body_alone(tmp_path, compiler, monkeypatch):
    monkeypatch.chdir(tmp_path)  # plain MuJoCo logs a warning about `settotalmass` there
    inertial = '<inertial pos="0 0 0" mass="9" diaginertia="1 1 1"/>'
    geom = '<geom type="box" size=".1 .2 .3" pos=".1 0 0" euler="10 20 30"/>'
    world = f'<body name="a" pos="0 0 1"><freejoint/>{geom}</body>'
    world += f'<body name="b" pos="1 0 1">{inertial}<joint/>{geom}</body>'
    source = write(tmp_path, "a.xml", mjcf(world, f"<compiler {compiler}/>"))
    export(source, tmp_path / "new.xml", {"body:a:mass": 2}, *ON_MUJOCO)
    old, new = compiled(source), compiled(tmp_path / "new.xml")
    assert new.body_mass[1:] == pytest.approx([2, old.body_mass[2]])
    assert np.sort(new.body_inertia[1]) == pytest.approx(
        np.sort(old.body_inertia[1]) * 2 / old.body_mass[1]
    )
    assert new.body_pos == pytest.approx(old.body_pos)


def test_an_export_that_acts_otherwise_says_so_and_replaces_nothing(tmp_path):
    body = '<body><joint name="j" axis="0 1 0"/><geom size=".1" pos=".5 0 0"/></body>'
    source = write(
        tmp_path, "a.xml", text := mjcf(body, '<option><flag damper="disable"/></option>')
    )
    status, printed = command(source, "--replace", **{"joint:j:damping": 1})
    assert status == 1 and "joint:j:damping is 0, and not 1" in printed
    assert source.read_text() == text


def test_a_joints_frames_and_a_tensor_move_the_body_as_the_edits_did(arm, tmp_path):
    settings = {
        "joint:elbow:axis": "0 1 1",
        "joint:elbow:parent_anchor": "0.3 0.05 0.1 0 0 0.6 0.8",
        "joint:wrist:child_anchor": "0.02 0 0 0 0 0 1",
        "body:tip:inertia_tensor": "0.002 0.003 0.004 0.0005 0 0",
        "body:ball:pose": "2 0 0.5 0.6 0 0 0.8",
        "body:upper:gravity": False,
        "collide:upper:lower": True,
    }
    assert not export(arm, tmp_path / "new.xml", settings)["left_out"]
    new = compiled(tmp_path / "new.xml")
    assert new.joint("elbow").axis == pytest.approx([0, 0.5**0.5, 0.5**0.5])
    assert [*new.body("lower").pos, *new.body("lower").quat] == pytest.approx(
        [0.3, 0.05, 0.1, 0.8, 0, 0, 0.6]
    )
    assert (new.body("tip").pos[0], new.joint("wrist").pos[0]) == pytest.approx((0.28, 0.02))
    assert new.body("tip").inertia.prod() == pytest.approx(0.004 * (6e-6 - 0.0005**2))
    assert new.key_qpos[0, 3:] == pytest.approx([2, 0, 0.5, 0.8, 0.6, 0, 0])
    assert (new.body_gravcomp[1], new.npair) == (1, 1)


def test_gravcomp_lifts_an_edited_mass_as_it_does_in_the_export(tmp_path):
    body = '<body name="a" gravcomp="1" pos="0 0 1"><freejoint/><geom size=".1"/></body>'
    source = write(tmp_path, "a.xml", mjcf(body))
    export(source, tmp_path / "new.xml", {"body:a:mass": 20, "world:*:gravity_z": -3})
    (run,) = open_source(source)
    run.advance(20)
    run.set("body:a:mass", 20.0)
    run.advance(20)
    speed = run.frame().velocities[0, 2]  # the controller takes it in at its next call
    run.advance(100)
    assert run.frame().velocities[0, 2] == pytest.approx(speed, abs=1e-4)
