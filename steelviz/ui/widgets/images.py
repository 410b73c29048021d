"""Arrays of colours as Qt's images."""

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtGui import QImage


def to_image(colors: ArrayLike, opacity: ArrayLike = 1.0) -> QImage:
    """Colours (height, width, 3) and opacities (height, width), from 0 to 1. They broadcast."""
    channels = np.broadcast_arrays(*np.moveaxis(np.asarray(colors), -1, 0), opacity)
    pixels = np.round(255 * np.stack(channels, axis=-1)).astype(np.uint8)
    height, width, _ = pixels.shape
    return QImage(pixels.tobytes(), width, height, QImage.Format.Format_RGBA8888).copy()
