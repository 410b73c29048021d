"""The Options panel."""

import math

from steelviz_solver import OPTIONS


def shown(user):
    return {name for name, editor in user.window.options.editors.items() if editor.isVisible()}


def test_every_option_is_there_and_the_scenes_come_first(user):
    user.open("loop-closure", paused=True)
    editors = user.window.options.editors
    assert set(editors) == set(user.frame.settings) >= set(OPTIONS)
    assert list(editors)[:3] == ["crank_speed", "closure", "iterations"]
    assert "(rad/s)" in editors["crank_speed"].name.text()

    user.click(editors["crank_speed"].slider, (5, 7))
    user.choose(editors["closure"].input, 1)
    assert user.frame.settings["crank_speed"] < 15.0
    user.press("Right")
    user.settle()
    assert len(user.frame.report.rows) == 3  # a ball's


def test_an_edit_is_marked_and_has_a_way_back(user):
    user.open("falling")
    user.set_option("cfm", "1e-7")
    editor = user.editor("cfm")
    assert (user.frame.settings["cfm"], editor.name.property("role")) == (1e-7, "edited")
    user.click(editor.revert)
    user.settle()
    assert (user.frame.settings["cfm"], editor.input.text()) == (1e-6, "1e-06")
    assert not editor.revert.isVisible()


def test_none_and_inf(user):
    user.open("resting", paused=True)
    user.set_option("contact_gap_gate", "0.01")
    assert user.frame.settings["contact_gap_gate"] == 0.01
    user.click(user.editor("contact_gap_gate").input)
    user.press("Backspace")  # in a field, this is no reset
    user.press("Return")
    user.set_option("velocity_limit_activation_fraction", "inf")
    assert user.bench.variant.edits == {"velocity_limit_activation_fraction": math.inf}
    assert user.frame.step > 0


def test_a_switch_that_can_be_none_has_three_choices(user):
    user.open("resting", paused=True)
    for index, value in ((1, False), (2, True), (0, None)):
        user.choose(user.editor("enable_angular_friction").input, index)
        assert user.frame.settings["enable_angular_friction"] is value


def test_a_refused_value_shows_why_and_the_editor_goes_back(user):
    user.open("rebuilt", paused=True)
    banner = user.window.viewport.notices
    for name, text, cause, before in [
        ("baumgarte", "7", "from 0 to 1", "0.2"),
        ("height", "9", "too high", "1"),
    ]:
        user.set_option(name, text)
        assert banner.isVisible()
        assert cause in banner.text.text()
        assert user.editor(name).input.text() == before
    user.click(banner.dismiss)
    user.until(banner.isHidden)


def test_escape_abandons_what_was_typed(user):
    user.open("resting", paused=True)
    user.click(user.editor("iterations").input)
    user.type("99")
    user.press("Esc")
    user.settle()
    assert (user.editor("iterations").input.text(), user.bench.variant.edits) == ("12", {})


def test_what_was_typed_for_one_variant_never_goes_to_the_next(user):
    user.open("falling", paused=True)
    user.click(user.editor("iterations").input)
    user.type("5")
    user.click(user.window.viewport.captions.cards[2])
    user.settle()
    assert user.bench.focus == 2
    assert not user.bench.variant.edits
    assert user.editor("iterations").input.text() == "12"


def test_the_target_and_the_switch_say_where_an_edit_goes(user):
    user.open("falling", paused=True)
    panel = user.window.options
    user.choose(panel.target, 0)
    assert (user.bench.focus, user.editor("iterations").input.text()) == (0, "2")
    user.click(panel.edit_all, (8, 8))
    user.set_option("iterations", "4")
    assert [v.frame.settings["iterations"] for v in user.bench.snapshot.variants] == [4, 4, 4]
    user.click(panel.revert_all)
    user.settle()
    assert [v.frame.settings["iterations"] for v in user.bench.snapshot.variants] == [2, 12, 12]


def test_the_wheel_scrolls_and_changes_no_value(user):
    user.open("kinematic-bodies", paused=True)
    bar = user.window.options.scroller.verticalScrollBar()
    editors = user.window.options.editors
    for widget in (editors["paddle_motion"].input, editors["paddle_speed"].slider):
        bar.setValue(0)
        user.scroll(widget, -1)
        user.settle()
        assert bar.value() > 0
    assert not user.bench.variant.edits


def test_search_folding_help_and_what_cannot_be_changed(user):
    user.open("falling", paused=True)
    panel = user.window.options
    user.click(panel.headings["Solve"])
    assert not {"iterations", "solve_mode"} & shown(user)

    user.press("Ctrl+F")
    user.type("solve mode")
    assert "solve_mode" in shown(user)
    ignored = panel.editors["solve_mode"]
    assert not ignored.input.isEnabled()
    assert ignored.help.isVisible()
    assert "No effect here" in ignored.help.text()
    assert panel.editors["contact_compliance"].input.isEnabled()
    user.press("Esc")

    user.press("[")
    user.click(panel.only_changed)
    user.click(panel.show_help)
    user.settle()
    assert shown(user) == {"iterations"}
    assert panel.editors["iterations"].help.isVisible()
