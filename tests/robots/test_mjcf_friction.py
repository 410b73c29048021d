"""A pair of geoms has MuJoCo's friction, and an edit of it equals the same change of the file."""

from pathlib import Path

import mujoco
import numpy as np
import pytest

from rigs import H, Rig, add_box, at, new_builder
from robot_files import mjcf, opened, place, played, write
from steelviz.flight import FlightRecorder
from steelviz.formats.saved import load_run, save_run
from steelviz.sources.sandbox import Sandbox
from steelviz_solver import RowKind, newton_differences

ENGINES = ["steelviz", "newton"]
PAIR = '<contact><pair geom1="slope" geom2="runner" friction=".3 .3" {}/></contact>'


def sled(slope, runner, rest=""):
    """Gravity pulls it along with 6 m/s², and down with 10. `slope` is None for no floor."""
    floor = "" if slope is None else f'<geom name="slope" type="plane" size="3 1 .1" {slope}/>'
    body = f"""<body name="sled" pos="0 0 .02"><freejoint/>
        <geom name="runner" type="box" size=".1 .06 .02" {runner}/></body>"""
    return mjcf(floor + body, f'<option gravity="6 0 -10"/>{rest}')


def felt(run):
    """The friction that the sled's speed shows."""
    return (6.0 - run.frame().velocities[0, 0] / run.time) / 10.0


def in_mujoco(text):
    """The sliding, spin and rolling friction of the first contact."""
    model = mujoco.MjModel.from_xml_string(text.replace('pos="0 0 .02"', 'pos="0 0 .019"'))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return data.contact.friction[0, [0, 2, 3]] * (data.contact.dim[0] >= np.array([3, 4, 6]))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("template", "name"),
    [
        (sled('friction="1"', 'friction="{}" priority="1"'), "body:sled"),
        (sled('friction="{}" priority="1"', 'friction="1"'), "shape:slope"),
        (sled('friction=".2" priority="1"', 'friction="{}"'), "shape:runner"),
        (sled('friction="{}"', 'friction=".2" priority="1"'), "body:world"),
        (sled("", 'friction="{}"', PAIR.format("")), "body:sled"),
    ],
    ids=["priority", "the floor's priority", "outranked", "outranked floor", "pair"],
)
@pytest.mark.parametrize("edited", [0.1, 0.5])
def test_an_edit_equals_the_same_change_of_the_file(tmp_path, engine, template, name, edited):
    path = write(tmp_path, "sled.xml", template.format(0.35))
    run = opened(path, 0.1, engine, **{f"{name}:friction": edited})
    assert felt(run) == pytest.approx(in_mujoco(template.format(edited))[0], abs=2e-3)
    shown = run.simulation.signal("contact:sled:world:mu").read(run.simulation)
    assert shown == pytest.approx(in_mujoco(template.format(edited))[0])
    assert len(run.frame().geometry.shapes.label) == 2


@pytest.mark.parametrize("engine", ENGINES)
def test_an_edit_in_mid_run_acts_and_can_be_taken_back(tmp_path, engine):
    run = opened(write(tmp_path, "a.xml", sled("", 'friction=".4" priority="1"')), 0.1, engine)
    for value in (0.1, None):
        run.set("body:sled:friction", value)
        played(run, 0.1)
    assert felt(run) == pytest.approx((0.4 + 0.1 + 0.4) / 3, abs=2e-3)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_added_floor_follows_an_edit_unless_it_has_one_itself(tmp_path, engine):
    path = write(tmp_path, "a.xml", sled(None, 'friction=".5"'))
    edit = {"body:sled:friction": 0.1}
    assert felt(opened(path, 0.1, engine, **edit)) == pytest.approx(0.1, abs=2e-3)
    both = felt(opened(path, 0.1, engine, **edit, **{"shape:floor:friction": 0.3}))
    assert both == pytest.approx(0.3 if engine == "steelviz" else 0.2, abs=2e-3)


@pytest.mark.parametrize(
    ("slope", "runner", "rest"),
    [
        ('condim="6" friction=".5 .02 .01"', 'condim="4" friction=".2 .01 .03" priority="1"', ""),
        ('condim="6" friction=".5 .02 .01" priority="-1"', 'friction=".2"', ""),
        ('condim="4" friction=".1 .02 .01"', 'condim="6" friction=".2 .01 .03"', ""),
        ("", "", PAIR.replace(".3 .3", ".3 .3 .04 .05 .05").format('condim="6"')),
        ('condim="6"', "", PAIR.format('condim="1"')),
    ],
)
def test_spin_and_rolling_friction_are_mujocos(tmp_path, slope, runner, rest):
    text = sled(slope, runner, rest).replace('type="box" size=".1 .06 .02"', 'size=".02"')
    run = opened(write(tmp_path, "a.xml", text), 0.01)
    rows = run.frame().report.rows
    load = rows.impulse[rows.kind == RowKind.CONTACT].sum()
    bounds = [
        max((run.explain(row).upper / load for row in np.flatnonzero(rows.kind == kind)), default=0)
        for kind in (RowKind.FRICTION, RowKind.SPIN, RowKind.ROLLING)
    ]
    assert bounds == pytest.approx(in_mujoco(text), abs=1e-5)


@pytest.mark.parametrize(("geoms", "pair"), [(0.0, 0.02), (0.005, 0.0)])
def test_a_pair_rests_at_its_own_margin(tmp_path, geoms, pair):
    margin = f'margin="{geoms}"'
    text = sled(margin, margin, PAIR.format(f'margin="{pair}"')).replace("6 0 -10", "0 0 -10")
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 500)
    height = place(opened(write(tmp_path, "a.xml", text), 1.0), "sled")[2]
    assert height == pytest.approx(0.02 + pair, abs=1e-5)
    assert height == pytest.approx(data.qpos[2], abs=3e-4)  # its contacts are soft


def many_sleds():
    """Each has a pair with the slope, or a priority, and its friction in its name."""
    bodies, pairs = "", ""
    for index, mu in enumerate((0.1, 0.2, 0.3, 0.4)):
        own = f'friction="{mu}" priority="1"' if index % 2 else ""
        bodies += f"""<body name="{mu}" pos="0 {index} .02"><freejoint/>
            <geom name="{mu}" type="box" size=".1 .06 .02" {own}/></body>"""
        pairs += "" if own else f'<pair geom1="{mu}" geom2="slope" friction="{mu} {mu}"/>'
    world = f'<geom name="slope" type="plane" size="3 1 .1"/>{bodies}'
    return mjcf(world, f'<option gravity="6 0 -10"/><contact>{pairs}</contact>')


def assert_each_has_its_own(run):
    frame = run.frame()
    mu = np.array([float(label.split("@")[0]) for label in frame.geometry.bodies.label])
    assert frame.velocities[:, 0] == pytest.approx((6 - 10 * mu) * run.time, abs=3e-3)


@pytest.mark.parametrize("engine", ENGINES)
def test_many_pairs_on_one_floor(tmp_path, engine):
    assert_each_has_its_own(opened(write(tmp_path, "a.xml", many_sleds()), 0.1, engine))


def test_pairs_survive_a_delete_an_add_copies_and_a_save(tmp_path):
    sandbox = Sandbox(opened(write(tmp_path, "a.xml", many_sleds())))
    sandbox.delete("0.1")
    sandbox.delete(sandbox.add("sphere", (0.0, -2.0, 1.0)))
    sandbox.copy(3)
    assert len(sandbox.run.geometry.bodies.label) == 9
    assert_each_has_its_own(played(sandbox.run, 0.05))
    save_run(tmp_path / "a.steelviz", sandbox.run)
    saved = load_run(tmp_path / "a.steelviz")
    saved.seek(saved.step_count)
    assert_each_has_its_own(played(saved, 0.05))


def test_a_pair_in_a_builder_is_repeated_in_each_world_and_recorded(tmp_path):
    builder, world = new_builder(), new_builder(ground=True)
    add_box(world, at(z=0.05))
    world.joint_qd[0] = 1.0
    world.add_custom_values(
        **{"steel:pair_shape1": 1, "steel:pair_shape2": 0, "steel:pair_friction": (0.2, 0, 0)}
    )
    builder.replicate(world, 2)
    rig = Rig(builder)
    with FlightRecorder(rig.solver, tmp_path, dt=H) as recorder:
        for _ in range(24):
            rig.step()
        saved = load_run(recorder.save(1).path)
    assert rig.qd[::6] == pytest.approx(1.0 - 0.2 * 9.81 * 0.1, abs=1e-3)
    saved.seek(saved.step_count)
    assert played(saved, 0.1).frame().velocities[0, 0] == pytest.approx(
        1.0 - 0.2 * 9.81 * 0.2, abs=1e-3
    )
    assert "steel:pair" in newton_differences(rig.model, {})[0]


def test_newtons_engine_names_the_pairs_that_no_average_can_give(tmp_path):
    text = many_sleds().replace(
        "</contact>", '<pair geom1="0.1" geom2="0.3" friction="9 9"/></contact>'
    )
    notes = opened(write(tmp_path, "a.xml", text), 0.01, "newton").notes
    assert any("are off" in note for note in notes)


def test_a_run_that_was_saved_with_a_twin_goes_on_as_it_did():
    """It is of a sled with a priority and a friction of 0.15, on a slope with 1."""
    run = load_run(Path(__file__).parents[1] / "formats" / "samples" / "twins-1.steelviz")
    assert len(run.geometry.shapes.label) == 3
    run.seek(run.step_count)
    assert felt(played(run, 0.1)) == pytest.approx(0.15, abs=2e-3)


@pytest.mark.parametrize(
    ("kind", "size"), [("sphere", ".04"), ("capsule", ".03 .01"), ("cylinder", ".06 .04")]
)
@pytest.mark.parametrize("inherited", [".02 .02 .02", ".5 .5 .5"])
def test_sizes_that_a_type_does_not_use_are_left_out(tmp_path, kind, size, inherited):
    world = f"""<geom type="plane"/><body name="a" pos="0 0 .04"><freejoint/>
        <geom type="{kind}" size="{size}"/></body>"""
    text = mjcf(world, f'<default><geom size="{inherited}"/></default>')
    run = opened(write(tmp_path, "a.xml", text), 0.1)
    used = [*map(float, size.split())]
    assert run.frame().geometry.shapes.scale[1] == pytest.approx([*used, 0, 0][:3])
    assert place(run, "a") == pytest.approx([0.0, 0.0, 0.04], abs=1e-4)
