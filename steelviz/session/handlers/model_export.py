"""Makes a draft of the model's export, and keeps it until it is written or another is made."""

from pathlib import Path

from steelviz.export.drafting import draft_of
from steelviz.export.saving import Draft
from steelviz.export.source import ExportSource
from steelviz.protocol.answers import Written
from steelviz.protocol.commands.model_export import (
    DraftModel,
    ExportModel,
    ModelDraft,
    ReplaceOriginal,
)
from steelviz.session.context import Context, handle
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError


@handle.register
def draft_model(command: DraftModel, context: Context) -> None:
    source = ExportSource.of(context.run(command.run), command.whole_scene)

    def work(progress: Progress) -> ModelDraft:
        draft = draft_of(source, progress=progress)
        context.services.model_draft = context.number, draft
        return ModelDraft(context.number, source.robot is None, draft.report)

    context.start_job(command.what, work)


@handle.register
def export_model(command: ExportModel, context: Context) -> None:
    def work(_: Progress) -> Written:
        draft, is_remote = _draft(command.draft, context), context.services.is_remote
        draft.write(command.path, beside_the_source=is_remote)
        text = f"Exported the model to {command.path}"
        if is_remote and draft.source.robot is not None:
            text += f". Its paths are those for a place beside {draft.original.name}."
        return Written(text)

    context.start_job(command.what, work)  # it opens the file again, which calls Warp


@handle.register
def replace_original(command: ReplaceOriginal, context: Context) -> None:
    def work(_: Progress) -> Written:
        draft = _draft(command.draft, context)
        draft.replace()
        return Written(
            f"Wrote the edits into {', '.join(Path(p).name for p in draft.report.replaces)}"
        )

    context.start_job(command.what, work)


def _draft(number: int, context: Context) -> Draft:
    if (kept := context.services.model_draft) is None or kept[0] != number:
        raise InputError("nothing was written, as a newer export has been prepared since")
    return kept[1]
