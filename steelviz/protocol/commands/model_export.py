"""Exporting the model. A draft is made and shown first, and that very draft is then written."""

from dataclasses import dataclass

from steelviz.export.results import ExportReport
from steelviz.protocol.answers import Written
from steelviz.protocol.commands.base import Command
from steelviz.protocol.commands.exports import Export


@dataclass(frozen=True)
class ModelDraft:
    number: int  # names it to the commands that write it
    is_whole_scene: bool
    report: ExportReport


@dataclass(frozen=True)
class DraftModel(Command[ModelDraft]):
    """Make an export and try it. No file is written."""

    what = "Preparing the export"
    run: int
    whole_scene: bool | None  # None takes the robot's own file, unless bodies were added or deleted


@dataclass(frozen=True)
class ExportModel(Export):
    draft: int


@dataclass(frozen=True)
class ReplaceOriginal(Command[Written]):
    """Change the source's own files, on the machine that simulates."""

    what = "Replacing the original"
    draft: int
