"""A video of the viewport. It is taken on copies of the runs, so the user can go on."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace

from steelviz.formats.replay.ghost import Ghost, with_ghosts
from steelviz.formats.replay.recording import span_of
from steelviz.protocol.video_settings import VideoSettings
from steelviz.render.video import frame_times
from steelviz.session.variant import steps_by
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.progress import Progress
from steelviz.sim.run import Run


def stand_in(run: Run) -> Run:
    """A run with the same past, in which to seek."""
    return run.fork(run.timeline.last) if run.capabilities.has_model else copy(run)


def moments(
    runs: Sequence[Run],
    titles: Sequence[str],
    ghosts: Sequence[Ghost],
    steps: range | None,
    shooting: VideoSettings,
    progress: Progress,
) -> Iterator[list[Frame]]:
    """The runs at the time of each picture, over these steps of the first or all that they keep."""
    if steps is None:
        start = min(_time_at(run, run.timeline.first) for run in runs)
        stop = max(_time_at(run, run.timeline.last) for run in runs)
    else:
        start, stop = span_of(runs[0].frame(), steps)
        start = max(start, _time_at(runs[0], runs[0].timeline.first))
    times = frame_times(start, stop, shooting.fps, shooting.speed)
    for done, time in enumerate(times):
        progress("Filming", done, len(times))
        for run in runs:
            nearest = steps_by(run, time + run.dt / 2)
            run.seek(min(max(nearest, run.timeline.first), run.timeline.last))
        frames = [replace(run.frame(), label=t) for run, t in zip(runs, titles, strict=True)]
        yield with_ghosts(frames, ghosts)


def _time_at(run: Run, step_count: int) -> float:
    run.seek(step_count)
    return run.time
