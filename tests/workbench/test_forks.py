"""Forks and engines, with no window."""

import numpy as np
import pytest

from steelviz.protocol.commands.sandbox import AddRobot
from steelviz.protocol.sources import Request
from steelviz.sim.run import Run
from steelviz.workbench.panels.options import shown_options
from steelviz.workbench.panels.plots.built_in import RESIDUAL, chart_makers
from steelviz.workbench.panels.plots.chart import within
from steelviz.workbench.panels.timeline.panel import TimelineModel
from steelviz.workbench.text.status import parting_note
from steelviz_solver import RowKind
from toys import euler_drop
from workbench.arm_files import write_arm
from workbench.served import server_of


def compared(bench):
    """The focused fork, once all of its steps have been compared with its parent's."""
    _travel = TimelineModel(bench)  # it asks for the comparisons
    bench.until(lambda: bench.settled and not bench.variant.fork.comparing)
    assert not bench.notices
    return bench.variant


def test_a_fork_with_no_edits_repeats_its_parent_and_catches_up_when_it_is_scrubbed(bench):
    bench.open_paused("resting")
    bench.step(30)
    bench.editor.set_option("iterations", 3)
    bench.step(130)
    bench.seek(20)
    bench.fork()
    bench.settle()
    assert (bench.focus, bench.variant.title, bench.variant.reach) == (1, "fork at step 19", 160)
    bench.seek(1000)
    fork, parent = compared(bench), bench.snapshot.variants[0]
    assert (fork.frame.step, fork.fork.compared, fork.fork.parting) == (160, 160, None)
    assert np.array_equal(fork.frame.report.rows.impulses, parent.frame.report.rows.impulses)
    assert fork.frame.report.rows.impulses.shape[1] == 3


def test_an_edit_on_a_forks_first_step_takes_that_step_again_and_leaves_the_parent(bench):
    bench.open_paused("resting")
    bench.step(30)
    bench.fork()
    bench.settle()
    mass = float(bench.variant.frame.mass[0])
    name = f"body:{bench.variant.frame.geometry.bodies.label[0]}:mass"
    bench.editor.type_option(name, str(2 * mass))
    fork, parent = compared(bench), bench.snapshot.variants[0]
    assert (fork.frame.step, parent.frame.step) == (30, 30)
    assert (fork.edits, parent.edits) == ({name: 2 * mass}, {})
    normal = [
        v.frame.report.rows.impulse[v.frame.report.rows.kind == RowKind.CONTACT]
        for v in (parent, fork)
    ]
    # At rest, the contacts carry the weight.
    assert [n.sum() * 240 / 9.81 for n in normal] == pytest.approx([mass, 2 * mass], rel=0.02)
    assert parting_note(fork).startswith("Parts at step 29.")

    bench.editor.set_option("iterations", -1)
    bench.settle()
    assert "iterations" in bench.notices[0].text
    assert (bench.variant.frame.step, bench.variant.edits) == (30, {name: 2 * mass})
    bench.editor.revert_all()
    assert (compared(bench).edits, bench.variant.fork.parting) == ({}, None)


def test_the_plots_show_a_fork_beside_its_parent_from_where_it_leaves(bench):
    bench.open_paused("falling")
    bench.step(24)
    bench.fork({"dt": 1 / 480}, step=12)
    bench.settle()
    bench.step(23)
    fork = compared(bench)
    assert [variant.frame.step for variant in bench.snapshot.variants] == [24, 24, 96, 36]
    assert bench.ghosts == (1, 3)
    variants = bench.snapshot.variants
    chart = chart_makers(variants)[RESIDUAL](variants, bench.focus, bench.selection)
    assert [curve.name for curve in chart.curves] == ["plain", fork.title]
    assert chart.curves[1].x[0] == pytest.approx(12 / 240)
    assert within(chart, (0.04, 0.06)).curves[0].x * 240 == pytest.approx(range(9, 16))


def test_a_fork_that_must_start_over_leaves_its_parent_its_future(bench):
    bench.open_paused("rebuilt")
    bench.step(10)
    bench.fork({"height": 2.0})
    fork, parent = compared(bench), bench.snapshot.variants[0]
    assert (fork.fork.step, fork.fork.parting.step, fork.frame.step) == (0, 0, 1)
    assert (parent.frame.step, parent.frame.timeline.last) == (1, 10)


def test_a_catch_up_that_is_cancelled_leaves_all_at_one_time(bench, monkeypatch):
    bench.open_paused("falling")
    bench.step(200)
    bench.fork(step=9)
    bench.settle()
    advance, heard = Run.advance, server_of(bench).worker._cancelled.wait
    monkeypatch.setattr(Run, "advance", lambda *a, **k: (advance(*a, **k), bench.cancel(), heard()))
    bench.seek(200)
    bench.settle()
    assert [variant.frame.step for variant in bench.snapshot.variants] == [74, 74, 296, 74]


def test_closing_a_fork_closes_its_own_and_drops_what_was_meant_for_it(bench):
    bench.open_paused("falling")
    bench.step(5)
    for focus in (2, 3, 0):
        bench.set_focus(focus)
        bench.fork()
        bench.settle()
    assert [variant.parent for variant in bench.snapshot.variants[3:]] == [2, 3, 0]
    bench.set_focus(4)
    bench.close_fork(3)
    bench.editor.set_option("iterations", 5)
    bench.settle()
    assert [variant.parent for variant in bench.snapshot.variants] == [None, None, None, 0]
    assert (bench.focus, bench.notices) == (2, ())
    assert not any(variant.edits for variant in bench.snapshot.variants)


def test_commands_sent_while_a_fork_is_being_closed_reach_their_variants(bench):
    bench.open_paused("falling")
    bench.step(5)
    for focus in (0, 1, 0):
        bench.set_focus(focus)
        bench.fork()
        bench.settle()
    bench.set_focus(5)
    key = bench.variant.key
    bench.close_fork(3)
    bench.editor.set_option("iterations", 5)
    bench.close_fork(4)
    bench.step(10)
    bench.seek(12)
    bench.settle()
    assert [bool(variant.edits) for variant in bench.snapshot.variants] == [False] * 3 + [True]
    assert (bench.variant.key, bench.variant.frame.step, bench.notices) == (key, 12, ())


def test_the_engine_is_switched_in_mid_flight_and_either_is_a_ghost_of_the_other(bench):
    bench.open(Request("falling", [1], device="cpu", engine="newton"))
    bench.settle()
    bench.step()
    bench.reset()
    bench.step(10)
    bench.settle()
    assert (bench.engine, bool(bench.variant.unavailable)) == ("newton", True)

    bench.switch_engine("steelviz")
    bench.step(5)
    bench.fork(engine="newton")
    bench.settle()
    bench.step(5)
    fork = compared(bench)
    assert (bench.engine, fork.title) == ("steelviz", "fork at step 14, on Newton")
    assert parting_note(fork) == "Same as its parent up to step 19."
    for variant in bench.snapshot.variants:
        assert variant.frame.poses[0, 2] == pytest.approx(1 - euler_drop(20, 1 / 240), abs=1e-5)


@pytest.mark.parametrize("gets_it", [0, 1], ids=["parent", "fork"])
def test_the_controls_of_a_robot_that_only_one_has_are_no_edits(bench, tmp_path, gets_it):
    bench.open_paused("resting")
    bench.step(3)
    bench.fork({"iterations": 3})
    bench.settle()
    key = bench.snapshot.variants[gets_it].key
    bench.send(AddRobot(key, write_arm(tmp_path), np.array([3.0, 0.0, 0.0])))
    bench.settle()
    fork = bench.snapshot.variants[1]
    assert "arm/free_base" in bench.snapshot.variants[gets_it].options
    assert fork.edits["iterations"] == 3
    assert not [name for name in fork.edits if name.startswith("arm/")]
    assert ("arm/free_base" in shown_options(fork)) == bool(gets_it)
