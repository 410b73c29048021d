"""Numbers as people read them: few digits, and always with their unit."""

from collections.abc import Iterable

ABSENT = "none"  # in place of a figure that the engine does not give


def number(value: float) -> str:
    text = f"{value:.0f}" if 999.5 <= abs(value) < 1e6 else f"{value + 0.0:.3g}"  # -0 + 0 is 0
    return text.replace("-", "−")


def quantity(value: float, unit: str) -> str:
    return number(value) + (unit if unit in ("", "°") else f" {unit}")


def vector(values: Iterable[float], unit: str) -> str:
    return f"{', '.join(_component(float(value)) for value in values)} {unit}".strip()


def _component(value: float) -> str:
    """Three decimals hold still in play. A large value has no room for them."""
    if abs(value) < 999.5:
        return f"{round(value, 3) + 0.0:.3f}".replace("-", "−")
    return number(value)
