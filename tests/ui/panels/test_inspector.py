"""A user finds out why a grasp slips, and cures it in the Inspector."""

import pytest
from PySide6.QtWidgets import QLabel

from steelviz.protocol.sources import Request
from steelviz.ui.panels.inspector.lines import RemarkLine, TouchLine
from steelviz.workbench.panels.rows.table import RowColumn
from steelviz.workbench.selection import Selection
from ui.inspecting import field, inspector

FINGER = """<body name="{0} finger" pos="{1} 0 0.35">
    <joint name="{0}" type="slide" axis="{2} 0 0" armature="0.1"/>
    <geom name="{0} pad" type="box" size=".01 .02 .05" mass="0.1" friction="0.1" priority="1"/>
  </body>"""
# The pads press with 10 N each, and the can weighs 4.9 N: it needs a μ of 0.245.
GRIPPER = f"""<mujoco><option timestep="0.004"/><worldbody>
  <geom name="floor" type="plane" size="0 0 1"/>
  {FINGER.format("left", -0.04, 1)}{FINGER.format("right", 0.04, -1)}
  <body name="can" pos="0 0 0.3"><freejoint/>
    <geom name="tin" type="box" size=".03 .035 .06" mass="0.5" friction="0.8"/></body>
  </worldbody><equality><joint joint1="right" joint2="left"/></equality>
  <actuator><position name="close" joint="left" kp="2000" kv="20" forcerange="-20 20"/></actuator>
  <keyframe><key ctrl="0.03"/></keyframe></mujoco>"""


@pytest.fixture
def slipping(user, tmp_path):
    (path := tmp_path / "gripper.xml").write_text(GRIPPER)
    user.bench.open(Request(str(path), device="cpu"))
    user.settle()
    run_from_the_start(user, 20)


def run_from_the_start(user, steps):
    user.bench.step()
    user.bench.reset()
    user.bench.step(steps)
    user.settle()


def shown(user, kind):
    return [line for line in inspector(user).findChildren(kind) if line.isVisible()]


def click(user, widget):
    inspector(user).scroller.ensureWidgetVisible(widget)
    user.click(widget, (8, 8))
    user.settle()


def contacts(user):
    lines = shown(user, TouchLine)
    return {line.name.text(): (line.mu.text(), line.state.text()) for line in lines}


def test_a_grasp_is_cured_through_the_offer_and_that_can_be_undone(user, slipping):
    user.click(user.window.viewport, user.pixel_of((0.0, -0.035, 0.24)), double=True)
    assert contacts(user) == dict.fromkeys(("left finger", "right finger"), ("μ 0.1", "slips"))

    user.click(field(user, "body:can:friction").input)
    user.type("0.6")
    user.press("Return")
    click(user, shown(user, TouchLine)[0].name)
    assert inspector(user).kind.text() == "Contact"
    assert field(user, "shape:tin:friction").unit.text() == "unused"
    (remark,) = (line for line in shown(user, RemarkLine) if line.offer.isVisible())
    assert "priority of left finger and right finger wins" in remark.text.text()
    click(user, remark.offer)

    user.bench.select_body(2)
    run_from_the_start(user, 100)
    assert set(contacts(user).values()) == {("μ 0.6", "holds")}
    assert user.frame.poses[2, 2] == pytest.approx(0.3, abs=0.002)
    user.press("Ctrl+Z")
    user.until(lambda: "shape:left pad:friction" not in user.frame.settings)
    assert "shape:right pad:friction" not in user.frame.settings


def test_nothing_is_cut_off_in_a_narrow_inspector_or_in_rows(user, slipping):
    panel, tree = inspector(user), user.window.model.tree
    panel.setFixedWidth(290)
    user.bench.editor.set_option("shape:tin:friction", 0.6)
    user.settle()
    assert Selection(shape="floor") in tree.items
    row = Selection(row=int(user.bench.variant.row_keys[-1]))
    for selection in (
        Selection("can"),
        Selection("can", shape="tin"),
        Selection(joint="left"),
        row,
    ):
        user.bench.selection = selection
        for heading in inspector(user).headings.values():
            panel.model.fold(heading.text(), False)
        page = inspector(user).scroller.widget()
        assert page.width() <= panel.scroller.viewport().width()
        for label in page.findChildren(QLabel):
            if label.isVisible() and not label.wordWrap():
                assert label.sizeHint().width() <= label.width(), label.text()

    user.show_tab("Rows")
    view, table = user.window.rows.view, user.window.rows.model.table
    for line in range(min(len(table), view.viewport().height() // view.rowHeight(0))):
        for column in (RowColumn.ERROR, RowColumn.FORCE, RowColumn.IMPULSE, RowColumn.RESIDUAL):
            text = table.text(line, column)
            assert view.fontMetrics().horizontalAdvance(text) + 8 <= view.columnWidth(column), text
