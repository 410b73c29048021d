"""Checks of the arguments of the Python API. Each returns the value, or raises `InputError`."""

import math
import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

from steelviz.sim.errors import InputError

Kind = TypeVar("Kind")


def whole(what: str, value: Any, low: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{what} must be a whole number, not {value!r}")
    if low is not None and int(value) < low:
        raise InputError(f"{what} must be at least {low}, not {value!r}")
    return int(value)


def number(what: str, value: Any, low: float = -math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{what} must be a finite number, not {value!r}")
    if float(value) < low:
        raise InputError(f"{what} must be at least {low:g}, not {value!r}")
    return float(value)


def instance(what: str, value: Any, kind: type[Kind]) -> Kind:
    if not isinstance(value, kind):
        raise InputError(f"{what} must be a {kind.__name__}, not {value!r}")
    return value


def function(what: str, value: Kind) -> Kind:
    """None passes too."""
    if value is not None and not callable(value):
        raise InputError(f"{what} must be a function, not {value!r}")
    return value


def items(what: str, value: Any, kind: type = object) -> list[Any]:
    """A list of the items. A text or a mapping is not taken for a list."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise InputError(f"{what} must be a list, not {value!r}")
    return [instance(f"each of {what}", item, kind) for item in value]


def mapping(what: str, value: Any) -> Mapping[str, Any]:
    """Values by name. None stands for no values."""
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
        raise InputError(f"{what} must be a dict of names and values, not {value!r}")
    return value


def path_text(what: str, value: Any) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str):
        raise InputError(f"{what} must be a text or a path, not {value!r}")
    return text
