"""Tells a controller's file from a source. It runs nothing, and loads no reader."""

import re
from pathlib import Path

from steelviz.formats.files import AnyPath, read_whole
from steelviz.formats.suffixes import POLICIES, TABLES
from steelviz.sim.errors import InputError

# The text is searched and not parsed, so that a controller with a syntax error is still one.
_DEFINES_CONTROL = re.compile(
    r"^(def control *\(|control *= *(?!.*\.control\()|from \S+ import .*\bcontrol\b)", re.MULTILINE
)
_SIMULATES = re.compile(
    r"\bSolver[A-Z]\w*\(|^SCENE\b|^ *(import newton|from newton\S* import)\b", re.MULTILINE
)


def is_controller(path: AnyPath) -> bool:
    """Whether it is a policy, a table, or Python that defines `control` and simulates nothing."""
    suffix = Path(path).suffix.lower()
    if suffix != ".py":
        return suffix in (*POLICIES, *TABLES)
    try:
        text = read_whole(path).decode("utf-8-sig", "replace")
    except InputError:
        return False  # opening it says why
    if "def control(robot" not in text and re.search(r"\.step\(|__main__", text):
        return False  # a script may take its solver from another module
    return bool(_DEFINES_CONTROL.search(text)) and not _SIMULATES.search(text)
