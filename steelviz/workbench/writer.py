"""Writes what is open to files, while the window goes on."""

from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from steelviz.formats.replay import write_replay
from steelviz.formats.saved import save_run
from steelviz.sim.run import Run
from steelviz.workbench.snapshot import Severity

if TYPE_CHECKING:
    from steelviz.workbench.workbench import Workbench


class Writer:
    def __init__(self, bench: "Workbench") -> None:
        self._bench = bench
        self._exporter = ThreadPoolExecutor(1, "steelviz export")
        self._saved: Future[None] | None = None

    def export_replay(self, path: Path) -> None:
        """Write every variant from its start to the end of its branch, while play goes on."""
        bench = self._bench
        if (scene := bench.snapshot.scene) is None:
            return
        bench.dismiss_notices()
        frames = [replace(v.frame, label=v.title) for v in bench.snapshot.variants]

        def tell(written: Future[None]) -> None:
            if error := written.exception():
                bench.tell(f"The replay was not exported: {error}")
            else:
                seconds = max(frame.samples.time[-1] for frame in frames)
                bench.tell(f"Exported {seconds:.1f} s to {path}", Severity.INFO)

        self._exporter.submit(write_replay, path, frames, scene).add_done_callback(tell)

    def save(self, path: Path) -> None:
        """Write the focused variant's model and history."""
        self._bench.dismiss_notices()

        def write(run: Run) -> None:
            save_run(path, run)
            steps = run.timeline.last - run.timeline.first
            self._bench.tell(f"Saved {steps:,} steps to {path}", Severity.INFO)

        self._saved = self._bench.ask(write, "Saving")

    def finish(self) -> None:
        """Wait for the files that are being written."""
        self._exporter.shutdown()
        if self._saved:
            with suppress(CancelledError):
                self._saved.result()
