"""Numbers as people read them: few digits, and always with their unit."""

from collections.abc import Iterable


def number(value: float) -> str:
    text = f"{value:.0f}" if 999.5 <= abs(value) < 1e6 else f"{value + 0.0:.3g}"  # -0 + 0 is 0
    return text.replace("-", "−")


def quantity(value: float, unit: str) -> str:
    return number(value) + (unit if unit in ("", "°") else f" {unit}")


def vector(values: Iterable[float], unit: str) -> str:
    parts = ", ".join(f"{round(float(value), 3) + 0.0:.3f}" for value in values)
    return f"{parts.replace('-', '−')} {unit}".strip()
