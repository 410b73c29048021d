"""What the panels show: rows, capacities, details and curves."""

from dataclasses import replace

import numpy as np
import pytest

from steelviz.workbench.panels.capacity import CapacityTable, describe_overflow
from steelviz.workbench.panels.inspector import InspectorModel
from steelviz.workbench.panels.plots.built_in import chart_makers, convergence
from steelviz.workbench.panels.plots.chart import within
from steelviz.workbench.panels.rows.table import RowColumn, RowQuery, RowTable
from steelviz.workbench.selection import Selection
from steelviz_solver import RowKind
from toys import G
from workbench.bench_toys import with_many_rows


@pytest.fixture
def many(bench):
    bench.open_paused("floating")
    return with_many_rows(bench.variant, 10_000)


@pytest.mark.parametrize(
    ("query", "count"),
    [
        (RowQuery(), 10_000),
        (RowQuery(kind=RowKind.CONTACT), 2_500),
        (RowQuery(names="OTH"), 1_000),
        (RowQuery(names="cube world"), 9_000),
        (RowQuery(body=1, kind=RowKind.CONTACT), 500),
        (RowQuery(at_least=9.0005e-3), 1_000),
        (RowQuery(measure=RowColumn.ERROR, at_least=5.5e-3), 1_428),
        (RowQuery(names="nobody"), 0),
    ],
)
def test_filters(many, query, count):
    assert len(RowTable(many, query)) == count


def test_sorting_puts_the_worst_first_and_a_nan_before_that(many):
    query = RowQuery(sort=RowColumn.RESIDUAL, descending=True)
    assert RowTable(many, query).text(0, RowColumn.RESIDUAL) == "0.01 m/s"
    many.frame.report.rows.residual[77] = np.nan
    assert RowTable(many, query).text(0, RowColumn.ORDER) == "77"
    by_name = RowTable(many, RowQuery(sort=RowColumn.LABEL, descending=True))
    assert by_name.text(0, RowColumn.LABEL) == "other / cube"


@pytest.mark.parametrize(
    ("labels", "text"),
    [(("a/cube", "a/b/other"), "other / cube"), (("a/link", "b/link"), "b/link / a/link")],
)
def test_a_path_is_left_out_where_the_end_of_a_label_is_enough(many, labels, text):
    geometry = many.frame.geometry
    bodies = replace(geometry.bodies, label=labels, world=np.zeros(2, int))
    renamed = replace(many, frame=replace(many.frame, geometry=replace(geometry, bodies=bodies)))
    assert RowTable(renamed, RowQuery(body=1)).text(0, RowColumn.LABEL) == text


def test_a_selected_row_is_found_again_after_the_rows_have_moved(many):
    selection = Selection(row=RowTable(many, RowQuery()).key(10))
    rows = many.frame.report.rows
    backwards = type(rows)(**{name: field[::-1] for name, field in vars(rows).items()})
    report = replace(many.frame.report, rows=backwards)
    moved = replace(many, frame=replace(many.frame, report=report))
    assert selection.find_row(moved).index == 9_989


def test_an_overflow_lists_its_dropped_rows_and_its_buffer_first(bench):
    bench.open_paused("cramped")
    bench.step()
    bench.settle()
    roomy, tight = bench.snapshot.variants
    needed = len(roomy.frame.report.rows)
    assert RowTable(tight, RowQuery()).text(0, RowColumn.RESIDUAL) == "dropped"
    assert len(set(tight.row_keys)) == len(tight.row_keys) > 3
    fill = CapacityTable(tight.frame)[0]
    assert (fill.option, fill.peak, fill.limit) == ("free_body_constraint_max", needed, 3)
    assert "free_body_constraint_max is 3" in describe_overflow(tight.frame)
    assert describe_overflow(roomy.frame) == ""


def test_the_contacts_of_a_resting_cube_carry_its_weight(bench):
    bench.open_paused("resting")
    bench.step(60)
    bench.settle()
    bench.editor.set_option("dt", 0.1)  # the rows are still those of a shorter step
    bench.settle()
    table = RowTable(bench.variant, RowQuery(kind=RowKind.CONTACT))
    forces = [float(table.text(i, RowColumn.FORCE).removesuffix(" N")) for i in range(len(table))]
    assert sum(forces) == pytest.approx(G, abs=0.02)  # each is shown to three digits

    worst, selected = convergence(bench.variant, Selection(row=table.key(0))).curves
    assert list(worst.x) == list(range(1, 13))
    assert (worst.y >= selected.y).all()


def test_a_closure_row_is_shown_with_the_joint_that_closes_the_loop(bench):
    bench.open_paused("loop-closure")
    bench.step(1)
    bench.settle()
    table = RowTable(bench.variant, RowQuery(kind=RowKind.CLOSURE))
    bench.selection, inspector = Selection(row=table.key(0)), InspectorModel(bench)
    inspector.read()
    bench.settle()
    found = inspector.inspection
    assert (found.kind, found.title) == ("Joint", "rocker pivot")
    assert "State" not in [section.title for section in found.sections]


def test_the_curves_of_a_falling_cube(bench):
    bench.open_paused("falling")
    bench.step(240)
    bench.settle()
    variants = bench.snapshot.variants
    makers = chart_makers(variants)
    height = makers["z"](variants, 1, Selection())
    assert [curve.name for curve in height.curves] == ["few", "plain", "fine"]
    assert within(height, (0.51, 1.0)).curves[0].x[0] == pytest.approx(0.5)
    assert not makers["Joint speed"](variants, 1, Selection()).curves
    sinking = makers["Joint speed"](variants, 1, Selection("cube")).curves[2]
    assert sinking.y == pytest.approx(-G * sinking.x, abs=1e-3)
