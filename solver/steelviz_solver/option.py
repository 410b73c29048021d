"""The description of one setting. Panels, `--set`, validation and the manual all come from it."""

import difflib
import math
import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

Value = bool | int | float | str | None


class Effect(Enum):
    """What a change of the option costs."""

    LIVE = "lives on the device, so a captured graph obeys it"
    RECAPTURE = "can resize buffers or add a stage, so a graph may need a new capture"
    RESTART = "builds the model again, so the run starts over"
    IGNORED = "only picks among Newton's code paths"


@dataclass(frozen=True)
class Option:
    """A named value, with all that is needed to show it, parse it and check it."""

    name: str
    default: Value
    help: str
    unit: str = ""
    low: float = 0.0
    high: float = math.inf  # where this is the bound, `inf` itself is a valid float
    choices: tuple[str, ...] = ()
    group: str = "Scene"
    effect: Effect = Effect.LIVE
    none_means: str = ""  # where set, None is valid, and this says what it stands for
    value_type: type | None = None  # needed only where the default is None

    @property
    def type(self) -> type:
        return str if self.choices else self.value_type or type(self.default)

    def check(self, value: Any) -> Value:
        """Return `value` as the option's own type, or raise an error that names the option."""
        if value is None and self.none_means:
            return None
        if not self._accepts(value):
            words = ("true", "false") if self.type is bool else self.choices
            hint = suggest(value, words) if isinstance(value, str) else ""
            raise ValueError(f"{self.name} must be {self.describe_values()}, not {value!r}{hint}")
        checked: Value = self.type(value)
        return checked

    def parse(self, text: str) -> Value:
        """Read a value as it is typed on a command line."""
        word = text.strip().lower()
        if word == "none" and self.none_means:
            return None
        if self.type is bool:
            return self.check(_BOOLEANS.get(word, text))
        try:
            value = self.type(text.strip())
        except ValueError:
            value = text
        return self.check(value)

    def describe_values(self) -> str:
        """The valid values in words, such as "a whole number from 0 to 10000"."""
        if len(self.choices) == 2:
            words = " or ".join(map(repr, self.choices))
        elif self.choices:
            words = "one of " + ", ".join(self.choices)
        elif self.type is bool:
            words = "true or false"
        else:
            noun = "a whole number" if self.type is int else "a number"
            words = f"{noun} from {self.low:.10g} to {self.high:.10g}"
        return f"{words}, or None" if self.none_means else words

    def _accepts(self, value: Any) -> bool:
        if self.choices:
            return isinstance(value, str) and value in self.choices
        is_bool = isinstance(value, bool | np.bool_)
        if self.type is bool:
            return is_bool or (isinstance(value, numbers.Integral) and value in (0, 1))
        kind = numbers.Integral if self.type is int else numbers.Real
        if is_bool or not isinstance(value, kind):
            return False
        try:
            return self.low <= float(value) <= self.high
        except OverflowError:
            return False


_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of an error message that offers the nearest known name, if one is near."""
    by_lower_case = {word.casefold(): word for word in known}
    nearest = difflib.get_close_matches(name.casefold(), by_lower_case, n=1)
    return f"; did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
