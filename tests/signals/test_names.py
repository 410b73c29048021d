"""How a name picks joints, bodies, worlds and components, and how a wrong one is refused."""

import numpy as np
import pytest

from robot_files import G, mjcf, opened, write
from steelviz.sim.errors import InputError
from steelviz.sim.signals.catalogue import signal_tree
from steelviz.sources.sandbox import Sandbox

LABELS = ("z", "a:position", "b[0]", "c*", "d@1")  # in the file's order
LINKS = "".join(
    f'<body name="{label}" pos="0.3 0 0"><joint name="{label}" axis="0 0 1"/><geom size="0.05"/>'
    for label in LABELS
)
WORLD = f"""<geom name="floor" type="plane" size="0 0 1"/> <site name="mark" pos="0 1 0"/>
  <body name="base" pos="0 0 0.05"><freejoint name="root"/><geom name="foot" size="0.05"/>
  <site name="imu"/>{LINKS}{"</body>" * len(LABELS)}</body>"""
REST = """<keyframe><key qpos="0 0 0.05 1 0 0 0 0.1 0.2 0.3 0.4 0.5"/></keyframe><sensor>
  <accelerometer name="imu[0]" site="imu"/> <jointpos name="encoder" joint="z"/>
  <contact name="down" geom1="foot" geom2="floor"/>
  <framepos name="seen" objtype="site" objname="imu" reftype="site" refname="mark"/></sensor>"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("snake"), "snake.xml", mjcf(WORLD, REST))


@pytest.fixture(scope="module")
def run(path):
    return opened(path, 0.1, iterations=50)


def read(run, name, world=None):
    return run.simulation.signal(name, world).read(run.simulation)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("joint:*:position", [0.1, 0.2, 0.3, 0.4, 0.5]),
        ("joint:z*:position", [0.1]),
        ("joint:*:position[2]", [0.3]),
        ("joint:z@0:position", 0.1),
        ("joint:a:position:position", 0.2),
        ("joint:b[0]:position", 0.3),
        ("joint:c*:position", 0.4),
        ("joint:d@1:position", 0.5),
        ("joint:root:position", [0, 0, 0.05, 0, 0, 0, 1]),
        ("joint:root[2]:position", 0.05),
        ("body:*:position[2]", [0.05] * 6),
        ("sensor:imu[0]", [0, 0, G]),
        ("sensor:imu[0][2]", G),
        ("com_height", 0.05),
    ],
)
def test_a_name_gives_a_float_or_an_array(run, name, value):
    found = read(run, name)
    assert isinstance(found, np.ndarray if isinstance(value, list) else float)
    assert found == pytest.approx(value, abs=2e-3)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("joint:rot:position", "no joint 'rot'.*'root'"),
        ("joint:z:torque", "ends in one of :position"),
        ("joint:root:target", "takes no drive"),
        ("joint:z@3:position", "no world 3"),
        ("joint:ro*:position", "free joints aside"),
        ("body:base:position[3]", "no component 3"),
        ("contact:base:normal_force", "two bodies"),
        ("contact:base:flor:mu", "no body 'flor'"),
        ("contact:world:world:mu", "never touch"),
        ("sensor:encodr", "'encoder'"),
        ("log:reward", "nothing has been logged"),
        ("com_heigth", "'com_height'"),
        ("", "begin with joint:"),
    ],
)
def test_a_wrong_name_is_refused_with_its_cause(run, name, words):
    with pytest.raises(InputError, match=words):
        read(run, name)


def test_each_name_in_the_tree_reads_with_the_unit_that_it_shows(run):
    nodes = list(signal_tree(run.simulation).signals())
    names = {node.name for node in nodes}
    assert {"energy", "joint:c*:force", "contact:base:world:mu", "sensor:down"} <= names
    for node in nodes:
        signal = run.simulation.signal(node.name)
        values = signal.values(run.simulation)
        assert (signal.unit, len(values)) == (node.unit, len(node.children) or 1)
        for child, component, value in zip(node.children, signal.components, values, strict=False):
            assert child.name == component
            assert read(run, component) == pytest.approx(value, nan_ok=True)


def test_copies_have_the_signals_and_sensors_of_their_own_world(path):
    sandbox = Sandbox(opened(path))
    sandbox.copy(3)
    run = sandbox.run
    run.place(run.geometry.joints.label.index("z@2"), 0, 0.7)
    run.advance(5)
    for name in ("joint:z:position", "sensor:encoder"):
        assert read(run, name) == pytest.approx([0.1, 0.1, 0.7], abs=1e-3)
        assert read(run, name, world=2) == pytest.approx(0.7, abs=1e-3)
    assert read(run, "sensor:encoder@2") == read(run, "joint:z@2:position")
    assert read(run, "joint:*@2:position") == pytest.approx([0.7, 0.2, 0.3, 0.4, 0.5], abs=1e-3)
    assert read(run, "sensor:down").tolist() == [1, 1, 1]
    assert read(run, "contact:base@1:world:normal_force") > 0.0
    assert read(run, "com_height@1") == pytest.approx(0.05, abs=1e-3)
    assert read(run, "residual") == max(read(run, f"residual@{world}") for world in range(3))


def test_an_added_robot_brings_its_sensors_and_a_deleted_one_takes_them(path):
    sandbox = Sandbox(opened(path))
    sandbox.add_robot(path, (0.0, 5.0, 0.0))
    run = sandbox.run
    run.advance(20)
    assert read(run, "sensor:snake/down") == 1  # on the sandbox's floor
    assert read(run, "sensor:snake/seen") == pytest.approx([0, -1, 0.05], abs=1e-3)
    sandbox.delete("base")
    with pytest.raises(InputError, match="is not there"):
        read(sandbox.run, "sensor:encoder")
