"""Keeps the open runs on disk as they grow, so that a crash loses only their last seconds.

A folder holds pieces, which are written once, and one index. The index names the pieces of each
run, and holds what is still changing. Pieces are written ahead of the index that names them, and
removed after the one that no longer does, so a kill at any moment leaves one whole state.
"""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, count
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from filelock import FileLock

from steelviz.formats.files import AnyPath, replacing
from steelviz.formats.saved import tables
from steelviz.formats.saved.parts import FORMAT_VERSION, add_part, encode
from steelviz.formats.saved.snapshots import SavedRun
from steelviz.formats.saved.steps import parts_of_block
from steelviz.formats.saved.tables import Table
from steelviz.sim.errors import InputError
from steelviz.sim.inputs.records import Block
from steelviz.sim.model.serialized import SerializedModel

FORMAT = "steelviz autosave"
PREFIX, INDEX, LOCK = "run-", "index", "lock"
TABLES = ("series", "samples")

_BUDGET = 256 * 2**20  # bytes
_PIECES_IN_THE_BUDGET = 16  # a piece stays until its last block goes, so none may be large
_LOOSE_ROWS = 2**17  # bytes of a table that the index holds, before they become a piece


@dataclass(frozen=True)
class _Kept:
    """A table as it was last seen, and the pieces that hold its rows up to each one's end."""

    table: Table
    ends: Mapping[str, int]


@dataclass(frozen=True)
class _Finished:
    """Steps that no longer grow, of an earlier model or another branch, and their one piece."""

    end: object  # its last step, which tells it from other branches and lengths of that run
    piece: str


class Autosave:
    """Saves runs to a folder of its own under `root`, which is locked while this process lives.

    It keeps the newest `budget` bytes of steps, and all samples. One thread at a time may call it.
    """

    def __init__(self, root: AnyPath, budget: int = _BUDGET) -> None:
        try:
            Path(root).mkdir(parents=True, exist_ok=True)
            self.folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=root))
            self._lock = FileLock(self.folder / LOCK, thread_local=False)
            self._lock.acquire()
        except OSError as error:
            raise InputError(f"cannot write in {str(root)!r}: {error.strerror}") from error
        self._budget = budget
        self._numbers = count()
        self._written: set[str] = set()
        self._named: set[str] = set()  # by the index on disk
        self._models: list[tuple[SerializedModel, str]] = []
        self._blocks: dict[Block, tuple[str, str]] = {}  # the piece, and the block's name in it
        self._tables: dict[tuple[int, str], _Kept] = {}
        self._finished: list[_Finished] = []

    def save(self, snapshots: Sequence[SavedRun], source: str = "") -> None:
        """Write what is new. If that raises `InputError`, the last state stays whole."""
        try:
            self._save(snapshots, source)
        finally:
            for name in self._written - self._named:
                with suppress(OSError):
                    (self.folder / name).unlink()
            self._written &= self._named

    def close(self) -> None:
        """Delete the autosave, as its runs are no longer wanted."""
        with suppress(OSError):
            (self.folder / INDEX).unlink()  # first, so that no half of a folder is offered back
        self._lock.release()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _save(self, snapshots: Sequence[SavedRun], source: str) -> None:
        share = self._budget // max(len(snapshots), 1)
        lines = [_newest(shot.blocks, share) for shot in snapshots]
        finished = [
            [list(map(self._finished_piece, parts)) for parts in _fitting(shot, share)]
            for shot in snapshots
        ]
        models = [(shot.model, self._model_piece(shot.model)) for shot in snapshots]
        blocks = self._block_pieces(lines)
        kept = {
            (number, name): self._table_pieces(
                self._tables.get((number, name)), getattr(shot, name)
            )
            for number, shot in enumerate(snapshots)
            for name in TABLES
        }

        index: dict[str, Any] = {"file": _cover(snapshots, source)}
        for number, (shot, line) in enumerate(zip(snapshots, lines, strict=True)):
            place = {"step": max(shot.head["step"], line[0].first), "blocks": len(line)}
            index[f"{number}/run"] = shot.head | place
            index[f"{number}/pieces"] = {
                "model": models[number][1],
                "blocks": [blocks[block] for block in line[:-1]],
                "parents": [part.piece for part in finished[number][0]],
                "branches": [[part.piece for part in parts] for parts in finished[number][1:]],
                **{name: list(kept[number, name].ends) for name in TABLES},
            }
            for name in TABLES:
                settled = max(kept[number, name].ends.values(), default=0)
                index[f"{number}/{name}"] = tables.rows_from(getattr(shot, name), settled)
            for kind, document in parts_of_block(line[-1]).items():
                index[f"{number}/{kind}/{len(line) - 1}"] = document
        self._write(INDEX, index.items())

        self._models, self._blocks, self._tables = models, blocks, kept
        self._named = {name for _, name in models} | {name for name, _ in blocks.values()}
        self._named.update(*(each.ends for each in kept.values()))
        self._finished = [part for run in finished for parts in run for part in parts]
        self._named.update(part.piece for part in self._finished)

    def _finished_piece(self, shot: SavedRun) -> _Finished:
        last = shot.blocks[-1]
        end = last.steps[-1] if last.steps else last.checkpoint
        known = (part for part in self._finished if part.end is end)
        return next(known, None) or _Finished(end, self._piece(shot.parts()))

    def _model_piece(self, model: SerializedModel) -> str:
        known = (name for other, name in self._models if other is model)
        return next(known, None) or self._piece([("model", model)])

    def _block_pieces(self, lines: Sequence[Sequence[Block]]) -> dict[Block, tuple[str, str]]:
        """Write the new blocks but each run's last, and return where each block is.

        Forks share blocks, and so share their pieces.
        """
        places: dict[Block, tuple[str, str]] = {}
        for line in lines:
            places |= {block: self._blocks[block] for block in line[:-1] if block in self._blocks}
            new = [block for block in line[:-1] if block not in places]
            for batch in _batches(new, self._budget // _PIECES_IN_THE_BUDGET // len(lines)):
                name = self._piece(
                    (f"{kind}/{i}", document)
                    for i, block in enumerate(batch)
                    for kind, document in parts_of_block(block).items()
                )
                places |= {block: (name, str(i)) for i, block in enumerate(batch)}
        return places

    def _table_pieces(self, known: _Kept | None, table: Table) -> _Kept:
        ends = {}
        if known is not None:
            common = tables.rows_in_common(known.table, table)
            ends = {name: end for name, end in known.ends.items() if end <= common}
        loose = tables.rows_from(table, max(ends.values(), default=0))
        if tables.size(loose) > _LOOSE_ROWS:
            ends[self._piece([("rows", loose)])] = tables.length(table)
        return _Kept(table, ends)

    def _piece(self, parts: Iterable[tuple[str, Any]]) -> str:
        name = f"{next(self._numbers)}.piece"
        self._write(name, parts)
        self._written.add(name)
        return name

    def _write(self, name: str, parts: Iterable[tuple[str, Any]]) -> None:
        with replacing(self.folder / name) as draft, ZipFile(draft, "w") as archive:
            for part, document in parts:
                add_part(archive, part, encode(document))


def _cover(snapshots: Sequence[SavedRun], source: str) -> dict[str, Any]:
    lessons = [shot.head["lesson"] for shot in snapshots]
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "runs": len(snapshots),
        "source": source,
        "title": lessons[0]["title"] if lessons else "",
        "labels": [lesson["label"] for lesson in lessons],
        "seconds": max((t for shot in snapshots for t in shot.series["time"][-1:]), default=0.0),
    }


def _newest(blocks: Sequence[Block], budget: int) -> Sequence[Block]:
    """Return the newest blocks that fit the budget.

    It keeps two, since the last may have no step.
    """
    fitting = sum(size <= budget for size in accumulate(block.size for block in reversed(blocks)))
    return blocks[-max(fitting, 2) :]


def _fitting(shot: SavedRun, budget: int) -> list[Sequence[SavedRun]]:
    """Return a run's earlier parts, then those of each other branch, as far as they fit whole."""
    left = budget - sum(block.size for block in shot.blocks)
    lines: list[Sequence[SavedRun]] = []
    for parts in (shot.earlier, *((other, *other.earlier) for other in reversed(shot.branches))):
        sizes = accumulate(sum(block.size for block in part.blocks) for part in parts)
        fitting = [size for size in sizes if size <= left]
        left -= max(fitting, default=0)
        lines.append(parts[: len(fitting)])
    return [lines[0], *filter(None, reversed(lines[1:]))]


def _batches(blocks: Sequence[Block], most: int) -> Iterator[list[Block]]:
    batch: list[Block] = []
    for block in blocks:
        if batch and sum(each.size for each in batch) + block.size > most:
            yield batch
            batch = []
        batch.append(block)
    if batch:
        yield batch
