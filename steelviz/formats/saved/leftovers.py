"""Finds the autosaves of processes that died, and gives their runs back."""

import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from steelviz.formats.files import AnyPath
from steelviz.formats.saved import tables
from steelviz.formats.saved.autosave import FORMAT, INDEX, LOCK, PREFIX, TABLES
from steelviz.formats.saved.parts import folder_of, open_parts, require
from steelviz.formats.saved.reading import count_runs, read_run, refusing
from steelviz.sim.engines.device import device_for
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run

_SETTLING = 60.0  # s; a younger folder may be one whose owner is about to lock it


@dataclass(frozen=True)
class Leftover:
    """An autosave that no living process holds."""

    folder: Path
    title: str
    source: str  # as it was given to `Autosave.save`
    labels: tuple[str, ...]  # of its runs
    seconds: float  # simulated
    saved_at: datetime

    def load(self, device: str | None = None) -> list[Run]:
        """Load the runs, as `load_runs` does those of a file."""
        chosen = device_for(device)
        with refusing(self.folder):
            index = self._read(INDEX)
            parts = index | self._from_pieces(index)
            return [read_run(parts, i, chosen) for i in range(count_runs(parts, FORMAT))]

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _from_pieces(self, index: Mapping[str, Any]) -> dict[str, Any]:
        """Read the autosave's pieces, under the names that they would have in a saved run."""
        parts: dict[str, Any] = {}
        for run in range(count_runs(index, FORMAT)):
            named = index[f"{run}/pieces"]
            parts[f"{run}/model"] = self._read(named["model"])["model"]
            for table in TABLES:
                rows = [self._read(name)["rows"] for name in named[table]]
                parts[f"{run}/{table}"] = tables.joined([*rows, index[f"{run}/{table}"]])
            pieces = {name: self._read(name) for name in {name for name, _ in named["blocks"]}}
            for block, (name, there) in enumerate(named["blocks"]):
                for kind in ("steps", "carried"):
                    if f"{kind}/{there}" in pieces[name]:
                        parts[f"{run}/{kind}/{block}"] = pieces[name][f"{kind}/{there}"]
            folders = {
                folder_of(run, generation): name
                for generation, name in enumerate(named.get("parents", ()), 1)
            } | {
                folder_of(run, generation, branch): name
                for branch, names in enumerate(named.get("branches", ()))
                for generation, name in enumerate(names)
            }
            for folder, name in folders.items():
                parts |= {f"{folder}/{part}": held for part, held in self._read(name).items()}
        return parts

    def _read(self, name: str) -> dict[str, Any]:
        require(Path(name).name == name and (self.folder / name).is_file(), f"{name} is missing")
        with open_parts(self.folder / name) as parts:
            return dict(parts)


def abandoned(root: AnyPath) -> list[Leftover]:
    """Return the autosaves of dead processes, newest first, and delete those that hold no run."""
    found = []
    for folder in Path(root).glob(f"{PREFIX}*"):
        # The lock's timeout is an OSError: the folder's owner lives.
        with suppress(OSError, InputError):
            is_settled = time.time() - folder.stat().st_mtime > _SETTLING
            with FileLock(folder / LOCK, timeout=0):
                leftover = _describe(folder) if (folder / INDEX).exists() else None
            if leftover is not None and leftover.labels:
                found.append(leftover)
            elif is_settled:
                shutil.rmtree(folder)
    return sorted(found, key=lambda leftover: leftover.saved_at, reverse=True)


def _describe(folder: Path) -> Leftover:
    with refusing(folder), open_parts(folder / INDEX) as parts:
        cover = parts["file"]
        return Leftover(
            folder,
            str(cover["title"]),
            str(cover["source"]),
            tuple(map(str, cover["labels"])),
            float(cover["seconds"]),
            datetime.fromtimestamp((folder / INDEX).stat().st_mtime),
        )
