"""A finding is blamed only on what explains it, and names an edit that came just before."""

from dataclasses import replace

from planted import PLANTED, RESTING, lesson
from robot_files import mjcf, opened, write
from steelviz.analysis.findings import Severity, check_run, try_fixes
from steelviz.analysis.findings.causes import with_causes


def by_code(findings):
    return {finding.code: finding for finding in findings}


def test_a_cube_that_is_made_too_heavy_slips_because_of_its_mass(shared, tmp_path):
    folder = shared / "robots/robotiq_2f85"
    world = """<body name="cube" pos="0 0 .15"><freejoint/>
        <geom type="box" size=".015 .015 .015"/></body>
        <body name="shelf" mocap="true" pos="0 0 .133">
        <geom type="box" size=".005 .04 .002"/></body>"""
    rest = f'<include file="{folder}/2f85.xml"/><compiler meshdir="{folder}/assets"/>'
    run = opened(write(tmp_path, "grasp.xml", mjcf(world, rest)), 1.0, fingers_actuator=255)
    run.hold(run.geometry.bodies.label.index("shelf"), (0, 0.3, 0.125, 0, 0, 0, 1))
    run.advance(250)
    edited = run.step_count
    run.set("body:cube:mass", 15.0)
    slip = by_code(check_run(run, edited + 100, fixes=False))["grasp-slip"]
    assert slip.cause is None
    assert f"just after body:cube:mass was set to 15 at step {edited}" in slip.message


def test_a_fault_that_is_long_over_is_no_cause():
    run = PLANTED["start-overlap"].faulty.open()
    run.advance(480)
    run.set("baumgarte", 0.0)
    run.advance(240)
    run.set("body:cube:pose", "0 0 1 0 0 0 1")
    run.set("shape:*:gap", 0.0)
    run.set("world:*:gravity_z", -300.0)
    found = by_code(check_run(run, run.step_count + 120, fixes=False))
    late = [f for f in found.values() if f.time > 3.0 and f.severity is not Severity.INFO]
    assert "start-overlap" in found
    assert late and all(finding.cause != "start-overlap" for finding in late)


def test_a_cause_stays_where_its_cure_helps():
    run = lesson("loop-closure", 1.5).open()
    gap = by_code(check_run(run, 360))["loop-open"]
    assert gap.cause == "not-converged"
    assert gap.message.count("Likely cause") == 1


def test_a_cause_goes_where_its_cure_does_not_help():
    run = RESTING.but(free_body_constraint_max=1).open()
    found = by_code(check_run(run, 120, fixes=False))
    assert found["penetration"].cause == "rows-dropped"
    found["rows-dropped"] = replace(found["rows-dropped"], remedies=({"iterations": 24},))
    sinking = by_code(try_fixes(run, list(found.values())))["penetration"]
    assert sinking.cause is None
    assert "Likely cause" not in sinking.message


def test_a_note_that_causes_nothing_after_all_is_a_note_again():
    found = check_run(RESTING.but(free_body_constraint_max=1).open(), 120, fixes=False)
    found[0] = replace(found[0], is_harmless_alone=True)
    linked = with_causes(found, {"penetration": "rows-dropped"})
    assert by_code(linked)["rows-dropped"].severity is Severity.WARNING
    assert with_causes(linked, {})[-1].severity is Severity.INFO


def test_an_edit_that_makes_an_old_slip_worse_is_named_and_the_solve_is_not_blamed(shared):
    run = opened(shared / "robots/robotiq_2f85/scene.xml", 1.0)
    run.set("fingers_actuator", 255)
    run.advance(1000)
    run.set("body:object:mass", 5.0)
    slip = by_code(check_run(run, 1700, fixes=False))["grasp-slip"]
    assert slip.cause is None
    assert "just after body:object:mass was set to 5 at step 1500" in slip.message
