"""Changing options, and the way back."""

import math

import pytest

from steelviz.protocol.sources import Request
from steelviz.workbench.panels.options import SLIDER_TICKS, is_fixed, slider_tick, slider_value
from steelviz.workbench.text.search import grouped_options, option_matches
from steelviz_solver import OPTIONS, Option


def values_of(bench, name):
    bench.settle()
    return [variant.frame.settings[name] for variant in bench.snapshot.variants]


def test_an_edit_goes_to_the_focused_variant_and_keeps_its_state(bench):
    bench.open_paused("falling")
    bench.step(4)
    bench.editor.type_option("iterations", "7")
    assert values_of(bench, "iterations") == [2, 7, 12]
    assert bench.variant.frame.step == 4
    assert bench.variant.title == "iterations=7 (edited from: plain)"


def test_an_edit_to_all_reverts_to_each_variants_own_value(bench):
    bench.open_paused("falling")
    bench.editor.edit_all = True
    bench.editor.set_option("iterations", 7)
    bench.editor.set_option("baumgarte", 0.5)
    assert values_of(bench, "iterations") == [7, 7, 7]
    bench.editor.revert("iterations")
    assert values_of(bench, "iterations") == [2, 12, 12]
    bench.editor.revert_all()
    assert values_of(bench, "baumgarte") == [0.2] * 3
    assert not bench.editor.can_revert


def test_a_setting_from_the_command_line_shows_as_an_edit(bench):
    bench.open(Request("falling", [0], {"iterations": "9"}))
    bench.settle()
    assert bench.variant.title == "iterations=9 (edited from: few)"
    bench.editor.revert_all()
    assert values_of(bench, "iterations") == [2]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("cfm", "1e-7", 1e-7),
        ("contact_gap_gate", "None", None),
        ("velocity_limit_activation_fraction", "inf", math.inf),
    ],
)
def test_unusual_values_can_be_typed(bench, name, text, value):
    bench.open_paused("resting")
    bench.editor.type_option(name, "0.5")
    bench.editor.type_option(name, text)
    assert values_of(bench, name) == [value]


@pytest.mark.parametrize("text", ["-1", "2.5", "many", "", "nan"])
def test_a_bad_value_is_refused_by_name(bench, text):
    bench.open_paused("resting")
    bench.editor.type_option("iterations", text)
    assert values_of(bench, "iterations") == [12]
    assert "iterations must be a whole number" in bench.notices[0].text


def test_a_rebuild_starts_every_variant_over_and_a_failed_one_changes_nothing(bench):
    bench.open_paused("rebuilt")
    bench.step(5)
    bench.editor.set_option("height", 9.0)
    assert values_of(bench, "height") == [1.0, 1.0]
    assert "too high" in bench.notices[0].text
    assert bench.variant.frame.step == 5

    bench.editor.set_option("height", 2.0)
    assert values_of(bench, "height") == [2.0, 1.0]
    assert [v.frame.step for v in bench.snapshot.variants] == [0, 0]
    assert [v.frame.poses[2, 2] for v in bench.snapshot.variants] == [2.0, 1.0]


def test_only_options_with_nothing_to_choose_are_fixed():
    fixed = {name for name, option in OPTIONS.items() if is_fixed(option)}
    assert "solve_mode" in fixed
    assert not fixed & {"iterations", "drive_mode", "contact_compliance", "friction_mode"}


def test_scene_controls_come_first_and_a_search_ignores_hyphens():
    assert next(iter(grouped_options([*OPTIONS.values(), Option("speed", 1.0, "")]))) == "Scene"
    assert option_matches("Pre-Elimination enable", OPTIONS["enable_bilateral_preelimination"])
    assert not option_matches("pre-elimination", OPTIONS["iterations"])


@pytest.mark.parametrize(("low", "high"), [(-10.0, 10.0), (1e-3, 1e3), (0.12345, 0.98765)])
def test_a_slider_covers_its_range_and_stays_inside(low, high):
    option = Option("x", low, "", low=low, high=high)
    for tick in range(SLIDER_TICKS + 1):
        assert slider_tick(option, option.check(slider_value(option, tick))) == tick
