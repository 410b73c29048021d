import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from render.made_up import GROUND, ball, green, make_frame, near
from steelviz.render.palette import residual_colors, variant_color
from steelviz.render.still import render_png
from steelviz.sim.errors import InputError


def test_a_still_has_the_variants_their_labels_and_the_legend(tmp_path):
    labels = "μ = 0.2", "<b>two\nlines</b> " + "long " * 200
    frames = [make_frame(GROUND, ball(at=(0, 0, 0.1)), label=label) for label in labels]
    render_png(frames, tmp_path / "still.png", 641, 360)
    image = np.asarray(Image.open(tmp_path / "still.png")) / 255.0
    assert image.shape == (360, 641, 3)
    for variant, half in enumerate((image[:, :320], image[:, 321:])):
        assert green(half)[180, 160]
        assert near(half[:50], variant_color(variant)).sum() > 30
    assert all(near(image[300:], color).any() for color in residual_colors([0.0, 1e3]))


@pytest.mark.parametrize("size", [(0, 100), (100, -1), (100_000, 100)])
def test_a_size_out_of_range_is_refused(tmp_path, size):
    with pytest.raises(InputError, match="from 16 to 8192 pixels"):
        render_png([make_frame()], tmp_path / "still.png", *size)
    assert not list(tmp_path.iterdir())


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        render_png([make_frame()], tmp_path / "nowhere" / "still.png", 64, 64)


def test_with_no_egl_driver_the_error_says_what_to_install(tmp_path):
    script = "from steelviz.render.still import render_png; render_png([], 'still.png', 64, 64)"
    no_driver = os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json")}
    result = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=no_driver,
        capture_output=True,
        text=True,
        check=False,
    )
    last_line = result.stderr.splitlines()[-1]
    assert "InputError" in last_line and "libgl1-mesa-dri" in last_line
