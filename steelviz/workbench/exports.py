"""Asks the simulation to write files, and follows them until they are written."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from steelviz.analysis.trials import Sweep
from steelviz.protocol.answers import Written
from steelviz.protocol.commands import exports
from steelviz.protocol.commands.model_export import ExportModel
from steelviz.protocol.commands.signals import ExportSignals
from steelviz.protocol.state import NoticeLevel
from steelviz.protocol.video_settings import VideoSettings
from steelviz.workbench.observable import Observable
from steelviz.workbench.reply import Reply

if TYPE_CHECKING:
    from steelviz.workbench.workbench import Workbench


@dataclass(frozen=True)
class ExportRange:
    """What to export. None stands for all."""

    variants: Sequence[int] | None = None
    steps: range | None = None  # counted in the first of the variants


WHOLE = ExportRange()


@dataclass(frozen=True)
class PendingExport:
    command: exports.Export
    reply: Reply[Written]


class ExportWriter(Observable):
    """Each export ends with a notice, whether or not its file was written."""

    def __init__(self, bench: "Workbench") -> None:
        self.under_way: tuple[PendingExport, ...] = ()  # the oldest first
        self._bench = bench

    @property
    def is_writing(self) -> bool:
        """Whether an export is under way that has not been cancelled."""
        return not all(export.reply.cancelled for export in self.under_way)

    def save(self, path: Path) -> Reply[Written]:
        """Write the models and histories of the focused variant, and of all with sandbox work."""
        return self._start(exports.Save(path.absolute(), self._bench.key))

    def export_replay(self, path: Path, part: ExportRange = WHOLE) -> None:
        self._start(exports.ExportReplay(path.absolute(), self._keys(part), part.steps))

    def export_metrics(self, path: Path, part: ExportRange = WHOLE) -> None:
        self._start(exports.ExportMetrics(path.absolute(), self._keys(part), part.steps))

    def export_signals(self, path: Path, names: Sequence[str]) -> None:
        """Write signals of the variants that the plots compare. The suffix picks the format."""
        keys = self._keys(ExportRange(self._bench.ghosts))
        self._start(ExportSignals(path.absolute(), keys, tuple(names)))

    def export_model(self, path: Path, draft: int) -> None:
        self._start(ExportModel(path.absolute(), draft))

    def export_rows(self, path: Path) -> None:
        self._start(exports.ExportRows(path.absolute(), self._bench.key))

    def export_sweep(self, path: Path, sweep: Sweep) -> None:
        self._start(exports.ExportSweep(path.absolute(), sweep))

    def export_picture(
        self, path: Path, shooting: VideoSettings, part: ExportRange = WHOLE
    ) -> None:
        bench, chosen = self._bench, self._chosen(part)
        iteration = bench.iteration if bench.focus in chosen else None
        self._start(
            exports.ExportPicture(path.absolute(), self._keys(part), shooting.of(chosen), iteration)
        )

    def export_video(self, path: Path, shooting: VideoSettings, part: ExportRange = WHOLE) -> None:
        shooting = shooting.of(self._chosen(part))
        self._start(exports.ExportVideo(path.absolute(), self._keys(part), shooting, part.steps))

    def give_up_videos(self) -> None:
        for export in self.under_way:
            if isinstance(export.command, exports.ExportVideo):
                export.reply.cancel()

    def _chosen(self, part: ExportRange) -> list[int]:
        everyone = range(len(self._bench.snapshot.variants))
        return list(everyone if part.variants is None else part.variants)

    def _keys(self, part: ExportRange) -> tuple[int, ...]:
        return tuple(self._bench.snapshot.variants[index].key for index in self._chosen(part))

    def _start(self, command: exports.Export) -> Reply[Written]:
        self._bench.dismiss_notices()
        export = PendingExport(command, self._bench.send(command))
        self.under_way += (export,)
        export.reply.when_ended(lambda: self._end(export))
        return export.reply

    def _end(self, export: PendingExport) -> None:
        bench, reply, path = self._bench, export.reply, export.command.path
        self.under_way = tuple(other for other in self.under_way if other is not export)
        if written := reply.answer:
            bench.editor.mark_saved(written.revisions)
            bench.tell(written.text, NoticeLevel.INFO)
        elif reply.cancelled:
            bench.tell(f"Cancelled: {path} was not written", NoticeLevel.INFO)
        else:
            bench.tell(reply.failure or f"{path} was not written")
