"""The friction of an MJCF's <pair> is an edit: in copies, in an export, and as a grasp's cure."""

import mujoco
import pytest

from exported import export, left_out
from robot_files import opened, place, write
from steelviz.analysis.findings import check_run
from steelviz.sources.sandbox import Sandbox

G, MASS, SQUEEZE = 9.81, 0.3, 5.0
FINGER = """<body name="{0}" pos="{1} 0 0.35">
    <joint name="{0}" type="slide" axis="{2} 0 0" damping="5"/>
    <geom name="{0}" type="box" size=".01 .025 .3" mass="0.05"/></body>"""
GRIPPER = f"""<mujoco><option timestep="0.004" cone="elliptic" noslip_iterations="5"/>
    <default><pair friction="0.28 0.28 0.007"/></default>
    <worldbody>{FINGER.format("left", -0.04, 1)}{FINGER.format("right", 0.04, -1)}
    <body name="can" pos="0 0 0.5"><freejoint/>
      <geom name="can" type="box" size=".03 .02 .05" mass="{MASS}"/></body></worldbody>
    <contact><pair geom1="left" geom2="can"/><pair geom1="right" geom2="can"/></contact>
    <actuator><motor joint="left"/><motor joint="right"/></actuator>
    <keyframe><key ctrl="{SQUEEZE} {SQUEEZE}"/></keyframe></mujoco>"""


@pytest.fixture
def gripper(tmp_path):
    return write(tmp_path, "gripper.xml", GRIPPER)


def speeds_of_three_copies(path, engine, edits):
    """How fast each can falls after 0.2 s."""
    sandbox = Sandbox(opened(path, engine=engine))
    sandbox.add("box", (1.0, 0.0, 0.1), size=0.1)  # MuJoCo's model is then no longer the file's
    sandbox.copy(3)
    run = sandbox.run
    run.update(edits)
    run.advance(50)
    cans = [run.geometry.bodies.label.index(f"can@{world}") for world in range(3)]
    return -run.frame().velocities[cans, 2]


def test_each_copy_slips_by_the_friction_of_its_own_pairs(gripper):
    edits = {"pair:*:can@1:friction": 0.2, "pair:*:can@2:friction": 1.0}
    wanted = [0.2 * max(G - 2 * mu * SQUEEZE / MASS, 0.0) for mu in (0.28, 0.2, 1.0)]
    assert speeds_of_three_copies(gripper, "steelviz", edits) == pytest.approx(wanted, abs=0.01)


def test_on_mujoco_the_edit_of_a_copy_acts_as_that_of_the_file(gripper, tmp_path):
    """MuJoCo's fingers hop on what slides, so Coulomb's law holds only roughly there."""
    edited = speeds_of_three_copies(gripper, "mujoco", {"pair:*:can@1:friction": 0.2})
    slippery = write(tmp_path, "slippery.xml", GRIPPER.replace("0.28", "0.2"))
    assert edited[1] == pytest.approx(speeds_of_three_copies(slippery, "mujoco", {})[1], rel=1e-4)
    assert edited[0] == edited[2] < edited[1] / 2


def test_a_check_cures_the_grasp_by_its_pairs_and_the_export_keeps_that(gripper, tmp_path):
    (slip,) = (f for f in check_run(opened(gripper), 100) if f.code == "grasp-slip")
    cure = dict(slip.fix.settings)
    assert set(cure) == {"pair:left:can:friction", "pair:right:can:friction"}

    assert not left_out(export(gripper, cured := tmp_path / "cured.xml", cure))
    mu = cure["pair:left:can:friction"]
    assert mujoco.MjModel.from_xml_path(str(cured)).pair_friction[0, :3].tolist() == [mu, mu, 0.007]
    assert place(opened(cured, 0.4), "can")[2] == pytest.approx(0.5, abs=0.002)
