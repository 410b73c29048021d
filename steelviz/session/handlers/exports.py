"""Takes what a file is to hold from the runs, and has it written while they go on."""

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from copy import deepcopy
from dataclasses import replace
from functools import partial
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import TextIO

from steelviz.analysis.rows import write_csv
from steelviz.analysis.tables import write_metrics_csv, write_sweep_csv
from steelviz.formats.files import AnyPath, replacing
from steelviz.formats.replay import write_replay
from steelviz.formats.replay.ghost import Ghost, with_ghosts
from steelviz.formats.replay.joining import samples_by_model, with_every_body
from steelviz.formats.saved import save_snapshots
from steelviz.protocol.answers import Written
from steelviz.protocol.commands.exports import (
    Export,
    ExportMetrics,
    ExportPicture,
    ExportReplay,
    ExportRows,
    ExportSweep,
    ExportVideo,
    Save,
)
from steelviz.render.still import render_png
from steelviz.render.video import render_mp4
from steelviz.session.context import Context, handle
from steelviz.session.saving import collect_runs
from steelviz.session.video_frames import moments, stand_in
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.iterations import after_iteration
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError, one_line
from steelviz.sources.source_files import check_output, files_of

_log = logging.getLogger(__name__)


@handle.register
def save(command: Save, context: Context) -> None:
    player, path = context.player, command.path
    shots, steps, revisions = collect_runs(
        player.session, context.index(command.run), player.request, path, player.set_aside
    )
    several = f" of {len(shots)} variants" if len(shots) > 1 else ""
    written = Written(f"Saved {steps:,} steps{several} to {path}", tuple(revisions))
    context.start_writing(
        export_work(command, context, partial(save_snapshots, path, shots), written)
    )


@handle.register
def export_replay(command: ExportReplay, context: Context) -> None:
    frames, scene = _whole_frames(command.runs, context), context.player.session.runs[0].scene

    def write(progress: Progress) -> None:
        write_replay(command.path, frames(), scene, steps=command.steps, progress=progress)

    context.start_writing(export_work(command, context, write, _exported("the replay", command)))


@handle.register
def export_metrics(command: ExportMetrics, context: Context) -> None:
    frames = _whole_frames(command.runs, context)

    def write(stream: TextIO) -> None:
        write_metrics_csv(stream, frames(), command.steps)

    _start_table(command, context, "the metrics", write)


@handle.register
def export_rows(command: ExportRows, context: Context) -> None:
    frame = context.run(command.run).frame()
    table = frame.geometry, frame.report.rows, frame.report.dropped
    what = f"{len(frame.report.rows) + len(frame.report.dropped):,} rows"
    _start_table(command, context, what, lambda stream: write_csv(stream, *table))


@handle.register
def export_sweep(command: ExportSweep, context: Context) -> None:
    what = f"{len(command.sweep.trials):,} trials"
    _start_table(command, context, what, partial(write_sweep_csv, sweep=command.sweep))


@handle.register
def export_picture(command: ExportPicture, context: Context) -> None:
    frames, shooting = _pictures(command.runs, context), command.shooting
    if command.iteration is not None:
        focus = shooting.view.focus
        frames[focus] = after_iteration(frames[focus], command.iteration)

    if context.delivery:
        frames = list(map(context.player.world_view.narrowed, frames))

    def write(progress: Progress) -> None:
        if context.delivery:
            _deliver([frames], context, progress)
        else:
            render_png(frames, command.path, shooting.width, shooting.height, view=shooting.view)

    context.start_writing(export_work(command, context, write, _exported("the picture", command)))


@handle.register
def export_video(command: ExportVideo, context: Context) -> None:
    shown, shooting = _pictures(command.runs, context), command.shooting
    titles, ghosts = [frame.label for frame in shown], _ghosts(command.runs, context)
    copies = [stand_in(context.run(key)) for key in command.runs]
    worlds = deepcopy(context.player.world_view)  # the camera may move on

    def write(progress: Progress) -> None:
        film = moments(copies, titles, ghosts, command.steps, shooting, progress)
        if context.delivery:
            narrowed = (list(map(worlds.narrowed, frames)) for frames in chain([shown], film))
            _deliver(narrowed, context, progress)
        else:
            size, view = (shooting.width, shooting.height), partial(shooting.view_at, shown)
            render_mp4(film, command.path, *size, fps=shooting.fps, view=view)

    context.start_job(
        command.what, export_work(command, context, write, _exported("the video", command))
    )


def _deliver(film: Iterable[Sequence[Frame]], context: Context, progress: Progress) -> None:
    """Send frames for a remote window to draw, since this machine may have no OpenGL."""
    delivery, task = context.delivery, context.task
    assert delivery is not None and task is not None
    for frames in film:
        now = task.activity
        delivery.send_frames(frames, partial(progress, now.what, now.done, now.total))


def _pictures(keys: Sequence[int], context: Context) -> list[Frame]:
    """Return the frames of these runs under their titles, with the replays that lie over them."""
    states = [context.member(key).state(context.player.session.members) for key in keys]
    frames = [replace(state.frame, label=state.title) for state in states]
    return with_ghosts(frames, _ghosts(keys, context))


def _whole_frames(keys: Sequence[int], context: Context) -> Callable[[], list[Frame]]:
    """Return a function for the writing thread. Its frames cover steps with other bodies too."""
    frames, models = _pictures(keys, context), [samples_by_model(context.run(k)) for k in keys]
    return lambda: list(map(with_every_body, frames, models))


def _ghosts(keys: Sequence[int], context: Context) -> list[Ghost]:
    places = {context.index(key): place for place, key in enumerate(keys)}
    return [replace(g, over=places[g.over]) for g in context.player.ghosts if g.over in places]


def _exported(what: str, command: Export) -> Written:
    return Written(f"Exported {what} to {command.path}")


def export_work(
    command: Export, context: Context, write: Callable[[Progress], object], written: Written
) -> Callable[[Progress], Written]:
    """Return the work of writing a file, which refuses to write over the source."""
    player, path = context.player, command.path
    inputs: list[AnyPath] = [*files_of(player.session.runs[0].scene)]
    inputs += [player.request.source] if player.request else []

    def work(progress: Progress) -> Written:
        try:
            check_output("The export", path, inputs, isinstance(command, Save))
            write(progress)
        except (CancelledError, InputError):
            raise
        except Exception as error:
            _log.exception("writing %s failed", path)
            raise InputError(f"{path} was not written: {one_line(error)}") from error
        return written

    return work


def _start_table(
    command: Export, context: Context, what: str, write: Callable[[TextIO], None]
) -> None:
    def write_table(progress: Progress) -> None:
        with replacing(command.path) as draft, _Reporting(draft, progress) as stream:
            write(stream)

    context.start_writing(export_work(command, context, write_table, _exported(what, command)))


class _Reporting(TextIOWrapper):
    """A text file that reports each write, so that a long table can be cancelled."""

    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path.open("wb"), "utf-8", "backslashreplace", newline="")
        self._progress = progress

    def write(self, text: str) -> int:
        self._progress("Writing", 0, 0)
        return super().write(text)
