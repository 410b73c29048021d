"""What the inspector reads of a run, against statics and against how the solvers behave."""

import math

import pytest

from exported import export, left_out
from robot_files import mjcf, write
from steelviz.protocol.inspection import Property, Reading, Remark, Subject, Touch
from steelviz.session.inspector.subject import inspect
from steelviz.sources.opening import open_source

G, SLOPE = 9.81, math.radians(40.0)
ENGINES = ["steelviz", "mujoco"]
PAIR = '<contact><pair geom1="slope" geom2="runner" friction="0.25 0.25"/></contact>'


def opened(tmp_path, text, engine="steelviz", **settings):
    return open_source(str(write(tmp_path, "a.xml", text)), engine=engine, settings=settings)[0]


def sled(tmp_path, engine="steelviz", slope="", runner="", mix="max", more="", **settings):
    """A 2 kg sled with a friction of 0.2, on a slope with 0.5."""
    text = f"""<mujoco><option timestep="0.002" cone="elliptic" fricmix="{mix}"
        gravity="{G * math.sin(SLOPE)} 0 {-G * math.cos(SLOPE)}"/><worldbody>
        <geom name="slope" type="plane" size="0 0 1" friction="0.5" {slope}/>
        <body name="sled" pos="0 0 0.01"><joint name="x" type="slide" axis="1 0 0"/>
          <joint name="z" type="slide"/>
          <geom name="runner" type="box" size=".1 .1 .01" mass="2" friction="0.2" {runner}/>
        </body></worldbody>{more}</mujoco>"""
    return opened(tmp_path, text, engine, **settings)


def lines(found, kind):
    return [line for section in found.sections for line in section.lines if isinstance(line, kind)]


def figures(found):
    return {line.title: line.value for line in lines(found, Reading | Property)}


def warnings(found):
    return [remark for remark in lines(found, Remark) if remark.is_warning]


def offers(found):
    return [remark for remark in lines(found, Remark) if remark.changes]


def contact(run):
    for _ in range(100):  # MuJoCo's sled hops as it slides
        if touches := lines(inspect(run, Subject("sled")), Touch):
            return inspect(run, touches[0].link)
        run.advance()
    raise AssertionError("the sled never touches")


def mu_by_motion(run):
    """From the momentum that it has gained along the slope and across it."""
    run.reset()
    run.advance(100)
    along, _, across = (
        run.frame().velocities[run.geometry.bodies.label.index("sled"), :3] / run.time
    )
    return (G * math.sin(SLOPE) - along) / (G * math.cos(SLOPE) + across)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("model", "mu", "words"),
    [
        ({}, 0.5, "the larger"),
        ({"mix": "min"}, 0.2, "the smaller"),
        ({"mix": "geometric"}, math.sqrt(0.1), "the geometric mean"),
        ({"runner": 'priority="1"'}, 0.2, "sled alone, which has the higher priority"),
        ({"more": PAIR}, 0.25, "a pair with its own friction"),
        ({"runner": 'condim="1"', "slope": 'condim="1"'}, 0.0, "condim is 1"),
    ],
)
def test_a_contact_has_the_mu_that_the_sled_slides_with(tmp_path, engine, model, mu, words):
    run = sled(tmp_path, engine, **model)
    assert mu_by_motion(run) == pytest.approx(mu, abs=0.005)
    found = contact(run)
    assert figures(found)["μ"] == pytest.approx(mu, abs=1e-6)
    rule = next(remark for remark in lines(found, Remark) if not remark.is_warning)
    assert words in rule.text and "overrides" not in rule.text


def test_the_forces_of_a_contact_that_slips_and_of_one_that_holds(tmp_path):
    run = sled(tmp_path, friction_combine="average", contact_friction_scale=2.0)
    run.advance(50)
    shown, load = figures(found := contact(run)), 2.0 * G * math.cos(SLOPE)
    assert [shown[name] for name in ("μ", "Normal force", "Friction force", "Limit used")] == (
        pytest.approx([0.7, load, 0.7 * load, 100.0], rel=0.01)
    )
    assert "It slips" in found.sections[0].lines[0].text
    run.set("shape:slope:friction", 1.0)
    assert figures(contact(run))["μ"] == pytest.approx(1.2)  # before any step has used it
    run.advance(100)
    assert figures(contact(run))["Limit used"] == pytest.approx(
        100 * math.tan(SLOPE) / 1.2, rel=0.02
    )
    assert not warnings(contact(run))


@pytest.mark.parametrize(
    ("engine", "model"),
    [
        *((engine, {}) for engine in ENGINES),
        *((engine, {"slope": 'priority="1"'}) for engine in ENGINES),
        *(
            (engine, {"runner": 'condim="1"', "slope": 'condim="1" priority="1"'})
            for engine in ENGINES
        ),
        *((engine, {"more": PAIR}) for engine in ENGINES),
    ],
)
def test_an_ignored_edit_says_so_and_its_offers_work(tmp_path, engine, model):
    run = sled(tmp_path, engine, **model)
    before = mu_by_motion(run)
    assert not offers(contact(run))
    run.set("body:sled:friction", 0.4)
    assert mu_by_motion(run) == pytest.approx(before, abs=1e-6)
    assert "Your friction of 0.4 is not used" in offers(contact(run))[0].text
    run.reset()  # it touches nothing yet
    for _ in range(2):
        for offer in offers(inspect(run, Subject("sled"))):
            run.update(offer.changes)
    assert mu_by_motion(run) == pytest.approx(0.4, abs=0.005)
    assert not offers(contact(run))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_pairs_friction_is_edited_at_its_contact_and_taken_back(tmp_path, engine):
    run = sled(tmp_path, engine, more=PAIR)
    (own,) = (line for line in lines(contact(run), Property) if line.title == "This pair")
    assert (own.option.name, own.value) == ("pair:slope:runner:friction", 0.25)
    for value, mu in ((0.6, 0.6), (None, 0.25)):
        run.set(own.option.name, value)
        assert mu_by_motion(run) == pytest.approx(mu, abs=0.005)
        assert figures(contact(run))["μ"] == pytest.approx(mu)


def test_an_edit_that_another_overrides_offers_to_remove_that_one(tmp_path):
    run = sled(tmp_path, mix="min")
    run.update({"shape:runner:friction": 0.1, "body:sled:friction": 0.3})
    (offer,) = offers(inspect(run, Subject("sled")))
    run.update(offer.changes)
    assert mu_by_motion(run) == pytest.approx(0.3, abs=0.005)


LIFT = """<body name="load" pos="0 0 1"><joint name="lift" type="slide" range="-1 1"/>
    <geom name="block" type="box" size=".1 .2 .3" mass="2"/></body>"""


@pytest.mark.parametrize("engine", ENGINES)
def test_a_servo_shows_the_weight_that_it_holds_and_its_limit(tmp_path, engine):
    servo = '<actuator><position name="up" joint="lift" kp="2000" kv="120"/></actuator>'
    run = opened(tmp_path, mjcf(LIFT, servo), engine, up=0.1)
    run.advance(round(0.6 / run.dt))
    shown = figures(inspect(run, Subject(joint="lift")))
    names = ("Control: up", "Target", "Position", "Force", "Stiffness (ke)", "Upper limit")
    wanted = [0.1, 0.1, 0.1 - 2 * G / 2000, 2 * G, 2000, 1.0]
    assert [shown[name] for name in names] == pytest.approx(wanted, rel=0.01)
    assert figures(inspect(run, Subject(shape="block")))["Size"] == pytest.approx((0.2, 0.4, 0.6))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("edits", "array", "wanted"),
    [
        ({"target": 0.3, "target_ke": 2000.0, "target_kd": 120.0}, "joint_q", 0.3 - 2 * G / 2000),
        ({"target_velocity": 0.5, "target_kd": 200.0}, "joint_qd", 0.5 - 2 * G / 200),
        ({"rest": 0.3, "stiffness": 2000.0, "damping": 120.0}, "joint_q", 0.3 - 2 * G / 2000),
    ],
)
def test_targets_and_a_springs_rest_are_edits(tmp_path, engine, edits, array, wanted):
    free = (
        '<body pos="2 0 1"><freejoint/><geom size=".1"/></body>'  # sets coordinates and DOFs apart
    )
    run = opened(tmp_path, mjcf(free + LIFT), engine)
    run.advance(2)
    run.update({f"joint:lift:{key}": value for key, value in edits.items()})
    for again in (run.reset, lambda: run.seek(70), lambda: None):
        run.advance(round(0.6 / run.dt))
        assert getattr(run.frame(), array)[-1] == pytest.approx(wanted, abs=1e-3)
        again()


def test_a_ball_joint_is_given_a_cone(tmp_path):
    arm = """<body pos="0 0 2"><joint name="hip" type="ball"/>
        <geom size=".05" pos="0.3 0 0"/></body>"""
    run = opened(tmp_path, mjcf(arm), enable_joint_limits=True)
    run.set("joint:hip:cone_angle", 0.4)
    run.advance(round(0.5 / run.dt))
    turn = figures(inspect(run, Subject(joint="hip")))["Quaternion"]
    assert 2.0 * math.acos(turn[3]) == pytest.approx(0.4, abs=0.02)
    assert run.frame().joint_cones[0] == pytest.approx([0, 0.4, 0.4])  # as it is drawn, about x


def test_shapes_that_share_their_friction_are_read_together(tmp_path):
    pads = "".join(
        f'<geom type="box" size=".05 .1 .01" pos="{x} 0 0" mass="1" friction="0.5"/>'
        for x in (-0.1, 0.0, 0.1)
    )
    world = f"""<geom type="plane" size="0 0 1" friction="0.5"/>
        <body name="sled" pos="0 0 0.01"><freejoint/>{pads}</body>"""
    run = opened(tmp_path, mjcf(world), **{"world:*:gravity_x": 0.25 * G})
    run.advance(100)
    (touch,) = lines(inspect(run, Subject("sled")), Touch)
    assert (touch.force, touch.state) == (pytest.approx(3 * G, rel=0.01), "holds")
    assert figures(inspect(run, touch.link))["Limit used"] == pytest.approx(50.0, rel=0.05)


def test_the_gallerys_grasp_is_cured_by_an_edit_that_outlasts_a_reset():
    (run,) = open_source("mimic-gripper", [2])
    run.set("body:box:friction", 1.0)
    run.reset()
    run.advance(round(1.5 / run.dt))
    touches = lines(inspect(run, Subject("box")), Touch)
    assert [(each.mu, each.state) for each in touches] == [(pytest.approx(0.575), "holds")] * 2


@pytest.mark.parametrize("engine", ENGINES)
def test_a_joint_that_a_tendon_drives_shows_that_tendons_force_and_limit(tmp_path, engine):
    more = """<tendon><fixed name="rope"><joint joint="lift" coef="2"/></fixed></tendon>
        <actuator><position name="up" tendon="rope" kp="500" forcerange="-5 5"/></actuator>"""
    run = opened(tmp_path, mjcf(LIFT, more), engine, up=1.0)
    run.advance(5)
    found = inspect(run, Subject(joint="lift"))
    assert [figures(found)[name] for name in ("Drive force", "Force")] == pytest.approx([5, 10])
    assert "effort limit" in warnings(found)[0].text


def test_an_export_names_the_targets_that_a_file_cannot_hold(tmp_path):
    edits = {"joint:lift:target": 0.2, "joint:lift:rest": 0.1, "shape:block:friction": 0.3}
    report = export(write(tmp_path, "a.xml", mjcf(LIFT)), tmp_path / "b.xml", edits)
    assert left_out(report) == {"joint:lift:target", "joint:lift:rest"}
    assert 'friction="0.3' in (tmp_path / "b.xml").read_text()
