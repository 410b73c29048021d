"""Named sets of settings, in one JSON file in the user's configuration folder."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from steelviz.formats.files import parse_json, read_whole, write_whole
from steelviz.sim.data import limits
from steelviz.sim.data.checks import checked
from steelviz.sim.errors import InputError
from steelviz_solver.option import Value, suggest

FORMAT_VERSION = 1

_LONGEST_NAME = 80
# JSON has no number for them. The short words are written, and Python's own are read as well.
_INFINITIES = {word: float(word) for word in ("inf", "-inf", "Infinity", "-Infinity")}


@checked
class Presets:
    """The user's presets. Each call reads the file, so that two windows see each other's.

    A file that cannot be understood raises `InputError`, and is never written over.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = user_config_path("steelviz") / "presets.json" if path is None else Path(path)

    def names(self) -> list[str]:
        return sorted(self._read(), key=str.casefold)

    def load(self, name: str) -> dict[str, Value]:
        return {
            setting: _INFINITIES.get(value, value)
            for setting, value in _find(self._read(), name).items()
        }

    def save(self, name: str, settings: Mapping[str, Value]) -> None:
        """Add a preset, or replace the one of that name."""
        name = name.strip()
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
            raise InputError(f"a preset's name is one line of 1 to {_LONGEST_NAME} characters")
        self._write(self._read() | {name: settings})

    def delete(self, name: str) -> None:
        presets = self._read()
        _find(presets, name)
        del presets[name]
        self._write(presets)

    def _read(self) -> dict[str, dict[str, Any]]:
        if not os.path.lexists(self.path):
            return {}
        content = read_whole(self.path, limits.PRESET_BYTES)
        try:
            return _presets_in(parse_json(content, parse_constant=str))
        except ValueError as error:
            raise InputError(f"cannot read the presets in {str(self.path)!r}: {error}") from error

    def _write(self, presets: Mapping[str, Mapping[str, Any]]) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {str(self.path)!r}: {error.strerror}") from error
        written = {
            name: {key: str(v) if v in _INFINITIES.values() else v for key, v in settings.items()}
            for name, settings in presets.items()
        }
        document = {"format_version": FORMAT_VERSION, "presets": written}
        write_whole(self.path, (json.dumps(document, indent=2, allow_nan=False) + "\n").encode())


def _presets_in(document: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(document, dict) or not isinstance(document.get("format_version"), int):
        raise ValueError("it has no format_version")
    if document["format_version"] > FORMAT_VERSION:
        raise ValueError("a newer steelviz wrote it")
    presets = document.get("presets")
    if not isinstance(presets, dict):
        raise ValueError("it has no presets")
    for name, values in presets.items():
        if not isinstance(values, dict) or not all(isinstance(v, Value) for v in values.values()):
            raise ValueError(f"{name!r} is not a set of settings")
    return presets


def _find(presets: Mapping[str, dict[str, Any]], name: str) -> dict[str, Any]:
    if name not in presets:
        raise InputError(f"there is no preset {name!r}{suggest(name, presets)}")
    return presets[name]
