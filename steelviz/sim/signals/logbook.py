"""The values that a controller or a script has logged. Each holds until it is logged again."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from steelviz.sim.data.signals import Numbers
from steelviz.sim.errors import InputError

Logged = Mapping[str, Numbers]  # by name, with `@7` for world 7; it never changes

IN_EACH_WORLD = "@*"  # ends the name of a log that has one number for each world

NOTHING_LOGGED: Logged = {}


class Logbook:
    """Collects logged values.

    It returns the same mapping until something new is logged, so that steps in history share it.
    """

    def __init__(self) -> None:
        self._logged = NOTHING_LOGGED
        self._new: dict[str, Numbers] = {}

    @property
    def logged(self) -> Logged:
        if self._new:
            self._logged, self._new = {**self._logged, **self._new}, {}
        return self._logged

    def restore(self, logged: Logged) -> None:
        self._logged, self._new = logged, {}

    def log(self, name: str, value: ArrayLike, world: int | None = None) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"a log's name is a text, not {name!r}")
        key = name if world is None else f"{name}@{world}"
        numbers = _numbers(name, value)
        before = self._new.get(key, self._logged.get(key, numbers))
        if len(before) != len(numbers):
            raise InputError(f"the log {name!r} had {len(before)} numbers, and now {len(numbers)}")
        self._new[key] = numbers


def _numbers(name: str, value: ArrayLike) -> Numbers:
    try:
        array = np.asarray(value)
    except ValueError:  # rows of different lengths
        array = np.empty(0)
    if not array.size or array.dtype.kind not in "biuf":
        raise InputError(f"the log {name!r} takes a number or an array of numbers, not {value!r}")
    return array.astype(np.float64).reshape(-1)
