"""Reading a robot's file, and saying what is wrong with it."""

import json
from pathlib import Path

from steelviz.sim.errors import InputError


def fault(path: Path, cause: object, line: int | str | None = None) -> InputError:
    place = f"{path}, line {line}" if line else str(path)
    return InputError(" ".join(f"{place}: {cause}".splitlines()))


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise fault(path, error.strerror or error) from error


def read_text(path: Path) -> str:
    """For what can't decode XML by itself. As in JSON, the first bytes tell UTF-8 from UTF-16."""
    data = read_bytes(path)
    return data.decode(json.detect_encoding(data), errors="replace")
