"""A xacro opens with its arguments and no ROS, and its expressions can only compute."""

import io
import json
from concurrent.futures import CancelledError
from xml.etree.ElementTree import canonicalize

import pytest
from xacrodoc import XacroDoc

from robot_files import TETRAHEDRON, link, urdf, write
from steelviz.cli.main import execute
from steelviz.sim.data import limits
from steelviz.sim.data.progress import reporting_to
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source
from steelviz.sources.robots.robot import robot_scene
from steelviz.sources.robots.urdf.expansion import expand

MASS = '<xacro:arg name="mass" default="2"/>'


def xacro(*parts):
    return urdf(*parts).replace("<robot", '<robot xmlns:xacro="http://www.ros.org/wiki/xacro"')


def include(name, more=""):
    return f'<xacro:include filename="{name}" {more}/>'


def test_the_language_gives_what_xacrodoc_gives(tmp_path):
    write(tmp_path, "sizes.yaml", "arm: {length: 0.5, turn: !degrees 90, tags: [a, b]}")
    macro = '<xacro:property name="half" value="0.5"/><xacro:macro name="part" params="n *more">'
    macro += '<link name="l${n}"><xacro:insert_block name="more"/></link></xacro:macro>'
    write(tmp_path, "parts.xacro", xacro(macro))
    expressions = [
        *("sizes.arm.length * p.half", "sizes['arm']['turn']", "math.cos(pi) + radians(90)"),
        *("[t.upper() for t in sizes.arm.tags]", "list(sizes.arm.keys())", "python.abs(-2)"),
        *("'%.2f' % $(arg mass)", "'a b'.split()[1]", "str.join('-', ['a', 'b'])"),
        "list(map(lambda x: x.strip(), [' a']))",
    ]
    text = xacro(
        *(MASS, include(tmp_path / "parts.xacro", 'ns="p"')),
        f"""<xacro:property name="sizes" value="${{xacro.load_yaml('{tmp_path}/sizes.yaml')}}"/>""",
        *(
            f'<xacro:p.part n="{n}"><a b="${{{e}}}"/></xacro:p.part>'
            for n, e in enumerate(expressions)
        ),
        '<xacro:if value="${$(arg mass) > 2}"><heavy b="$(eval 2 * mass)"/></xacro:if>',
    )
    path = write(tmp_path, "a.xacro", text)
    theirs = XacroDoc.from_file(path, subargs={"mass": "3"}).to_urdf_string()
    ours = expand(path, ["mass:=3"]).text
    assert canonicalize(ours, strip_text=True) == canonicalize(theirs, strip_text=True)
    assert '<heavy b="6"' in ours


def test_packages_are_found_and_all_that_is_read_is_listed(tmp_path):
    mesh = '<mesh filename="file://$(find arm_description)/meshes/t.obj"/>'
    macro = f'<xacro:macro name="hand">{link("épaule", "${masses.hand}", mesh)}</xacro:macro>'
    masses = "${xacro.load_yaml('$(find arm_description)/masses.yaml')}"
    text = xacro(
        include("$(find tools)/urdf/*.xacro"),
        include("$(find absent)/extras.xacro", 'optional="true"'),
        f'<xacro:property name="masses" value="{masses}"/><xacro:hand/>',
        "<gazebo><sensor:camera>$(find absent)/camera.yaml</sensor:camera></gazebo>",
    )
    files = [
        write(tmp_path, "arm/urdf/arm.urdf.XACRO", text),
        write(tmp_path, "vendor/urdf/hand.xacro", xacro(macro).encode("utf-16")),
        write(tmp_path, "arm/masses.yaml", "hand: 2.5"),
        write(tmp_path, "arm/meshes/t.obj", TETRAHEDRON),
    ]
    for folder, name in (("arm", "arm_description"), ("vendor", "tools")):
        write(tmp_path, f"{folder}/package.xml", f"<package><name>{name}</name></package>")
    scene = robot_scene(files[0])
    builder = scene.robot.as_written.builder
    assert (builder.body_label, builder.body_mass) == (["épaule"], [2.5])
    assert set(scene.files) == set(files)


def test_arguments_come_from_python_and_the_command_line(tmp_path):
    path = write(tmp_path, "a.xacro", xacro(MASS, link("a", "$(arg mass)")))
    (run,) = open_source(path, arguments=["mass:=3"])
    assert (run.frame().mass.sum(), run.scene.robot.arguments) == (3, {"mass": "3"})
    for words, mass in (([], 2), (["mass:=4"], 4), (["--", "mass:=5"], 5)):
        out = io.StringIO()
        assert execute(["run", str(path), "--seconds", "0.01", "--json", *words], out) == 0
        assert json.loads(out.getvalue())["variants"][0]["total_mass"] == mass


def test_a_template_with_no_prefixes_opens_under_any_name(tmp_path):
    text = urdf('<property name="m" value="$(optenv NOT_SET_HERE 4)"/>', link("a", "${m}"))
    assert robot_scene(write(tmp_path, "a.urdf", text)).robot.as_written.builder.body_mass == [4]


LOOP = '<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>'
FAULTS = {
    "no argument 'mas'; did you mean 'mass'": (MASS, "mas:=1"),
    "NAME:=VALUE, not 'mass=1'": (MASS, "mass=1"),
    "give it as side:=VALUE": (link("$(arg side)"),),
    "'lenght' is not defined when evaluating": (link("a", "${lenght}"),),
    r"parts\.xacro' is missing; did you mean 'part\.xacro'": (include("parts.xacro"),),
    "ROS_PACKAGE_PATH": (include("$(find absent)/b.xacro"),),
    r"part\.xacro, line 2: broken XML.*included by a\.xacro": (include("part.xacro"),),
    "none is downloaded": (include("https://example.invalid/b.xacro"),),
    "holds itself": (LOOP,),
    "only defines macros": (MASS,),
    "in 'a', once expanded: a mass can't be negative": (link("a", "${1 - 2}"),),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_gets_one_line(tmp_path, capfd, cause):
    text, *arguments = FAULTS[cause]
    write(tmp_path, "part.xacro", xacro("<link name=b/>"))
    with pytest.raises(InputError, match=cause) as caught:
        robot_scene(write(tmp_path, "a.xacro", xacro(text)), arguments=arguments)
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("${open('made', 'w')}", "'open' is not defined"),
        ("${__import__('os').mkdir('made')}", "cannot use '__import__'"),
        ("${[f.__globals__ for f in [xacro.fatal]]}", "cannot use '__globals__'"),
        ("${(x for x in []).gi_frame}", "cannot use 'gi_frame'"),
        ("${python.vars(python.type(math))}", "cannot use 'vars'"),
        ("${python.root}", "'root' is not defined"),
        ("${('%c0.real%c' % (123, 125)).format(1)}", r"cannot use '0\.real'"),
        ("$(eval dirname.gi_frame)", "cannot use 'gi_frame'"),
        ("${xacro.load_yaml('unit.yaml')}", "cannot use '__class__'"),
        ("${xacro.load_yaml('call.yaml')}", "constructor"),
        ("$(command mkdir made)", "Unknown substitution command"),
    ],
)
def test_an_expression_reaches_nothing_of_python(tmp_path, monkeypatch, expression, cause):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "unit.yaml", "a: !degrees '[x.__class__ for x in [1]]'")
    write(tmp_path, "call.yaml", "a: !!python/object/apply:os.mkdir [made]")
    with pytest.raises(InputError, match=cause):
        expand(write(tmp_path, "a.xacro", xacro(link(expression))))
    assert not (tmp_path / "made").exists()


def test_an_endless_expansion_can_be_cancelled_and_has_a_limit(tmp_path, monkeypatch):
    path = write(tmp_path, "a.xacro", xacro(link("${python.sum(python.range(10**15))}")))

    def cancel(*_):
        raise CancelledError

    with reporting_to(cancel), pytest.raises(CancelledError):
        expand(path)
    monkeypatch.setattr(limits, "XACRO_SECONDS", 0)
    with pytest.raises(InputError, match="past the limit of 0 s"):
        expand(path)


@pytest.mark.parametrize(("words", "title"), [((), "ur"), (("name:=arm",), "arm")])
def test_the_robots_name_may_come_from_an_argument_that_follows_it(tmp_path, words, title):
    text = xacro('<xacro:arg name="name" default="ur"/>', link("a")).replace("test", "$(arg name)")
    assert robot_scene(write(tmp_path, "a.xacro", text), arguments=words).title == title
