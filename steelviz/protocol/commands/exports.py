"""Writing files. Each is answered when its file is written, while the other commands go on."""

from dataclasses import dataclass
from pathlib import Path

from steelviz.analysis.trials import Sweep
from steelviz.protocol.answers import Written
from steelviz.protocol.commands.base import Command
from steelviz.protocol.video_settings import VideoSettings


@dataclass(frozen=True)
class Export(Command[Written]):
    what = "Writing"
    path: Path


@dataclass(frozen=True)
class Save(Export):
    """Write the models and histories of this run, and of all with sandbox work."""

    what = "Saving"
    run: int


@dataclass(frozen=True)
class ExportReplay(Export):
    """Write each run from its start to the end of its branch, with the ghosts over it."""

    runs: tuple[int, ...]
    steps: range | None  # counted in the first run; None for all


@dataclass(frozen=True)
class ExportMetrics(Export):
    runs: tuple[int, ...]
    steps: range | None


@dataclass(frozen=True)
class ExportRows(Export):
    """Write all rows of the step that is shown."""

    run: int


@dataclass(frozen=True)
class ExportSweep(Export):
    sweep: Sweep


@dataclass(frozen=True)
class ExportPicture(Export):
    runs: tuple[int, ...]
    shooting: VideoSettings
    iteration: int | None  # the focused run's rows are drawn as this one left them


@dataclass(frozen=True)
class ExportVideo(Export):
    what = "Filming"
    runs: tuple[int, ...]
    shooting: VideoSettings
    steps: range | None
