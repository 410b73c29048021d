"""Requests to save a world. Each is an empty file, so a job reads nothing but its name."""

import os
import re
import secrets
from contextlib import suppress
from itertools import islice
from pathlib import Path

from steelviz.formats.jobs.status import REQUESTS
from steelviz.sim.errors import InputError

_NAME = re.compile(r"save-([0-9]{1,9})-[0-9a-f]{16}")
_MOST_AT_ONCE = 8


def ask_to_save(folder: Path, world: int) -> str:
    """Leave a request in a solver's folder, and return the name that its answer will have."""
    name = f"save-{world}-{secrets.token_hex(8)}"
    try:
        if (folder / REQUESTS).stat().st_uid != os.getuid():
            raise OSError(0, "only the user who runs it can do that")
        (folder / REQUESTS / name).touch(0o600, exist_ok=False)
    except OSError as error:
        raise InputError(f"cannot ask the job in {str(folder)!r}: {error.strerror}") from error
    return name


def withdraw(folder: Path, name: str) -> None:
    with suppress(OSError):
        (folder / REQUESTS / name).unlink()


def take_requests(folder: Path) -> dict[str, int]:
    """Remove a few of this user's requests, and return their worlds by their names."""
    taken = {}
    with os.scandir(folder / REQUESTS) as entries:
        for entry in islice((e for e in entries if _NAME.fullmatch(e.name)), _MOST_AT_ONCE):
            with suppress(OSError):  # it has been withdrawn
                is_own = entry.stat(follow_symlinks=False).st_uid == os.getuid()
                Path(entry).unlink()
                if is_own:
                    taken[entry.name] = int(entry.name.split("-")[1])
    return taken
