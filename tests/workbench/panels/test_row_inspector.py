"""The iterations of one step, and one row in full, with no window."""

from dataclasses import replace

import numpy as np
import pytest

from steelviz.workbench.panels.rows import facts
from steelviz.workbench.panels.rows.heat_map import HeatMap
from steelviz.workbench.panels.rows.inspector import RowInspector
from steelviz_solver import RowKind
from workbench.bench_toys import with_many_rows


def studied(bench, kind):
    """The first row of a kind, with all that is known of it."""
    bench.select_row(int(bench.variant.row_keys[bench.variant.frame.report.rows.kind == kind][0]))
    study = RowInspector(bench)
    bench.until(lambda: study.follow(over_time=True) or study.series)
    return study


def test_the_viewport_gets_the_rows_of_one_iteration_until_play_goes_on(bench):
    bench.open_paused("resting")
    bench.step(20)
    bench.settle()
    rows = bench.variant.frame.report.rows
    bench.shift_iteration(-10)
    shown = bench.pictures[0].report.rows
    assert np.array_equal(shown.impulse, rows.impulses[:, 1])
    assert np.array_equal(shown.residual, rows.residuals[:, 1])
    assert shown.residual.max() > rows.residual.max()
    bench.toggle_play()
    bench.settle()
    assert bench.iteration is None


def test_no_bad_row_is_lost_from_a_heat_map_of_many(bench):
    bench.open_paused("resting")
    rows = with_many_rows(bench.variant, 5000).frame.report.rows
    rows = replace(rows, residuals=rows.residual[:, None] * [4.0, 2.0, 1.0])
    rows.residuals[1234, -1] = np.nan
    order = np.argsort(-rows.residual)

    worst = HeatMap.of_worst(rows, 4, selected=int(order[-1]))
    assert (worst.rows.tolist(), worst.selected) == ([1234, *order[:2], order[-1]], 3)
    pooled = HeatMap.of_all(rows, 100, selected=1234)
    assert (pooled.residuals.shape, pooled.selected, pooled.rows[24]) == ((100, 3), 24, 1234)
    assert pooled.residuals[:, 0] == pytest.approx(4 * rows.residual.reshape(100, 50).max(axis=1))


def test_a_contact_in_full_has_names_and_units_and_ends_where_its_cursor_over_time_does(bench):
    bench.open_paused("resting")
    bench.step(30)
    bench.settle()
    study, frame = studied(bench, RowKind.CONTACT), bench.variant.frame
    body = frame.geometry.bodies.label[0]
    jacobian = {fact.name: fact.value for fact in facts.jacobian_of(study.explanation)}
    assert jacobian[f"{body} vz"].lstrip("−") == "1"
    assert jacobian[f"{body} ωx"].endswith(" m/rad")
    assert {fact.name: fact.value for fact in facts.law_of(study.explanation)}[
        "bounds"
    ] == "0 to ∞ N·s"
    assert facts.disk_of(study.explanation) is None

    by_iteration = facts.by_iteration(study.explanation)
    over_time = facts.over_time(study.series, ("m", "N·s", "m/s"))
    for within, across in zip(by_iteration, over_time, strict=True):
        assert [c.y[-1] for c in within.curves] == pytest.approx([c.y[-1] for c in across.curves])
    assert over_time[0].curves[0].x[-1] == pytest.approx(frame.time)


def test_a_disk_says_how_near_its_edge_the_pair_is():
    disk = facts.Disk(np.array([[0.0, 0.0], [3.0, 4.0], [0.6, 0.8]]), np.array([0, 5, 4]), "")
    assert list(map(disk.verdict, range(3))) == [
        "no load",
        "on its edge",
        "at 25% of its edge",
    ]
