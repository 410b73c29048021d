"""A tendon's rows lead to the tendon."""

from robot_files import mjcf, write
from steelviz.protocol.sources import Request
from steelviz.workbench.panels.inspector import InspectorModel
from steelviz.workbench.panels.rows.table import RowColumn, RowQuery, RowTable
from steelviz.workbench.selection import Selection


def test_a_tendons_row_is_found_by_name_and_offers_the_tendons_numbers(bench, tmp_path):
    world = """<site name="top" pos="0 0 2"/><body pos="0 0 1"><joint type="slide" range="-1 1"/>
        <geom size=".1"/><site name="eye"/></body>"""
    rope = '<spatial name="rope" range="0 1"><site site="top"/><site site="eye"/></spatial>'
    bench.open(Request(str(write(tmp_path, "a.xml", mjcf(world, f"<tendon>{rope}</tendon>")))))
    bench.settle()
    bench.step(2)
    bench.settle()
    assert len(bench.variant.frame.tendon_pieces) == 1
    table = RowTable(bench.variant, RowQuery(names="rope", sort=RowColumn.LABEL))
    kinds = [table.text(line, RowColumn.KIND) for line in range(len(table))]
    assert kinds == ["lower tendon limit", "upper tendon limit"]

    bench.selection, inspector = Selection(row=table.key(1)), InspectorModel(bench)
    inspector.read()
    bench.settle()
    found = inspector.inspection
    assert (found.kind, found.title) == ("Tendon", "rope")
    upper = next(section for section in found.sections if section.title == "Limits").lines[1]
    assert (upper.option.name, upper.value, upper.option.unit) == (
        "tendon:rope:limit_upper",
        1.0,
        "m",
    )
