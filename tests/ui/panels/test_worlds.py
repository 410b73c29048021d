"""Finding the worst world of a training, looking at it, and opening it."""

import numpy as np
from PySide6.QtCore import QPoint

from script_files import TRAINING, write_script
from steelviz.protocol.sources import Request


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

    user.click(page.map, page.map.cell(9, 30).center().toPoint())
    user.click(page.compare)
    settle(user)
    assert (bench.world, user.frame.step, set(user.frame.report.rows.world)) == (9, 31, {9})
    assert page.ranking.text().startswith("Mass of box: 3 kg")

    user.show_tab("Plots")
    settle(user)
    _, figures = window.plots.model.figures()
    median, own = next(iter(figures.values())).chart.curves
    assert (median.band is not None, own.name) == (True, "world 9")

    user.show_tab("Worlds")
    user.click(page.open)
    settle(user)
    assert (user.frame.label, user.frame.step, len(user.frame.poses)) == ("world 9", 31, 1)
    user.click(window.worlds.back)
    settle(user)
    assert (user.frame.step, user.frame.timeline.last, len(user.frame.worlds)) == (31, 40, 12)

    user.press("Ctrl+Shift+W")
    settle(user)
    assert bench.world is not None
    for _ in range(3):
        user.press("Esc")
    assert bench.world is None
