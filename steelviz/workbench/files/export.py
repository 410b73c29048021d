"""Writes what is open to files, while the window goes on."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from steelviz.analysis.rows import write_csv
from steelviz.analysis.tables import write_metrics_csv, write_sweep_csv
from steelviz.analysis.trials import Sweep
from steelviz.formats.files import AnyPath, replacing
from steelviz.formats.replay import write_replay
from steelviz.formats.replay.joining import samples_by_model, with_every_body
from steelviz.formats.saved import save_snapshots
from steelviz.render.still import render_png
from steelviz.render.video import render_mp4
from steelviz.session.fairness import giving_way
from steelviz.session.jobs import Job
from steelviz.session.saving import collect_runs
from steelviz.session.state import Activity, NoticeLevel
from steelviz.session.video_frames import VideoSettings, moments, stand_in
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError, one_line
from steelviz.sources.source_files import check_output, files_of

if TYPE_CHECKING:
    from steelviz.workbench.workbench import Workbench

Work = Callable[[Progress], str]  # writes a file, and says what it has done

_PATIENCE = 5.0  # s for a video to notice that it is cancelled; the worker may be compiling

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExportRange:
    """What to export. None stands for all."""

    variants: Sequence[int] | None = None
    steps: range | None = None  # counted in the first of the variants


WHOLE = ExportRange()


class Export:
    """One file on its way. Any thread may look at it, or cancel it."""

    def __init__(self, bench: "Workbench", path: Path, work: Work) -> None:
        self.path = path
        self.activity = Activity("Writing", time.monotonic())
        self.finished = threading.Event()
        self._bench, self._work = bench, work
        self._cancelled = False

    def cancel(self) -> None:
        self._cancelled = True

    def carry_out(self, also: Progress = lambda *_: None) -> bool:
        """Whether the file was written. Either way, a notice says so."""

        def report(what: str, done: int, total: int) -> None:
            self.activity = Activity(what, self.activity.since, done, total)
            also(what, done, total)
            if self._cancelled:
                raise CancelledError

        try:
            report("Writing", 0, 0)
            self._bench.tell(self._work(report), NoticeLevel.INFO)
            return True
        except CancelledError:
            if self._cancelled:
                self._bench.tell(f"Cancelled: {self.path} was not written", NoticeLevel.INFO)
        except InputError as error:
            self._bench.tell(str(error))
        except Exception as error:
            _log.exception("writing %s failed", self.path)
            self._bench.tell(f"{self.path} was not written: {one_line(error)}")
        finally:
            self.finished.set()
        return False


class ExportWriter:
    """Files are written in turn, on a thread of its own. A video needs the worker, and is a job."""

    def __init__(self, bench: "Workbench") -> None:
        self._bench = bench
        self._thread = ThreadPoolExecutor(1, "steelviz export")
        self._exports: list[Export] = []

    @property
    def under_way(self) -> list[Export]:
        """The oldest first."""
        return [export for export in self._exports if not export.finished.is_set()]

    def save(self, path: Path) -> Future[bool]:
        """Write the runs that `collect_runs` picks. The future says whether that worked."""
        bench = self._bench
        focus, request = bench.focus, bench.request
        collected = bench.consult(
            lambda player: collect_runs(player.session, focus, request, path), "Saving"
        )

        def work(progress: Progress) -> str:
            shots, steps, revisions = collected.result()
            save_snapshots(path, shots, progress)
            bench.editor.mark_saved(revisions)
            several = f" of {len(shots)} variants" if len(shots) > 1 else ""
            return f"Saved {steps:,} steps{several} to {path}"

        return self._start(path, work, saves_runs=True)

    def export_replay(self, path: Path, part: ExportRange = WHOLE) -> None:
        """Each variant from its start to the end of its branch, with the ghosts over it."""
        if (scene := self._bench.snapshot.scene) is None:
            return
        frames = self._whole_frames(part)

        def work(progress: Progress) -> str:
            write_replay(path, frames(), scene, steps=part.steps, progress=progress)
            return f"Exported the replay to {path}"

        self._start(path, work)

    def export_metrics(self, path: Path, part: ExportRange = WHOLE) -> None:
        frames = self._whole_frames(part)
        self._start_table(
            path, "the metrics", lambda stream: write_metrics_csv(stream, frames(), part.steps)
        )

    def export_rows(self, path: Path) -> None:
        """All rows of the focused variant, in the step that is shown."""
        if variant := self._bench.variant:
            frame = variant.frame
            table = frame.geometry, frame.report.rows, frame.report.dropped
            what = f"{len(frame.report.rows) + len(frame.report.dropped):,} rows"
            self._start_table(path, what, lambda stream: write_csv(stream, *table))

    def export_sweep(self, path: Path, sweep: Sweep) -> None:
        what = f"{len(sweep.trials):,} trials"
        self._start_table(path, what, partial(write_sweep_csv, sweep=sweep))

    def export_picture(
        self, path: Path, shooting: VideoSettings, part: ExportRange = WHOLE
    ) -> None:
        frames, view = self._frames(part), shooting.of(self._chosen(part)).view

        def work(_: Progress) -> str:
            render_png(frames, path, shooting.width, shooting.height, view=view)
            return f"Exported the picture to {path}"

        self._start(path, work)

    def export_video(self, path: Path, shooting: VideoSettings, part: ExportRange = WHOLE) -> None:
        bench, chosen, shown = self._bench, self._chosen(part), self._frames(part)
        titles, shooting = [frame.label for frame in shown], shooting.of(chosen)
        ghosts = [
            replace(ghost, over=chosen.index(ghost.over))
            for ghost in bench.ghosting.laid
            if ghost.over in chosen
        ]
        copies = bench.consult(
            lambda player: [stand_in(player.session.runs[index]) for index in chosen],
            "Preparing the video",
        )

        def work(progress: Progress) -> str:
            film = moments(copies.result(), titles, ghosts, part.steps, shooting, progress)
            size, view = (shooting.width, shooting.height), partial(shooting.view_at, shown)
            render_mp4(film, path, *size, fps=shooting.fps, view=view)
            return f"Exported the video to {path}"

        bench.start_job(Job("Filming", self._add(path, work).carry_out))

    def finish(self) -> None:
        """Wait for the files that are being written. A video is given up, and its draft removed."""
        self._thread.shutdown()
        videos, deadline = self.under_way, time.monotonic() + _PATIENCE
        for video in videos:
            video.cancel()
        for video in videos:
            video.finished.wait(deadline - time.monotonic())

    def _chosen(self, part: ExportRange) -> list[int]:
        everyone = range(len(self._bench.snapshot.variants))
        return list(everyone if part.variants is None else part.variants)

    def _frames(self, part: ExportRange) -> list[Frame]:
        pictures, variants = self._bench.pictures, self._bench.snapshot.variants
        return [replace(pictures[i], label=variants[i].title) for i in self._chosen(part)]

    def _whole_frames(self, part: ExportRange) -> Callable[[], list[Frame]]:
        """A function for the export's thread. Its frames cover the steps with other bodies too."""
        frames, chosen = self._frames(part), self._chosen(part)
        models = self._bench.consult(
            lambda player: [samples_by_model(player.session.runs[i]) for i in chosen], "Exporting"
        )
        return lambda: list(map(with_every_body, frames, models.result()))

    def _add(self, path: Path, work: Work, saves_runs: bool = False) -> Export:
        request = self._bench.request
        inputs: list[AnyPath] = [
            *files_of(self._bench.snapshot.scene),
            *([request.source] if request else []),
        ]

        def checked(progress: Progress) -> str:
            check_output("The export", path, inputs, saves_runs)
            return work(progress)

        self._bench.dismiss_notices()
        self._exports = [*self.under_way, Export(self._bench, path, checked)]
        return self._exports[-1]

    def _start(self, path: Path, work: Work, saves_runs: bool = False) -> Future[bool]:
        return self._thread.submit(giving_way()(self._add(path, work, saves_runs).carry_out))

    def _start_table(self, path: Path, what: str, write: Callable[[TextIO], None]) -> None:
        def work(progress: Progress) -> str:
            with replacing(path) as draft, _Reporting(draft, progress) as stream:
                write(stream)
            return f"Exported {what} to {path}"

        self._start(path, work)


class _Reporting(TextIOWrapper):
    """A text file that reports each write, so that a long table can be cancelled."""

    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path.open("wb"), "utf-8", "backslashreplace", newline="")
        self._progress = progress

    def write(self, text: str) -> int:
        self._progress("Writing", 0, 0)
        return super().write(text)
