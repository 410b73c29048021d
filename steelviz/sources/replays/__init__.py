"""Replay JSON as runs that have poses and metrics, and no model."""

from steelviz.sources.replays.ghosts import lay_over, own_ghosts, with_tiles
from steelviz.sources.replays.opening import is_replay, open_replay, refuse_replay
from steelviz.sources.replays.run import ReplayRun, ReplayScene

__all__ = [
    "ReplayRun",
    "ReplayScene",
    "is_replay",
    "lay_over",
    "open_replay",
    "own_ghosts",
    "refuse_replay",
    "with_tiles",
]
