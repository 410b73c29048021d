"""Robots that are saved oddly open as clean ones do. Those past a limit are refused on sight."""

import io
import locale
import os
import resource
import shutil
import socket
import struct
import subprocess
import zipfile
from contextlib import closing

import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from pxr import Sdf

from robot_files import TETRAHEDRON, joint, link, mjcf, urdf, write
from steelviz.sim.errors import InputError
from steelviz.sources.robots.robot import robot_scene
from steelviz.sources.robots.usd import layer_check

CUBE = trimesh.creation.box((1, 1, 1))
STL = CUBE.export(file_type="stl")
DAE = trimesh.exchange.dae.export_collada(CUBE).decode()
OBJ = TETRAHEDRON.replace("v 1 0 0", "v 1.5 0 0")  # a quarter of a cubic metre
BALL = '<body name="épaule"><joint name="elbow"/><geom size="0.1" mass="2.5"/></body>'
USDA = """#usda 1.0
(metersPerUnit = 1)
def Cube "épaule" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    float physics:mass = 2.5
}
"""
DECLARED = '<?xml version="1.0" encoding="utf-8"?>\n'
CLEAN = {  # the first file is opened
    "URDF": {"a.URDF": DECLARED + urdf(link("épaule", 2.5))},
    "MJCF": {"a.XML": DECLARED + mjcf("", '<include file="é b.xml"/>'), "é b.xml": mjcf(BALL)},
    "USD": {"a.USDA": "#usda 1.0\n(subLayers = [@./é b.usd@])\n", "é b.usd": USDA},
}


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("a network request"))


def masses(folder, files):
    first, *_ = [write(folder, name, content) for name, content in files.items()]
    scene = robot_scene(first)
    builder = scene.build({control.name: control.default for control in scene.controls})
    return dict(zip(builder.body_label, builder.body_mass, strict=True))


def urdf_of(mesh):
    moving = link("b", None, f'<mesh filename="{mesh}"/>')
    return {"a.urdf": urdf(link("a"), moving, joint("j", "continuous", "a", "b"))}


def mjcf_of(mesh):
    body = '<body name="b"><freejoint/><geom type="mesh" mesh="m"/></body>'
    assets = f'<compiler meshdir="."/><asset><mesh name="m" file="{mesh}"/></asset>'
    return {"a.xml": mjcf(body, assets)}


@pytest.mark.parametrize("kind", CLEAN)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_every_file_of_a_robot_may_come_from_windows(tmp_path, kind, encoding):
    files = {n: text.replace("\n", "\r\n").encode(encoding) for n, text in CLEAN[kind].items()}
    assert masses(tmp_path / "mes robots", files) == {"épaule": 2.5}
    assert set(robot_scene(tmp_path / "mes robots" / next(iter(files))).robot.files) == {
        tmp_path / "mes robots" / name for name in files
    }


@pytest.mark.parametrize("robot", [urdf_of, mjcf_of])
@pytest.mark.parametrize(
    ("named", "saved", "content", "mass"),
    [
        ("M.STL", "M.STL", STL, 1000),
        ("m.stl", "m.STL", STL, 1000),
        ("M.OBJ", "M.OBJ", OBJ.encode("utf-8-sig"), 250),
        ("m.obj", "m.obj", OBJ.encode("utf-16"), 250),
        ("m.obj", "m.obj", f"# Gehäuse\n{OBJ}".encode("cp1252"), 250),
    ],
    ids=["upper case", "other case", "BOM", "UTF-16", "cp1252"],
)
def test_a_mesh_may_come_from_windows(tmp_path, robot, named, saved, content, mass):
    assert masses(tmp_path, robot(named) | {saved: content})["b"] == pytest.approx(mass, rel=1e-5)


def test_a_file_from_windows_does_not_stand_in_for_its_namesake(tmp_path):
    bodies = (f'<body name="{n}"><geom type="mesh" mesh="{n}"/></body>' for n in "ab")
    meshes = (f'<mesh name="{n}" file="{n}/m.obj"/>' for n in "ab")
    files = xml("".join(bodies), f"<asset>{''.join(meshes)}</asset>")
    files |= {"a/m.obj": OBJ.encode("utf-16"), "b/m.obj": OBJ.replace("1.5", "3")}
    assert masses(tmp_path, files) == pytest.approx({"a": 250, "b": 500})
    del files["b/m.obj"]
    with pytest.raises(InputError):
        masses(tmp_path / "without", files)


def test_files_from_windows_are_found_from_an_include_in_another_folder(tmp_path):
    part = mjcf_of("m.obj")["a.xml"].replace('<compiler meshdir="."/>', "")
    files = {"scene/a.xml": mjcf("", '<include file="../arm/a.xml"/>')}
    files |= {"arm/a.xml": part.encode("utf-16"), "arm/m.obj": OBJ.encode("utf-16")}
    assert masses(tmp_path, files) == pytest.approx({"b": 250})


def test_what_only_mujoco_takes_for_xml_is_read(tmp_path):
    text = "\n<!-- a -- b & c --->" + mjcf(BALL.replace('" mass', '"mass'))
    assert masses(tmp_path, {"a.xml": text}) == {"épaule": 2.5}


def test_a_texture_on_the_web_is_not_fetched(tmp_path):
    image = '<library_images><image id="i"><init_from>http://example.invalid/a.png</init_from>'
    dae = DAE.replace("</asset>", f"</asset>{image}</image></library_images>", 1)
    assert masses(tmp_path, urdf_of("m.dae") | {"m.dae": dae})["b"] == pytest.approx(1000)


def test_a_decimal_comma_in_the_locale_changes_nothing(tmp_path, monkeypatch):
    """Qt sets the C library's locale from the environment, and native parsers may obey it."""
    if shutil.which("localedef"):
        command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de"]
        subprocess.run(command, capture_output=True, check=False)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    before = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "de")
    except locale.Error:
        pytest.skip("needs the sources of the locale de_DE, from Debian's `locales`")
    try:
        assert locale.localeconv()["decimal_point"] == ","
        for kind, files in CLEAN.items():
            assert masses(tmp_path / kind, files) == {"épaule": 2.5}
        wedge = trimesh.load_mesh(io.StringIO(OBJ), "obj")
        meshes = {"m.obj": OBJ, "m.stl": wedge.export(file_type="stl_ascii")}
        meshes["m.dae"] = trimesh.exchange.dae.export_collada(wedge)
        for robot in (*map(urdf_of, meshes), mjcf_of("m.obj")):
            assert masses(tmp_path, robot | meshes)["b"] == pytest.approx(250, rel=1e-5)
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)


def test_a_usd_that_was_refused_is_read_anew_once_mended(tmp_path):
    for encoding in ("utf-8", "utf-16"):
        with pytest.raises(InputError, match=r"a\.usda, line 4") as held:
            masses(tmp_path, {"a.usda": USDA.replace("2.5", "2,5").encode(encoding)})
        assert masses(tmp_path, {"a.usda": USDA.encode(encoding)}) == {"épaule": 2.5}, held


def test_a_usd_joint_to_a_misspelt_body_is_questioned(tmp_path):
    ends = "rel physics:body0 = </epaule>\nrel physics:body1 = </épaule>"
    hinge = f'def PhysicsRevoluteJoint "j" {{\n{ends}\n}}'
    robot = robot_scene(write(tmp_path, "a.usda", USDA + hinge)).robot
    assert any("did you mean '/épaule'" in note.text for note in robot.as_written.notes.report())


def usdz(compression):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        archive.writestr("a.usda", USDA)
    return content.getvalue()


@pytest.fixture
def usdc(tmp_path):
    """With an array of three numbers, whose count stands ahead of them."""
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(USDA.replace("2.5", "2.5\n    double[] marks = [0.1, 0.2, 0.3]"))
    layer.Export(str(tmp_path / "whole.usdc"))
    return (tmp_path / "whole.usdc").read_bytes()


def packed(layer):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.usdc", layer)
    return content.getvalue()


@pytest.mark.parametrize(("name", "pack"), [("a.usd", bytes), ("a.usdz", packed)])
def test_a_binary_usd_that_lies_about_a_count_is_refused(tmp_path, capfd, usdc, name, pack):
    assert masses(tmp_path, {name: pack(usdc)}) == {"épaule": 2.5}
    lying = usdc.replace(struct.pack("<Qd", 3, 0.1), struct.pack("<Qd", 2**28, 0.1))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with pytest.raises(InputError, match=rf"{name}: it is damaged"):
        masses(tmp_path, {name: pack(lying)})
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < before + 2**19  # KiB
    assert capfd.readouterr() == ("", "")


def test_a_binary_usd_that_is_read_without_end_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(layer_check, "_SECONDS", 0.05)
    os.mkfifo(tmp_path / "never.usdc")
    with closing(layer_check.LayerChecker()) as child:
        assert "without end" in child.complaint(str(tmp_path / "never.usdc"), 0)


def xml(world=BALL, rest=""):
    return {"a.xml": mjcf(world, rest)}


LAUGHS = "".join(f'<!ENTITY a{i + 1} "{f"&a{i};" * 10}">' for i in range(9))
LAUGHS = f'<!DOCTYPE r [<!ENTITY a0 "laugh">{LAUGHS}]>'
OUTSIDE = '<!DOCTYPE r [<!ENTITY a9 SYSTEM "other.xml">]>'
TITLED = DAE.replace("</asset>", "<title>&a9;</title></asset>", 1)
COPIES = "".join(
    f'def "p{i + 1}" {{\n'
    + "".join(f'def "c{c}" (references=</p{i}>) {{}}\n' for c in range(10))
    + "}\n"
    for i in range(9)
)
HUGE, USDA_BYTES = struct.pack("<I", 2**31), struct.pack("<I", len(USDA.encode()))
ATTACHED = '<replicate count="200"><attach model="m" prefix="p"/></replicate>'
REFUSED = {
    r"a\.urdf': it is empty": {"a.urdf": ""},
    r"did you mean '\.urdf'": {"a.urfd": "<robot/>"},
    "did you mean 'base'": {
        "a.urdf": urdf(link("base"), link("b"), joint("j", "fixed", "bse", "b"))
    },
    "did you mean 'revolute'": {
        "a.urdf": urdf(link("a"), link("b"), joint("j", "revolve", "a", "b"))
    },
    "'nmae' may be meant": {"a.urdf": urdf('<link nmae="a"/>')},
    r"did you mean 'wheel\.stl'": urdf_of("weel.stl") | {"wheel.stl": STL},
    r"did you mean 'tyre\.stl'": mjcf_of("tire.stl") | {"tyre.stl": STL},
    "did you mean 'elbow'": xml(rest='<actuator><motor joint="elbw"/></actuator>'),
    "did you mean 'mass'": xml(BALL.replace("mass", "mas")),
    "did you mean 'sphere'": xml(BALL.replace("mass", 'type="spere" mass')),
    r"b\.xml, line 3: .*'mas'": xml("", '<include file="b.xml"/>')
    | {"b.xml": mjcf(BALL.replace("mass", "mas"))},
    r"b\.xml, line 3: broken XML": xml("", '<include file="b.xml"/>') | {"b.xml": mjcf("<body>")},
    r"b\.xml, line 3: size": xml("", '<include file="b.xml"/>')
    | {"b.xml": mjcf('<geom name="g"/>')},
    "the pose of the body 'épaule'": xml(BALL.replace("<body", '<body pos="nan 0 0"')),
    "the mass of the body 'a'": {"a.urdf": urdf(link("a", "1e300"))},
    "its time step": xml(rest='<option timestep="0"/>'),
    "metersPerUnit": {"a.usda": USDA.replace("Unit = 1", "Unit = 0")},
    r"m\.stl.* miscounts": urdf_of("m.stl") | {"m.stl": STL[:80] + HUGE + STL[84:]},
    r"faces .*m\.stl": mjcf_of("m.stl") | {"m.stl": STL[:80] + HUGE + STL[84:]},
    r"m\.dae, line \d+: it counts more": urdf_of("m.dae")
    | {"m.dae": DAE.replace('<triangles count="12"', '<triangles count="2000000000"')},
    r"m\.obj, line 2: .* decimal comma": mjcf_of("m.obj") | {"m.obj": OBJ.replace(".", ",")},
    r"m\.obj.* not a finite number": urdf_of("m.obj") | {"m.obj": OBJ.replace("1.5", "nan")},
    "none is downloaded": mjcf_of("https://example.invalid/m.stl"),
    r"a\.urdf.* amplification": {"a.urdf": LAUGHS + urdf(link("&a9;"))},
    r"a\.urdf.* outside the file": {"a.urdf": OUTSIDE + urdf(link("a"), "&a9;")},
    r"m\.dae.* amplification": urdf_of("m.dae") | {"m.dae": LAUGHS + TITLED},
    r"m\.dae.* outside the file": urdf_of("m.dae") | {"m.dae": OUTSIDE + TITLED},
    r"a\.xml.* XML entities": {"a.xml": LAUGHS + mjcf(BALL.replace("elbow", "&a9;"))},
    r"a\.urdf.* nesting": {"a.urdf": urdf("<a>" * 100_000)},
    r"a\.xml.* nesting": xml("<body>" * 100_000),
    r"a\.usda.* nesting": {"a.usda": USDA + 'def "a" {\n' * 100_000},
    r"b\.xml.* hold itself": xml(rest='<include file="b.xml"/>')
    | {"b.xml": '<mujoco><include file="./a.xml"/></mujoco>'},
    r"a\.xml.* hold itself": xml(rest='<asset><model name="m" file="a.xml"/></asset>'),
    "has cycles": {"a.usda": "#usda 1.0\n(subLayers = [@a.usda@])\n"},
    "1,000,000 copies": xml('<replicate count="1000">' * 2 + BALL + "</replicate>" * 2),
    "30,000 bodies": xml('<replicate count="30000"><include file="b.xml"/></replicate>')
    | {"b.xml": f"<mujoco>{BALL}</mujoco>"},
    "40,000 bodies": xml(ATTACHED, '<asset><model name="m" file="b.xml"/></asset>')
    | {"b.xml": mjcf(f'<replicate count="200">{BALL}</replicate>')},
    "1,000,000,000 bodies": xml('<flexcomp name="f" count="1000 1000 1000"/>'),
    "bytes of memory": xml(rest='<size memory="1T"/>'),
    "elements are past": xml(rest='<size nkey="200000000"/>'),
    "numbers in <hfield>": xml(rest='<asset><hfield nrow="40000" ncol="40000"/></asset>'),
    "numbers in <texture>": xml(rest='<asset><texture builtin="flat" width="25000"/></asset>'),
    "prims are past": {"a.usda": USDA + 'def "p0" {}\n' + COPIES},
    "it is compressed": {"a.usdz": usdz(zipfile.ZIP_DEFLATED)},
    "not a whole ZIP": {"a.usdz": usdz(zipfile.ZIP_STORED)[:100]},
    "claims more bytes": {"a.usdz": usdz(zipfile.ZIP_STORED).replace(USDA_BYTES, HUGE)},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_is_one_line_and_nothing_else(tmp_path, capfd, recwarn, cause):
    with pytest.raises(InputError, match=cause) as caught:
        masses(tmp_path, REFUSED[cause])
    assert str(tmp_path) in str(caught.value) and "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")
    assert not [warning for warning in recwarn if warning.category is RuntimeWarning]


WHOLE = {
    "a.urdf": urdf_of("m.obj") | {"m.obj": OBJ},
    "a.xml": xml(rest='<option timestep="0.01"/><actuator><motor joint="elbow"/></actuator>'),
    "a.usda": {"a.usda": USDA},
    "a.usdz": {"a.usdz": usdz(zipfile.ZIP_STORED)},
    "m.obj": mjcf_of("m.obj") | {"m.obj": OBJ},
    "m.stl": urdf_of("m.stl") | {"m.stl": STL},
    "m.dae": urdf_of("m.dae") | {"m.dae": DAE},
}
SLIPS = [b"", b"-", b",", b"0", b"nan", b"e99", b"<", b'"', b"{", b"&", b"\0", b"\xff", b"9" * 30]


@pytest.mark.parametrize("name", WHOLE)
@given(data=st.data())
def test_a_damaged_file_opens_or_is_refused_in_one_line(tmp_path_factory, name, data):
    whole = WHOLE[name][name]
    whole = whole if isinstance(whole, bytes) else whole.encode()
    start = data.draw(st.integers(0, len(whole)))
    stop = start + data.draw(st.sampled_from([0, 1, 8, len(whole)]))
    damaged = whole[:start] + data.draw(st.sampled_from(SLIPS)) + whole[stop:]
    folder = tmp_path_factory.mktemp("damaged")
    try:
        found = masses(folder, WHOLE[name] | {name: damaged})
    except InputError as error:
        assert str(folder) in str(error) and "\n" not in str(error)
    else:
        assert found and all(0.0 <= mass < 1e39 for mass in found.values())
