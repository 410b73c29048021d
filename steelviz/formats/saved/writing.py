"""Saves runs."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from steelviz.formats.files import AnyPath, replacing
from steelviz.formats.saved.parts import FORMAT, FORMAT_VERSION, add_part, encode, folder_of
from steelviz.formats.saved.snapshots import SavedRun, snapshot
from steelviz.sim.data.checks import checked
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError
from steelviz.sim.inputs.records import Block
from steelviz.sim.run import Run


@checked
def save_run(path: AnyPath, run: Run, progress: Progress | None = None) -> None:
    """Write the run's `snapshot`, whole or not at all. Raises `InputError` if it cannot.

    `progress` is called after each block of steps. To cancel, raise from it.
    """
    save_runs(path, [run], progress)


@checked
def save_runs(path: AnyPath, runs: Sequence[Run], progress: Progress | None = None) -> None:
    """Save several runs in one file, as `save_run` saves one."""
    save_snapshots(path, [snapshot(run) for run in runs], progress)


def save_snapshots(
    path: AnyPath, snapshots: Sequence[SavedRun], progress: Progress | None = None
) -> None:
    """Save snapshots as `save_runs` saves runs. Any thread may call it while the runs go on."""
    if not snapshots:
        raise InputError("there is no run to save")
    with (
        replacing(path) as draft,
        ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        ThreadPoolExecutor(1) as deflater,
    ):
        # Deflating lets go of the GIL, so the next part is encoded meanwhile.
        pending: Future[None] = Future()
        pending.set_result(None)
        for name, document in _parts(snapshots, progress):
            part = encode(document)
            pending.result()
            if threading.main_thread().is_alive():
                pending = deflater.submit(add_part, archive, name, part)
            else:  # Python is ending, and lets no pool begin work
                add_part(archive, name, part)
        pending.result()


def _parts(snapshots: Sequence[SavedRun], progress: Progress | None) -> Iterator[tuple[str, Any]]:
    yield "file", {"format": FORMAT, "format_version": FORMAT_VERSION, "runs": len(snapshots)}
    total = len(
        {
            (number, block)
            for number, shot in enumerate(snapshots)
            for line in (shot, *shot.branches)
            for each in (line, *line.earlier)
            for block in each.blocks
        }
    )
    done = 0
    for number, shot in enumerate(snapshots):
        for name, document in _parts_of_run(number, shot):
            yield name, document
            if progress is not None and "/steps/" in name:
                progress("Saving", done := done + 1, total)


def _parts_of_run(number: int, shot: SavedRun) -> Iterator[tuple[str, Any]]:
    """A block that several branches share is written once, and the others say where it is."""
    places: dict[Block, tuple[str, int]] = {}
    for branch, line in ((None, shot), *enumerate(shot.branches)):
        for generation, each in enumerate((line, *line.earlier)):
            folder = folder_of(number, generation, branch)
            shared = [(i, *places[block]) for i, block in enumerate(each.blocks) if block in places]
            headed = replace(each, head=each.head | {"shared": shared}) if shared else each
            yield from ((f"{folder}/{name}", part) for name, part in headed.parts(places))
            places = {block: (folder, i) for i, block in enumerate(each.blocks)} | places
