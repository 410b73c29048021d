"""A user's edit of a value that one of the scene's controls sets too."""

import pytest

from steelviz.sources.opening import open_source


@pytest.mark.parametrize(
    ("scene", "name", "control"),
    [
        ("drive-saturation", "joint:arm:effort_limit", "effort_limit"),
        ("torsional-patch", "shape:*:friction", "mu"),
        ("joint-speed-limits", "joint:axle:velocity_limit", "top_speed"),
        ("joint-limits", "joint:pendulum:limit_upper", "limit"),
    ],
)
def test_an_edit_outlasts_a_reset_until_the_control_changes(scene, name, control):
    (run,) = open_source(scene, [0])
    steps = round(0.1 / run.dt)
    run.set(name, 0.125)
    run.advance(steps)
    poses = run.frame().poses.copy()
    assert run.value(name) == 0.125
    run.reset()
    assert run.value(name) == 0.125
    run.advance(steps)
    assert run.value(name) == 0.125
    assert run.frame().poses == pytest.approx(poses, abs=1e-6)
    run.set(control, 0.9 * run.settings[control])
    run.advance(steps)
    assert run.value(name) != 0.125


def test_the_control_still_sets_what_the_edit_does_not_name():
    (run,) = open_source("torsional-patch", [0], {"mu": "0.25"})
    *others, edited = run.geometry.shapes.label
    run.set(f"shape:{edited}:friction", 0.125)
    run.reset()
    run.advance(2)
    assert list(run.simulation.read("shape_material_mu")) == [0.25] * len(others) + [0.125]
