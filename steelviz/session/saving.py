"""Picks the runs of a session that a save writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from steelviz.formats.outputs import is_same_file
from steelviz.formats.saved import SUFFIX, SavedRun, snapshot
from steelviz.formats.saved.merging import with_unopened
from steelviz.protocol.sources import Request
from steelviz.session.session import Session
from steelviz.session.variant import EarlierRun, Fork, VariantRun


class CollectedRuns(NamedTuple):
    snapshots: list[SavedRun]
    steps: int  # in those of them that are open
    revisions: list[int]


def collect_runs(
    session: Session,
    focus: int,
    request: Request | None,
    path: Path,
    set_aside: Sequence[VariantRun] = (),
) -> CollectedRuns:
    """Take the focused run and all with sandbox work. Of a saved run, take every variant too.

    Saved over its own file, a saved run also keeps the variants that were not opened, and
    those that were `set_aside` to open one of their worlds.
    """
    is_saved = bool(request and request.source.lower().endswith(SUFFIX))
    is_own_file = bool(request and is_saved and is_same_file(path, request.source))
    members = [
        member
        for member in set_aside
        if member.revision or (is_own_file and not isinstance(member, Fork))
    ] + [
        member
        for index, member in enumerate(session.members)
        if index == focus or member.revision or (is_saved and not isinstance(member, Fork))
    ]
    timelines = [member.run.timeline for member in members]
    shots = [_snapshot(member, session) for member in members]
    if request and request.variants and is_own_file:
        count, opened = session.source_variants, len(request.variants)
        own = with_unopened(path, request.variants, shots[:opened], request.device, count)
        session.source_variants = len(own)  # the runs after these are its forks
        shots = own + shots[opened:]
    steps = sum(line.last - line.first for line in timelines)
    return CollectedRuns(shots, steps, [member.revision for member in members])


def _snapshot(member: VariantRun, session: Session) -> SavedRun:
    shot = snapshot(member.run)
    if isinstance(member, EarlierRun):  # or it could not be told from its successor
        shot.head["lesson"]["label"] = member.state(session.members).label
    return shot
