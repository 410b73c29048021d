"""What the writer of each format does, and the paths and differences that they all need."""

import difflib
import os
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from steelviz.export.edits import Edit
from steelviz.export.xml_text import Node
from steelviz_solver import Value

NOT_IN_THE_FILE = "steelviz added that part, and the file does not have it"
MUJOCO_LACKS = {
    "gap": "MuJoCo has no such gap: its own `gap` means something else",
    "restitution": "MuJoCo has no restitution",
    "velocity_limit": "MuJoCo has no velocity limits",
}


class CannotHoldError(Exception):
    """The file has no way to say this. The message gives the reason."""


class Replacement(NamedTuple):
    path: Path
    old: bytes
    new: bytes


class Writer(ABC):
    """Holds a robot's files in memory, and changes them. A refusal changes nothing."""

    format: str
    suffixes: tuple[str, ...]  # that a copy may have; the first is the usual one
    why_not_replace = ""

    def __init__(self) -> None:
        self.notes: dict[str, None] = {}

    @abstractmethod
    def write(self, edit: Edit) -> None:
        """Write an edit, or raise `CannotHoldError`. To write it again changes nothing."""

    @abstractmethod
    def set_step(self, dt: float) -> None:
        """Write the length of a step, or raise `CannotHoldError`."""

    def set_option(self, name: str, value: Value) -> None:
        """Write an option of MuJoCo's, or raise `CannotHoldError`."""
        raise CannotHoldError(f"steelviz reads no option of MuJoCo's from a {self.format}")

    @abstractmethod
    def content(self, target: Path) -> bytes:
        """Return one file that, at this path, holds the edits and finds all that it names."""

    @abstractmethod
    def difference(self, target: Path) -> str:
        """Return a unified diff, from the source to a copy at this path."""

    def notes_for(self, target: Path) -> list[str]:
        """Say what else a copy at this path has had to change."""
        return []

    def replacements(self) -> list[Replacement]:
        return []

    def note(self, text: str) -> None:
        self.notes[text] = None


def set_mujocos_option(option: Node, name: str, value: Value) -> None:
    if isinstance(value, bool):
        option.child("flag").set(name, "enable" if value else "disable")
    else:
        option.set(name, str(value).removesuffix(".0"))


def path_from(folder: Path, file: Path) -> str:
    """Return the way from a folder to a file. It is absolute if they share no folder."""
    start = Path(os.path.realpath(folder))
    end = Path(os.path.realpath(file.parent), file.name)  # a link keeps its name and its suffix
    if start.parts[:2] != end.parts[:2]:
        return end.as_posix()
    return Path(os.path.relpath(end, start)).as_posix()


def unified(old: str, new: str, old_name: str, new_name: str) -> str:
    before, after = (re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff")) for text in (old, new))
    lines = difflib.unified_diff(before if old else [], after, old_name, new_name, n=2, lineterm="")
    return "".join(f"{line}\n" for line in lines)
