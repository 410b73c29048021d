import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steelviz.analysis.breakpoints import FORMS, Watch, parse_breakpoint
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz_scenes import new_builder
from steelviz_solver import RowKind
from toys import G, add_cube, at, euler_drop, falling, resting, toy

H = 1 / 240


def first_hit(run, *texts, steps=200):
    return Watch([parse_breakpoint(text, run) for text in texts]).advance(run, steps)


def steps_to_fall(distance):
    return next(n for n in range(1000) if euler_drop(n, H) > distance)


def dropped_on_a_table(_values):
    builder = new_builder()
    builder.add_ground_plane()
    add_cube(builder, "cube", at(0.0, 0.0, 0.2))
    add_cube(builder, "room/table, (old)", at(0.0, 0.0, 0.05))
    return builder


@pytest.fixture(scope="module")
def table():
    return Run(toy(dropped_on_a_table))


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
@pytest.mark.parametrize("amount", ["1", "1 m/s", "100cm/s", "3.6 km/h", "1e3 mm/s"])
def test_it_stops_on_the_step_that_passes_a_speed(amount, engine):
    run = Run(toy(falling), engine=engine)
    hit = first_hit(run, f"speed(cube) > {amount}")
    assert hit.step + 1 == run.step_count == math.ceil(1.0 / (G * H))
    assert hit.body == 0 and run.stopped is None


def test_a_metric_is_tested_between_frames_too():
    hit = first_hit(Run(toy(falling)), "z <= 900 mm")
    assert hit.step + 1 == steps_to_fall(0.1) and (hit.step + 1) % 8
    assert hit.reason == f"z <= 900 mm: it is {1e3 * (1 - euler_drop(hit.step + 1, H)):.4g} mm"


def test_an_angular_speed_takes_degrees():
    def twist(stage):
        stage.write("body_f", (0, 5), 0.01)

    run = Run(toy(falling, on_step=twist))
    inertia = 0.1**2 / 6
    hit = first_hit(run, "angular_speed(cube) > 45 deg/s")
    assert hit.step + 1 == math.ceil(math.radians(45) / (0.01 / inertia * H))


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_a_contact_begins_when_it_pushes_and_not_when_it_gets_a_row(engine):
    run = Run(toy(dropped_on_a_table), engine=engine)
    hit = first_hit(run, "contact(table, (old), 'cube')", "contact(cube, world)")
    assert hit.step + 1 == steps_to_fall(0.05) and hit.text.endswith("'cube')")
    rows = run.frame().report.rows
    assert rows.impulse[row_keys(rows) == hit.row] > 0.0


def test_penetration_and_residual_name_their_row():
    run = Run(toy(resting), settings={"iterations": 0})
    assert first_hit(run, "residual(limit) > 0", steps=1) is None
    hit = first_hit(run, "penetration > 2 mm")
    assert hit.step == steps_to_fall(0.002)  # a step's rows are of the state before it
    assert "contact row 'cube / world'" in hit.reason
    rows = run.frame().report.rows
    assert rows.kind[row_keys(rows) == hit.row] == RowKind.CONTACT
    run.reset()
    assert first_hit(run, f"residual > {0.99 * G * H}").step == 0


def test_an_overflow_names_the_buffer():
    hit = first_hit(Run(toy(resting), settings={"free_body_constraint_max": 3}), "overflow")
    assert hit.step == 0 and "free_body_constraint_max is 3, and 8 were needed" in hit.reason
    assert first_hit(Run(toy(resting)), "overflow", steps=5) is None


def test_a_run_goes_on_after_a_hit():
    run = Run(toy(falling))
    watch = Watch([parse_breakpoint(text, run) for text in ("speed(cube) > 0.1", "z < 0.9")])
    assert [watch.advance(run, 100).text for _ in range(2)] == ["speed(cube) > 0.1", "z < 0.9"]
    assert watch.advance(run, 10) is None
    watch.rearm()
    assert watch.advance(run, 1).text == "speed(cube) > 0.1"


def test_every_form_that_is_offered_parses(table):
    for form in FORMS:
        text = form.replace("BODY", "cube", 1).replace("BODY", "world").replace("METRIC", "z")
        text = text.replace("SIGNAL", "body:cube:contact_force")
        assert parse_breakpoint(text, table).text == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("residul > 1", "did you mean 'residual'"),
        ("residual(closur) > 1", "did you mean 'closure'"),
        ("speed(cub) > 1", "did you mean 'cube'"),
        ("speed > 1", r"speed\(BODY\)"),
        ("overflo", "did you mean 'overflow'"),
        ("penetration > 2 kg", "takes m, cm, mm"),
        ("penetration > deep", "a number must follow >"),
        ("penetration > 1e999", "a number must follow >"),
        ("contact(cube)", "two bodies"),
        ("contact(cube, cube)", "itself"),
        ("residual = 1", "the forms are"),
        ("residual > 1 and z < 2", "no quantity"),
        ("__import__('os').getcwd() > 0", "no quantity"),
        ("", "the forms are"),
    ],
)
def test_a_slip_is_named(table, text, cause):
    with pytest.raises(InputError, match=cause):
        parse_breakpoint(text, table)


PIECES = ["speed", "contact", "residual", "metric", "cube", "z", "1", "e", "mm", *"(),<>='\n -."]


@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
def test_any_text_parses_or_gets_one_line(table, text):
    try:
        assert parse_breakpoint(text, table).text == text.strip()
    except InputError as error:
        assert str(error).startswith("cannot break on") and "\n" not in str(error)
