"""Saves runs."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from steelviz.formats.files import AnyPath, replacing
from steelviz.formats.saved.parts import FORMAT, FORMAT_VERSION, add_part, encode, folder_of
from steelviz.formats.saved.snapshots import SavedRun, snapshot
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run


def save_run(path: AnyPath, run: Run, progress: Progress | None = None) -> None:
    """Write the run's present branch, whole or not at all. Raises `InputError` if it cannot.

    `progress` is called after each block of steps. To cancel, raise from it.
    """
    save_runs(path, [run], progress)


def save_runs(path: AnyPath, runs: Sequence[Run], progress: Progress | None = None) -> None:
    """As `save_run`, for several runs in one file."""
    save_snapshots(path, [snapshot(run) for run in runs], progress)


def save_snapshots(
    path: AnyPath, snapshots: Sequence[SavedRun], progress: Progress | None = None
) -> None:
    """As `save_runs`, on any thread, while the runs go on."""
    if not snapshots:
        raise InputError("there is no run to save")
    with (
        replacing(path) as draft,
        ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        ThreadPoolExecutor(1) as deflater,
    ):
        # Deflating lets go of the GIL, so the next part is encoded meanwhile.
        pending: Future[None] = deflater.submit(lambda: None)
        for name, document in _parts(snapshots, progress):
            part = encode(document)
            pending.result()
            pending = deflater.submit(add_part, archive, name, part)
        pending.result()


def _parts(snapshots: Sequence[SavedRun], progress: Progress | None) -> Iterator[tuple[str, Any]]:
    yield "file", {"format": FORMAT, "format_version": FORMAT_VERSION, "runs": len(snapshots)}
    folders = {
        folder_of(number, generation): each
        for number, shot in enumerate(snapshots)
        for generation, each in enumerate((shot, *shot.ancestors))
    }
    done, total = 0, sum(len(shot.blocks) for shot in folders.values())
    for folder, shot in folders.items():
        for name, document in shot.parts():
            yield f"{folder}/{name}", document
            if progress is not None and name.startswith("steps/"):
                progress("Saving", done := done + 1, total)
