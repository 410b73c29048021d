"""Files as people save them open, and broken ones get one line with the file and the cause."""

import socket

import pytest

from robot_files import TETRAHEDRON, G, joint, link, mjcf, opened, urdf, write
from steelviz.formats.saved import save_run
from steelviz.sim.errors import InputError
from steelviz.sources.opening import check_source

MESH = '<mesh filename="{}"/>'
SAMPLES = {
    "URDF": urdf(link("épaule's", 2, MESH.format("forme é.obj"))),
    "XML": mjcf(
        """<body name="épaule's"><geom type="mesh" mesh="m" mass="2"/></body>""",
        '<asset><mesh name="m" file="forme é.obj"/></asset>',
    ),
}


@pytest.mark.parametrize("suffix", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings_line_ends_and_odd_paths(tmp_path, suffix, encoding):
    folder = tmp_path / "mes robots 机器人"
    write(folder, "forme é.obj", TETRAHEDRON)
    data = SAMPLES[suffix].replace("\n", "\r\n").encode(encoding)
    run = opened(write(folder, f"Bras 1.{suffix}", data))
    assert run.geometry.bodies.label == ("épaule's",)
    assert run.frame().mass.sum() == pytest.approx(2.0)


A, B = link("a"), link("b")
FAULTS = [
    ("a.urdf", urdf(A, "<link name=b/>"), r"line 3: broken XML"),
    ("a.urdf", urdf(A, A), r"line 3: there are two links named 'a'"),
    ("a.urdf", urdf(A, B), r"line 3: no joints connect 'b'"),
    ("a.urdf", urdf(A, joint("j", "fixed", "a", "c")), r"line 3: there is no link 'c'"),
    ("a.urdf", urdf(A, B, joint("j", "hinge", "a", "b")), r"line 4: the joint type 'hinge'"),
    ("a.urdf", urdf(A, B, joint("j", "revolute", "a", "b", axis="0 0 0")), r"line 4: an axis"),
    ("a.urdf", urdf(A, joint("j", "fixed", "a", "a")), r"line 3: .* closes a loop"),
    ("a.urdf", urdf(link("a", "1,5")), r"line 2: value of <mass> must be a number, not '1,5'"),
    ("a.urdf", urdf(link("a", -1)), r"line 2: a mass can't be negative"),
    ("a.urdf", urdf(link("a", at="0 nan 0")), r"line 2: xyz of <origin> must be 3 numbers"),
    ("a.urdf", urdf("<xacro:arm/>"), "unknown macro name: xacro:arm"),
    ("a.urdf", urdf(link("a", shape=MESH.format("package://p/x.stl"))), r"line 2: .*x\.stl.* miss"),
    ("a.urdf", urdf(link("a", shape=MESH.format("junk.stl"))), r"line 2: .*junk\.stl.* be read"),
    ("a.urdf", urdf(link("a", shape=MESH.format("https://example.invalid/x.stl"))), "not local"),
    ("a.urdf", " ", "no XML element"),
    ("a.xml", mjcf("<body>"), r"line 3: broken XML: mismatched element"),
    ("a.xml", mjcf('<geom size="1" colour="red"/>'), r"line 3: .*colour"),
    ("a.xml", mjcf('<geom type="mesh" mesh="m"/>', '<asset><mesh file="m.stl"/></asset>'), "m.stl"),
    ("a.xml", mjcf("", '<include file="gone.xml"/>'), r"line 5: .*gone\.xml"),
    ("a.xml", mjcf('<geom size="1"/>'), "no rigid body"),
    ("a.xml", "<sdf/>", "unknown format: it opens with <sdf>"),
    ("a.usda", "not a stage", "usda"),
    ("a.usdc", "not a stage", "usdc"),
    ("a.step", "solid", "unknown format"),
]


@pytest.mark.parametrize(("name", "text", "cause"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_fault_gets_one_line(tmp_path, monkeypatch, capfd, name, text, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("a network request"))
    junk, path = write(tmp_path, "junk.stl", "solid nothing"), write(tmp_path, name, text)
    with pytest.raises(InputError, match=cause) as caught:
        opened(path)
    assert str(caught.value).startswith(str(path))
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")
    assert set(tmp_path.iterdir()) == {junk, path}


def test_a_saved_robot_opens_without_its_file_and_takes_settings(tmp_path):
    robot = write(tmp_path, "a.urdf", urdf(A))
    save_run(tmp_path / "a.steelviz", opened(robot, 0.1, free_base=True))
    robot.unlink()
    assert opened(tmp_path / "a.steelviz").step_count == 50
    fork = opened(tmp_path / "a.steelviz", 0.1, dt=0.01)
    assert fork.step_count == 10
    assert fork.frame().velocities[0, 2] == pytest.approx(-0.1 * G)


def test_a_missing_file_is_refused_on_sight(tmp_path):
    with pytest.raises(InputError, match=r"gone\.urdf: there is no such file"):
        check_source(str(tmp_path / "gone.urdf"), None, {}, None)
