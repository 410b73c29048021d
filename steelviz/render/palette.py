"""Colours, as sRGB from 0 to 1. Readers with red-green colour blindness can tell them apart."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import ImageColor

from steelviz.render.vectors import Array

Color = tuple[float, float, float]


def _rgb(code: str) -> Color:
    red, green, blue = ImageColor.getrgb(code)[:3]
    return red / 255, green / 255, blue / 255


def to_hex(color: ArrayLike) -> str:
    """A colour as "#rrggbb", which Qt, pyqtgraph and Pillow all take."""
    return "#" + bytes(round(255 * part) for part in np.asarray(color).tolist()).hex()


@dataclass(frozen=True)
class Theme:
    sky: Color  # overhead
    horizon: Color
    ground: Color
    grid: Color
    gutter: Color  # between tiles
    ink: Color  # text, and marks with no colour of their own
    paper: Color  # behind text, and the outline of marks
    selection: Color


DARK = Theme(
    sky=_rgb("#171c26"),
    horizon=_rgb("#303948"),
    ground=_rgb("#444e5d"),
    grid=_rgb("#748299"),
    gutter=_rgb("#0d1015"),
    ink=_rgb("#eef1f6"),
    paper=_rgb("#14181f"),
    selection=_rgb("#ffd84d"),
)
LIGHT = Theme(
    sky=_rgb("#cbd9ec"),
    horizon=_rgb("#f2f5f9"),
    ground=_rgb("#dfe3e9"),
    grid=_rgb("#a4aebd"),
    gutter=_rgb("#b9c1cd"),
    ink=_rgb("#1b222c"),
    paper=_rgb("#ffffff"),
    selection=_rgb("#f0a000"),
)
_COUNTERPARTS = dict(zip(map(to_hex, astuple(DARK)), astuple(LIGHT), strict=True))
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
_GAMMA = 2.2
_BRIGHTEST = 0.26  # luminance; this has a contrast of 3 to 1 with an off-white


def on_light(code: str) -> str:
    """Convert a colour that was chosen for a dark background to one for a light background."""
    color = np.array(_COUNTERPARTS.get(code) or _rgb(code))
    luminance = max(float(_LUMINANCE @ color**_GAMMA), _BRIGHTEST)
    return to_hex(color * (_BRIGHTEST / luminance) ** (1 / _GAMMA))


# Okabe and Ito's palette, with no black and a lighter blue, for the dark theme's sake.
_VARIANTS = tuple(
    map(_rgb, ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#8585f5", "#d55e00", "#f0e442"))
)

AXIS_COLORS = tuple(map(_rgb, ("#f0603c", "#3ecf9a", "#4a90ff")))
FORCE = _rgb("#ffb02e")
JOINT = _rgb("#35d0c5")
DROPPED = _rgb("#ff2bd1")
INERTIA = _rgb("#c79bff")
SURFACE = _rgb("#8fe05a")
COLLIDERS = tuple(map(_rgb, ("#6fbf9a", "#c9b36a", "#6fa3c9", "#c98f6f", "#9fb86a")))


def variant_color(index: int) -> Color:
    """The colour of a variant's ghost, label and curves."""
    return _VARIANTS[index % len(_VARIANTS)]


RESIDUAL_TITLE = "residual (m/s or rad/s)"
RESIDUAL_TICKS = ((1e-4, "≤ 1e-4"), (1e-3, "0.001"), (1e-2, "0.01"), (0.1, "0.1"), (1.0, "≥ 1"))
NO_RESIDUAL = _rgb("#9aa3ad")  # a row of an engine that gives none
_RESIDUAL_COLORS = np.array(
    [_rgb(code) for code in ("#2f6fd6", "#4fa8e8", "#b5e0ee", "#fbd75b", "#e5191c")]
)


def residual_position(residuals: ArrayLike) -> Array:
    """Return where residuals lie on the logarithmic scale, from 0 to 1. A NaN is the worst."""
    low, high = RESIDUAL_TICKS[0][0], RESIDUAL_TICKS[-1][0]
    clipped = np.maximum(np.fmin(np.asarray(residuals, dtype=np.float64), high), low)
    position: Array = np.log(clipped / low) / np.log(high / low)
    return position


def scale_colors(positions: ArrayLike) -> Array:
    """The colours (..., 3) at positions from 0 to 1 on the scale, whose ticks are evenly spaced."""
    stops = np.linspace(0.0, 1.0, len(_RESIDUAL_COLORS))
    at = np.asarray(positions, dtype=np.float64)
    return np.stack([np.interp(at, stops, channel) for channel in _RESIDUAL_COLORS.T], axis=-1)


def residual_colors(residuals: ArrayLike) -> Array:
    """Colours (..., 3): blue for a solved row, red for one that did not converge."""
    return scale_colors(residual_position(residuals))
