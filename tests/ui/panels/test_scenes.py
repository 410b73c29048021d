"""The Scenes panel shows a picture of each scene, and its search finds them."""

import numpy as np
from PIL import Image
from pytest import approx

from steelviz.workbench.manual_files import picture_of


def test_a_search_leaves_the_matching_scenes_with_their_pictures(user):
    panel = user.window.scenes
    user.press("Ctrl+K")
    user.type("randomizing floor")
    assert [name for name, item in panel.items.items() if not item.isHidden()] == ["random-terrain"]

    size = panel.grid.iconSize()
    shown = panel.items["random-terrain"].icon().pixmap(size).toImage()
    reds = [
        [shown.pixelColor(x, y).red() for x in range(size.width())] for y in range(size.height())
    ]
    with Image.open(picture_of("random-terrain")) as picture:
        expected = np.asarray(picture.resize(size.toTuple(), Image.Resampling.BOX))[:, :, 0]
    assert np.abs(reds - expected.astype(float)).mean() == approx(0.0, abs=2.0)


def test_a_scene_with_no_picture_lines_up_with_the_others(user):
    panel = user.window.scenes
    assert not picture_of("resting").exists()
    assert panel.items["resting"].icon().availableSizes() == [panel.grid.iconSize()]


def test_a_small_window_shows_two_columns_and_the_arrows_reach_both(returning_user):
    user = returning_user()
    user.show_tab("Scenes")
    grid, items = user.window.scenes.grid, list(user.window.scenes.items.values())
    places = [grid.visualItemRect(item) for item in items]
    assert places[0].top() == places[1].top() and places[0].right() < places[1].left()
    assert max(place.right() for place in places) < grid.viewport().width()
    grid.setCurrentItem(items[0])
    grid.setFocus()
    for item in items[1:9]:  # past a heading
        user.press("Down")
        assert grid.currentItem() is item
