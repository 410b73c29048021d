"""Finding the worst world of a training, looking at it, and opening it."""

import numpy as np
from PySide6.QtCore import QPoint

from script_files import TRAINING, write_script
from steelviz.protocol.sources import Request
from steelviz.ui.viewport.captions import Caption


def settle(user):
    user.settle()
    user.settle()  # the panels have asked, and now show the answers


def test_the_worst_world_is_found_shown_alone_compared_and_opened(user, tmp_path):
    bench, window, page = user.bench, user.window, user.window.worlds.table
    bench.open(Request(str(write_script(tmp_path, TRAINING)), device="cpu"))
    user.until(lambda: bench.variant and user.frame.step == 40 and not bench.snapshot.playing)
    user.show_tab("Worlds")
    settle(user)
    assert (page.summary.text(), page.view.lines.world(0)) == ("12 worlds, 1 not finite", 5)

    header = page.view.horizontalHeader()
    speed = [column.name for column in page.view.lines.columns].index("speed")
    page.view.horizontalScrollBar().setValue(header.sectionPosition(speed))
    user.click(header.viewport(), QPoint(header.sectionViewportPosition(speed) + 20, 8))
    settle(user)
    assert (page.view.lines.world(0), page.map.map.name, bench.world) == (7, "speed", None)
    user.click_cell(page.view, 0, speed)
    settle(user)
    assert np.flatnonzero(np.isfinite(user.frame.poses[:, 0])).tolist() == [7]
    [caption] = window.viewport.findChildren(Caption)
    assert caption.reading.isVisible() and caption.height() >= caption.sizeHint().height()

    user.click(page.map, page.map.cell(9, 30).center().toPoint())
    user.click(page.compare)
    settle(user)
    assert (bench.world, user.frame.step, set(user.frame.report.rows.world)) == (9, 31, {9})
    assert page.ranking.text().startswith("• Mass of box: 3 kg")

    bench.select_body(2)  # as the Model panel or a breakpoint would
    assert bench.world == 2
    bench.choose_world(9)
    assert bench.selection.body == "box#9"

    user.show_tab("Plots")
    settle(user)
    _, figures = window.plots.model.figures()
    median, own = next(iter(figures.values())).chart.curves
    assert (median.band is not None, own.name) == (True, "world 9")

    user.show_tab("Worlds")
    user.click(page.open)
    settle(user)
    assert (user.frame.label, user.frame.step, len(user.frame.poses)) == ("world 9", 31, 1)
    camera = window.viewer.camera
    assert np.linalg.norm(camera.target - user.frame.poses[0, :3]) < 0.2 and camera.distance < 3
    user.click(window.worlds.back)
    settle(user)
    assert (user.frame.step, user.frame.timeline.last, len(user.frame.worlds)) == (31, 40, 12)

    user.press("Ctrl+Shift+W")
    settle(user)
    assert bench.world == 5

    user.press("F7")
    checkup = window.findings.checkup
    user.until(lambda: checkup.result and checkup.activity is None)
    assert [finding.code for finding in checkup.findings] == ["blow-up"]
    bench.choose_world(3)
    settle(user)
    assert window.findings.hint.text() == "No fault was found in world 3."
    for _ in range(3):
        user.press("Esc")
    assert bench.world is None
