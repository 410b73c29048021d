"""A recording that lies over a run, and follows its time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from steelviz.formats.replay.steps import ReplaySteps
from steelviz.sim.data.frame import Frame


@dataclass(frozen=True, eq=False)
class Ghost:
    replay_steps: ReplaySteps
    over: int  # the index of a run
    key: int = field(default_factory=count(1).__next__)


def with_ghosts(frames: Sequence[Frame], ghosts: Sequence[Ghost]) -> list[Frame]:
    """Return the frames, each with the ghosts that lie over it at its time."""
    pictures = list(frames)
    for ghost in ghosts:
        under = pictures[ghost.over]
        pictures[ghost.over] = replace(
            under, ghosts=(*under.ghosts, ghost.replay_steps.at(under.time))
        )
    return pictures
