"""Lays recordings over runs as ghosts. A ghost follows its run's time, and is not a run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from steelviz.formats.files import AnyPath
from steelviz.formats.replay import read_replay
from steelviz.formats.replay.ghost import Ghost
from steelviz.formats.replay.steps import ReplaySteps
from steelviz.sim.run import Run
from steelviz.sources.replays.run import ReplayScene


def lay_over(path: AnyPath, labels: Sequence[str], focus: int = 0) -> list[Ghost]:
    """Read a replay's variants as ghosts of the runs that have these labels.

    Each goes over the run with its label or, if there are as many of both, the run at its index. If
    that pairs none, all go over the run `focus`.
    """
    recordings = [recording for recording in read_replay(path) if len(recording.time)]
    places = {}
    for index, recording in enumerate(recordings):
        if len(recordings) == len(labels) and labels[index] == recording.label:
            places[recording] = index  # labels may repeat
        elif recording.label in labels:
            places[recording] = labels.index(recording.label)
        elif len(recordings) == len(labels):
            places[recording] = index
    return [
        Ghost(ReplaySteps(replace(recording, label=f"{Path(path).name}: {recording.label}")), over)
        for recording, over in (places or dict.fromkeys(recordings, focus)).items()
    ]


def own_ghosts(variant_steps: Sequence[ReplaySteps]) -> tuple[list[int], list[Ghost]]:
    """Return which variants of a replay get a tile, and the ghosts that lie over those.

    A variant that names no slot takes its position as its slot. A ghost with nothing under it gets
    a tile.
    """
    solids = [
        index
        for index, replay_steps in enumerate(variant_steps)
        if not replay_steps.recording.ghost
    ]
    owners = {}
    for place, index in reversed(list(enumerate(solids))):
        slot = variant_steps[index].recording.slot
        owners[place if slot is None else slot] = index
    under = {
        index: owners[replay_steps.recording.slot or 0]
        for index, replay_steps in enumerate(variant_steps)
        if replay_steps.recording.ghost and (replay_steps.recording.slot or 0) in owners
    }
    tiles = [index for index in range(len(variant_steps)) if index not in under]
    return tiles, [
        Ghost(variant_steps[index], tiles.index(solid)) for index, solid in under.items()
    ]


def with_tiles(runs: Sequence[Run]) -> tuple[list[Run], list[Ghost]]:
    """The runs of any source that get a tile, and the ghosts that their file lays over them."""
    if not (runs and isinstance(scene := runs[0].scene, ReplayScene)):
        return list(runs), []
    tiles, ghosts = own_ghosts(scene.variant_steps)
    return [runs[index] for index in tiles], ghosts
