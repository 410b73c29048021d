import numpy as np
import pytest

from steelviz.render.headless import Headless


@pytest.fixture(scope="package")
def headless():
    with Headless() as opened:
        yield opened


@pytest.fixture
def draw(headless):
    """Frames and a view to pixels (rows, columns, 3), from 0 to 1."""

    def pixels(frames, view, size=(200, 200), **options):
        return np.asarray(headless.draw(frames, view, *size, **options)) / 255.0

    return pixels
