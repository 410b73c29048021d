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

    size = panel.tree.iconSize()
    shown = panel.items["random-terrain"].icon(0).pixmap(size).toImage()
    reds = [
        [shown.pixelColor(x, y).red() for x in range(size.width())] for y in range(size.height())
    ]
    with Image.open(picture_of("random-terrain")) as picture:
        expected = np.asarray(picture.resize(size.toTuple(), Image.Resampling.BOX))[:, :, 0]
    assert np.abs(reds - expected.astype(float)).mean() == approx(0.0, abs=2.0)


def test_a_scene_with_no_picture_lines_up_with_the_others(user):
    panel = user.window.scenes
    assert not picture_of("resting").exists()
    assert panel.items["resting"].icon(0).availableSizes() == [panel.tree.iconSize()]
