"""Run a source, and draw its last step to a PNG or all of it to an MP4. It needs no display."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from steelviz.cli.arguments import Parser, add_json, add_seconds, add_source, whole_number
from steelviz.cli.exporting import add_steps, refuse_for_replay, steps_by
from steelviz.cli.loading import loading
from steelviz.cli.output import print_json
from steelviz.cli.outputs import check_outputs
from steelviz.sim.errors import InputError

if TYPE_CHECKING:
    from steelviz.sim.data.frame import Frame
    from steelviz.sim.run import Run

_PIXELS = whole_number(16, 8192)
_OF_A_VIDEO = ("steps", "fps", "slow")


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="the first; repeat it to draw several side by side")
    add_seconds(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT.png|OUT.mp4", required=True, help="the picture or video"
    )
    parser.add_argument("--width", type=_PIXELS, default=1280, help="in pixels (default: 1280)")
    parser.add_argument("--height", type=_PIXELS, default=720, help="in pixels (default: 720)")
    parser.add_argument(
        "--ghost",
        metavar="REPLAY.json",
        dest="ghosts",
        action="append",
        default=[],
        help="lay a replay over the variants; repeatable",
    )
    add_steps(parser, of="the video")
    parser.add_argument(
        "--fps", type=whole_number(1, 240), help="the video's frames in a second (default: 30)"
    )
    parser.add_argument(
        "--slow", metavar="N", type=whole_number(1, 10_000), help="a video N times as slow as life"
    )
    add_json(parser)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    with loading():
        from steelviz.cli import stepping
        from steelviz.render.still import render_png
        from steelviz.render.video import render_mp4

    is_video = _check_output(arguments)
    refuse_for_replay(arguments.source, {"--engine": arguments.engine})
    check_outputs(arguments, {"-o": arguments.output}, out)
    runs = stepping.open_runs(arguments, default_variants=[0], history=False)
    check_outputs(arguments, {"-o": arguments.output}, out, runs)
    picture = _picture_of(runs, arguments.ghosts)
    ends = [steps_by(run, arguments.seconds) for run in runs]
    target = arguments.output, arguments.width, arguments.height
    if is_video:
        fps = arguments.fps or 30
        moments = _moments(runs, ends, arguments.steps, fps, arguments.slow or 1)
        render_mp4((picture() for _ in moments), *target, fps=fps)
    else:
        for run, end in zip(runs, ends, strict=True):
            stepping.advance(run, end)
        render_png(picture(), *target)
    stops = [run.stopped for run in runs]
    if arguments.json:
        variants = [
            {"label": run.label, "steps": run.step_count, "stopped": stepping.stop_record(stop)}
            for run, stop in zip(runs, stops, strict=True)
        ]
        print_json(out, {"output": arguments.output, "variants": variants})
    else:
        print(f"wrote {arguments.output}", file=out)
    return stepping.conclude(runs, stops)


def _check_output(arguments: argparse.Namespace) -> bool:
    """Check the output's name and flags, and return whether it is a video."""
    from steelviz.render.video import find_ffmpeg

    suffix = Path(arguments.output).suffix.lower()
    if suffix not in (".png", ".mp4"):
        raise InputError(f"cannot write {arguments.output!r}: its name must end in .png or .mp4")
    if suffix == ".mp4":
        find_ffmpeg()
        return True
    for flag in _OF_A_VIDEO:
        if getattr(arguments, flag) is not None:
            raise InputError(f"--{flag} is for a video; --seconds picks the moment of a PNG")
    return False


def _picture_of(runs: list[Run], replays: list[str]) -> Callable[[], list[Frame]]:
    """Return a function that gives the runs' present frames, with their ghosts."""
    from steelviz.formats.replay.ghost import with_ghosts
    from steelviz.sources.replays import lay_over, with_tiles

    shown, ghosts = with_tiles(runs)
    for path in replays:
        ghosts += lay_over(path, [run.label for run in shown])
    return lambda: with_ghosts([run.frame() for run in shown], ghosts)


def _moments(
    runs: list[Run], ends: list[int], steps: range | None, fps: int, slow: int
) -> Iterator[None]:
    """Bring the runs to the time of each picture in turn, until all have stopped."""
    from tqdm import tqdm

    from steelviz.cli import stepping
    from steelviz.render.video import frame_times

    firsts = [run.timeline.first for run in runs]
    start = min(map(_time_after, runs, firsts))
    stop = max(map(_time_after, runs, ends))
    if steps is not None:
        if steps.start >= ends[0]:
            raise InputError(f"{runs[0].label!r} has {ends[0]:,} steps, so no step {steps.start:,}")
        start = _time_after(runs[0], max(steps.start, firsts[0]))
        stop = _time_after(runs[0], min(steps.stop, ends[0]))
    times = frame_times(start, stop, fps, 1.0 / slow)
    for time in tqdm(times, desc="Filming", unit="frame", disable=None, leave=False):
        for run, first, end in zip(runs, firsts, ends, strict=True):
            stepping.advance(run, min(max(steps_by(run, time), first), end))
        yield
        if all(run.stopped for run in runs):
            return


def _time_after(run: Run, steps: int) -> float:
    """Return the time at which so many steps end, whether or not they have been taken."""
    times = run.timeline.time
    taken = min(steps, len(times))
    start = run.time if run.step_count == 0 else 0.0  # a replay may begin later
    return (float(times[taken - 1]) if taken else start) + (steps - taken) * run.dt
