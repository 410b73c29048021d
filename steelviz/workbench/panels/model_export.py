"""The export of the focused variant's model: its draft, and what becomes of that."""

from pathlib import Path

from steelviz.export.results import ExportReport
from steelviz.protocol.commands.model_export import DraftModel, ModelDraft, ReplaceOriginal
from steelviz.protocol.state import NoticeLevel
from steelviz.workbench.panels.background_task import BackgroundTask


class ModelExport(BackgroundTask[ModelDraft]):
    @property
    def report(self) -> ExportReport | None:
        return self.result.report if self.result else None

    @property
    def why_not_replace(self) -> str:
        if (report := self.report) is None:
            return "the export is not ready"
        if report.why_not_replace or not report.replaces:
            return report.why_not_replace or "nothing in it would change"
        return "" if report.check.passed else "the export does not act as the edited run"

    def start(self, whole_scene: bool | None = None) -> None:
        if self.bench.variant:
            self._begin(DraftModel(self.bench.key, whole_scene))

    def save_copy(self, path: Path) -> None:
        if self.result:
            self.bench.writer.export_model(path, self.result.number)

    def replace_original(self) -> None:
        if self.result is None:
            return
        bench = self.bench
        bench.dismiss_notices()
        reply = bench.send(ReplaceOriginal(self.result.number))

        def tell() -> None:
            if reply.answer:
                bench.tell(reply.answer.text, NoticeLevel.INFO)
            else:
                bench.tell(reply.failure or "The original was not replaced")

        reply.when_ended(tell)
