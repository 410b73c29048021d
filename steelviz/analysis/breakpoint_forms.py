"""The syntax of a breakpoint. Its text is matched against a few forms, and never run as code."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from steelviz.sim.data import limits
from steelviz.sim.errors import InputError
from steelviz_solver.option import suggest

FORMS = (
    "residual > 0.1",
    "residual(closure) > 1 mm/s",
    "overflow",
    "penetration > 2 mm",
    "speed(BODY) > 3 m/s",
    "angular_speed(BODY) > 90 deg/s",
    "contact(BODY, BODY)",
    "METRIC < 0.5",
    "SIGNAL > 80",
    "abs(SIGNAL) > 80",
)

_COMPARISON = re.compile(r"(?P<left>.*)(?P<sign>[<>]=?)(?P<right>[^<>()]*)", re.DOTALL)
_AMOUNT = re.compile(
    r"(?P<number>(?>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))(?![,.*])\s*(?P<unit>\S*)"
)
_CALL = re.compile(r"(?P<name>\w+)\s*\((?P<argument>.*)\)", re.DOTALL)


class BreakpointForm(NamedTuple):
    """A parsed breakpoint. Its names and its unit are still as they were typed."""

    subject: str  # such as "speed(a)", "overflow" or "contact(a, b)"
    sign: str = ""  # none for `overflow` and `contact`, which compare nothing
    number: float = 0.0
    unit: str = ""


def read_form(text: str) -> BreakpointForm:
    limits.check_count("characters", len(text), limits.BREAKPOINT_CHARACTERS)
    text = text.strip()
    if comparison := _COMPARISON.fullmatch(text):
        left, sign, right = (part.strip() for part in comparison.groups())
        amount = _AMOUNT.fullmatch(right)
        if amount is None or not math.isfinite(number := float(amount["number"])):
            raise InputError(f"a number must follow {sign}, not {right!r}")
        return BreakpointForm(left, sign, number, amount["unit"])
    if text == "overflow" or ((call := _CALL.fullmatch(text)) and call["name"] == "contact"):
        return BreakpointForm(text)
    hint = suggest(text.partition("(")[0], ("overflow", "contact"))
    raise InputError(f"the forms are {'; '.join(FORMS)}{hint}")


def split_call(subject: str) -> tuple[str, str]:
    """Split `name(argument)` into the two. The argument is empty where the subject is no call."""
    call = _CALL.fullmatch(subject)
    return (call["name"], call["argument"]) if call else (subject, "")


def body_pairs(subject: str) -> Iterator[tuple[str, str]]:
    """Yield each way to split `contact(a, b)` into two labels, which may hold commas."""
    between = subject.partition("(")[2].removesuffix(")")
    for comma in re.finditer(",", between):
        yield between[: comma.start()], between[comma.end() :]


def spellings(typed: str) -> tuple[str, ...]:
    """Return a name as typed, stripped, and unquoted, since quotes and spaces can be part of it."""
    text = typed.strip()
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return typed, text, text[1:-1] if is_quoted else text
