"""Opens a replay's file as runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from steelviz.formats.replay import SUFFIX, read_replay
from steelviz.formats.replay.steps import ReplaySteps
from steelviz.sim.run import Run
from steelviz.sources.replays.run import ReplayRun, ReplayScene, refusal
from steelviz.sources.variants import chosen
from steelviz_scenes import Variant

_SUMMARY = (
    "A replay: the poses and metrics of {}, over {:.4g} s. It holds no model, so it has no rows, "
    "options or findings."
)


def is_replay(source: str) -> bool:
    return source.lower().endswith(SUFFIX)


def refuse_replay(source: str, need: str) -> None:
    """Raise `InputError` if the source is a replay, since `need` requires a solver.

    The file is read first, so that one which is not a valid replay gets that error instead.
    """
    if is_replay(source):
        read_replay(source)
        raise refusal(source, need)


def open_replay(source: str, variants: Sequence[int] | None = None) -> list[Run]:
    """Open a replay, and return one run for each of these variants, or for all."""
    variant_steps = tuple(map(ReplaySteps, chosen(source, read_replay(source), variants)))
    seconds = max(
        (
            replay_steps.frame(replay_steps.first.timeline.last).time
            for replay_steps in variant_steps
        ),
        default=0.0,
    )

    def build(_: object) -> NoReturn:
        raise refusal(source, "building a model")

    scene = ReplayScene(
        id=source,
        title=Path(source).name,
        group="Replays",
        summary=_SUMMARY.format(
            "one run" if len(variant_steps) == 1 else f"{len(variant_steps)} runs", seconds
        ),
        look_at=["The metrics, under Plots. A click in a plot goes to that moment."],
        try_this=[
            "Drag along the timeline, or step from frame to frame with ← and →.",
            "Open the scene that it came from, and lay this file over it as a ghost (Ctrl+G).",
        ],
        build=build,
        variants=[Variant(replay_steps.recording.label) for replay_steps in variant_steps],
        metrics=(),
        seconds=seconds,
        fps=max((replay_steps.first.samples.fps for replay_steps in variant_steps), default=1),
        variant_steps=variant_steps,
    )
    return [ReplayRun(scene, replay_steps) for replay_steps in variant_steps]
