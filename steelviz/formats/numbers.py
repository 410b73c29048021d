"""Numbers as JSON can hold them."""

import math
from typing import SupportsFloat


def finite_or_none(number: SupportsFloat, digits: int | None = None) -> float | None:
    value = float(number)
    if not math.isfinite(value):
        return None
    return value if digits is None else round(value, digits)
