"""A check reads rows from a log on the device, and those of new steps several at a time.

Where a step's report has been asked for, which the host puts together, it takes that. Both must
agree.
"""

from dataclasses import fields

import numpy as np
import pytest
import warp as wp

from like_a_gpu import copy_as_on_a_gpu, lay_out_as_on_a_gpu
from planted import PLANTED, case, lesson
from steelviz.analysis.findings import check_run
from steelviz.analysis.findings.inspection import Inspection
from steelviz.analysis.findings.steps import InspectedSteps
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox
from steelviz_scenes import new_builder
from steelviz_solver import RowKind, Rows, row_log
from steelviz_solver.data.records import read_records
from toys import falling

ARM = """<mujoco><option timestep="0.002"/><worldbody><geom type="plane" size="1 1 1"/>
<body name="arm" pos="0 0 0.3"><joint name="hinge" axis="0 1 0" range="-20 0.5"/>
<geom size="0.05" pos="0.2 0 0"/></body>
<body name="puck" pos="1 0 0.05"><freejoint/>
<geom name="puck" type="box" size=".05 .05 .05"/></body>
<geom name="mat" type="box" size=".5 .5 .001" pos="1 0 0" contype="0" conaffinity="0"/></worldbody>
<contact><pair geom1="puck" geom2="mat" friction="0.3 0.9 0.005 0.0001 0.0001"/></contact>
<tendon><fixed name="cord" stiffness="3"><joint joint="hinge" coef="1"/></fixed></tendon>
<actuator><position name="servo" joint="hinge" kp="5"/></actuator></mujoco>"""
CHATTER = """
PERIOD = 0.02
def control(robot, memory):
    memory["sign"] = -memory.get("sign", 1)
    robot.set("servo", 0.2 * memory["sign"])
"""


def arm(folder, budget=2**30):
    (folder / "arm.xml").write_text(ARM)
    (folder / "chatter.py").write_text(CHATTER)
    return open_source(folder / "arm.xml", [0], controller=folder / "chatter.py", budget=budget)[0]


def copied(run, worlds=3):
    sandbox = Sandbox(run)
    sandbox.copy(worlds)
    return sandbox.run


def judgement(run, steps, observe=None):
    inspection = Inspection(run, steps, observe)
    inspection.proceed("", None)
    return repr(inspection.findings()), repr(inspection.collector.figures())


def assert_judged_alike(new_run, seconds):
    """Returns the findings, as text."""
    past = new_run(2**30)
    steps = round(seconds / past.dt)
    past.advance(steps)
    expected = judgement(past, steps, observe=lambda probe: probe.report())
    assert judgement(past, steps) == expected
    for budget in (0, 2**30):
        assert judgement(new_run(budget), steps) == expected
    return expected[0]


def assert_logs_its_reports(new_run, steps=24):
    """Returns the rows of the last batch."""
    logged, reported, longest = new_run(), new_run(), 0
    while logged.step_count < steps:
        probe = logged.advance_batch(steps - logged.step_count)
        batch = InspectedSteps.of_batch(probe, probe.batch)
        longest = max(longest, batch.count)
        for at in range(batch.count):
            reported.advance()
            reported.probe().report()
            ours, theirs = batch.between(at, at + 1), InspectedSteps.of(reported.probe())
            assert (ours.index, ours.times) == (theirs.index, theirs.times)
            for name in ("given", "solved", "tendon_speeds"):
                np.testing.assert_equal(getattr(ours, name), getattr(theirs, name))
            for field in fields(Rows):
                pair = (getattr(row_log.as_rows(each.rows), field.name) for each in (ours, theirs))
                np.testing.assert_array_equal(*pair, err_msg=field.name, strict=True)
    assert longest > 1
    return row_log.as_rows(batch.rows.copy())


@pytest.mark.parametrize(
    "code",
    [
        *("rows-dropped", "not-converged", "blow-up", "energy-gain", "tunnelling"),
        *("penetration", "creep", "mass-ratio", "start-overlap"),
    ],
)
def test_a_planted_fault_is_judged_as_from_the_reports(code):
    faulty = PLANTED[code].faulty
    assert code in assert_judged_alike(lambda budget: faulty.open(budget=budget), faulty.seconds)


def test_a_controlled_robot_is_judged_as_from_the_reports(tmp_path):
    assert "action-chatter" in assert_judged_alike(lambda budget: arm(tmp_path, budget), 0.6)


def test_a_world_that_is_lost_within_a_batch_is_judged_as_from_the_reports():
    def push(stage):
        if stage.time > 0.1:
            stage.write("body_f", 0, [3e37, 0.0, 0.0, 0.0, 0.0, 0.0])

    def two_worlds(values):
        builder = type(world := falling(values))()
        builder.replicate(world, 2)
        return builder

    lost = case(two_worlds, 2.0, {"dt": 0.02, "body:*:mass": 0.05}, on_frame=push, fps=2)
    assert "non-finite" in assert_judged_alike(lambda budget: lost.open(budget=budget), 2.0)


def test_the_log_has_the_rows_of_tendons_limits_and_elliptic_friction(tmp_path):
    rows = assert_logs_its_reports(lambda: arm(tmp_path))
    assert (rows.axis_share < 1.0).any()
    assert len(set(rows.part[rows.kind == RowKind.LIMIT])) == 1  # the far one is idle


@pytest.mark.parametrize("scene", ["body-speed-limits", "spin-rolling", "loop-closure"])
def test_the_log_has_the_rows_of_a_scene(scene):
    assert len(assert_logs_its_reports(lesson(scene, 0.0).open))


def test_the_log_has_the_rows_of_many_worlds_with_a_gpus_threads(tmp_path, monkeypatch):
    lay_out_as_on_a_gpu(monkeypatch)
    assert set(assert_logs_its_reports(lambda: copied(arm(tmp_path))).world) == {0, 1, 2}


def test_a_step_whose_rows_outgrow_the_log_is_judged_from_its_report(monkeypatch):
    monkeypatch.setattr(row_log, "ROOM", 200)
    faulty = PLANTED["not-converged"].faulty
    assert faulty.open().advance_batch(8).batch is None
    assert "not-converged" in assert_judged_alike(lambda b: faulty.open(budget=b), faulty.seconds)


@pytest.mark.parametrize("build", [falling, lambda _: new_builder()])
def test_steps_with_no_rows_are_judged(build):
    assert assert_judged_alike(lambda budget: case(build, 0.1).open(budget=budget), 0.1) == "[]"


def test_a_check_reads_a_gpu_four_times_for_a_batch(monkeypatch):
    copy_as_on_a_gpu(monkeypatch)
    run, reads, read = lesson("loop-closure", 0.0, dt=1 / 2400).open(), [], wp.array.numpy
    check_run(run, 65, fixes=False)

    def as_from_cuda(array, count):
        return (
            read_records(array, count)
            if array.dtype is row_log.LoggedRow
            else array.numpy()[:count]
        )

    monkeypatch.setattr(row_log, "host_view", as_from_cuda)
    monkeypatch.setattr(wp.array, "numpy", lambda array: reads.append(array) or read(array))
    assert len(run.advance_batch(12).batch.steps.row_ends) == 12
    assert len(reads) == 4
