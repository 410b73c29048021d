"""Colours of shapes. Red is left to the overlays, where it means an unsolved row."""

Color = tuple[float, float, float]

BLUE = (0.27, 0.52, 0.80)
AMBER = (0.95, 0.68, 0.22)
TEAL = (0.20, 0.67, 0.60)
VIOLET = (0.60, 0.47, 0.80)
SKY = (0.50, 0.76, 0.92)
OLIVE = (0.64, 0.72, 0.33)
SAND = (0.84, 0.73, 0.56)

FIXTURE = (0.56, 0.59, 0.64)  # what never moves
DRIVEN = AMBER  # what a motor or a controller moves
HEAVY = (0.27, 0.30, 0.38)

_SERIES = (BLUE, AMBER, TEAL, VIOLET, SKY, OLIVE, SAND)


def series(index: int) -> Color:
    """Tells apart things of different kinds."""
    return _SERIES[index % len(_SERIES)]


def ramp(index: int, count: int) -> Color:
    """Orders things that differ in one quantity, from pale for the least to deep for the most."""
    share = index / max(count - 1, 1)
    red, green, blue = (
        pale + share * (deep - pale)
        for pale, deep in zip((0.62, 0.85, 0.84), (0.17, 0.38, 0.74), strict=True)
    )
    return red, green, blue
