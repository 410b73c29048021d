"""Hands the user's work on to a source that has been read again, and keeps the runs from before."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from steelviz.protocol.state import KEPT_RELOADS
from steelviz.session.session import Session
from steelviz.session.variant import EarlierRun, Fork, UserWork, VariantRun
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sources.sandbox.carrying import Additions, add_again
from steelviz_solver import Value


@dataclass(frozen=True)
class _Outcome:
    """What has become of one run's work."""

    successor: VariantRun | None = None
    lost: tuple[str, ...] = ()  # the settings and bodies that no longer fit


def carry_over(old: Session, new: Session, saved: Collection[int], event: str | None) -> str:
    """Give `new` the edits, added bodies, forks and runs of `old`. Returns a note for the user.

    `saved` has the revisions that are in a file. A script has not reached all of its variants
    yet, so the work on those waits in `new.waiting`. `event` names the ghosts where this is no
    plain reload, such as "attaching walk.py".
    """
    live = [member for member in old.members if not isinstance(member, EarlierRun)]
    for run in old.live_runs:
        if run.capabilities.has_model and run.model_since < run.branch.first:
            run.seek(run.branch.last)  # where it has its newest bodies
    variants = [member for member in live if not isinstance(member, Fork)]
    works = [_work_of(member, old.members) for member in variants]
    targets = _matched([member.run.label for member in variants], new.members)
    outcomes: dict[int, _Outcome] = {}
    for index, (work, target) in enumerate(zip(works, targets, strict=True)):
        if target is not None:
            outcomes |= _take_up(new, target, work)
        elif new.may_gain_variants:
            new.waiting[index] = work
    new.waiting |= old.waiting
    new.successors = {key: o.successor.key for key, o in outcomes.items() if o.successor}
    new.reloads = old.reloads + 1
    event = event or f"reload {new.reloads}"

    earlier = [member for member in old.members if isinstance(member, EarlierRun)]
    fresh = [
        ghost
        for member in live
        if (ghost := _ghost_of(member, outcomes.get(member.key, _Outcome()), old, new, event))
    ]
    dropped = _reload_to_drop(earlier, saved) if fresh else None
    closed = next((ghost.event for ghost in earlier if ghost.reload == dropped), None)
    earlier = [ghost for ghost in earlier if ghost.reload != dropped]
    for ghost in earlier:
        ghost.parent = outcomes.get(ghost.parent.key, _Outcome()).successor or new.members[0]
        new.successors[ghost.key] = ghost.key
    new.members += [*fresh, *earlier]
    new.stand_at(0)

    note = " The run from before stays as a ghost." if fresh else ""
    if closed:
        note += f" The one from before {closed} has made room for it."
    return note + _losses(outcomes.values())


def take_up_waiting(session: Session, index: int, member: VariantRun) -> str:
    """Give a script's new variant the work that waited for it. Returns a note on what was lost."""
    if (work := session.waiting.pop(index, None)) is None:
        return ""
    return _losses(_take_up(session, member, work).values()).strip()


def _work_of(member: VariantRun, members: list[VariantRun]) -> UserWork:
    forks = [
        other
        for other in members
        if isinstance(other, Fork) and not isinstance(other, EarlierRun) and other.parent is member
    ]
    edits = member.state(members).edits
    if member.run.capabilities.replays_inputs and not member.run.capabilities.follows_script:
        # A saved run repeats the edits that it holds, each at its time.
        edits = {n: value for n, value in edits.items() if value != member.opened_with.get(n)}
    return UserWork(
        key=member.key,
        revision=member.revision,
        engine=member.run.engine,
        edits=edits,
        additions=Additions.of(member.run),
        forks=tuple(_work_of(fork, members) for fork in forks),
    )


def _matched(labels: Sequence[str], members: Sequence[VariantRun]) -> list[VariantRun | None]:
    """For each old variant, the new one with its label, or else the one in its place."""
    free: dict[int, VariantRun] = dict(enumerate(members))
    found: list[VariantRun | None] = []
    for label in labels:
        place = next((place for place, member in free.items() if member.run.label == label), -1)
        found.append(free.pop(place, None))
    return [member or free.pop(place, None) for place, member in enumerate(found)]


def _take_up(session: Session, member: VariantRun, work: UserWork) -> dict[int, _Outcome]:
    """Repeat the work in `member`, and add its forks. The outcomes are by the old runs' keys."""
    run = member.run
    lost = add_again(run, work.additions)
    member.revision = member.inherited_revision = work.revision
    outcomes = {work.key: _Outcome(member, (*lost, *_set_what_fits(run, work.edits)))}
    for forked in work.forks:
        try:
            fork = Fork(_fork_of(run, forked), member)
        except InputError as error:
            outcomes[forked.key] = _Outcome(None, (f"a fork ({error})",))
        else:
            session.members.append(fork)
            outcomes |= _take_up(session, fork, forked)
    return outcomes


def _fork_of(run: Run, work: UserWork) -> Run:
    """Fork with the edits if they all fit, so that the parent's later edits do not undo them."""
    try:
        return run.fork(run.start, work.edits, work.engine)
    except InputError:
        return run.fork(run.start, {}, work.engine)


def _set_what_fits(run: Run, settings: Mapping[str, Value]) -> list[str]:
    """Return the names that are refused. A joint may have been renamed, or its range changed."""
    try:
        run.update(settings)
    except InputError:
        return [name for name, value in settings.items() if not _is_set(run, name, value)]
    return []


def _is_set(run: Run, name: str, value: Value) -> bool:
    try:
        run.set(name, value)
    except InputError:
        return False
    return True


def _ghost_of(
    member: VariantRun, outcome: _Outcome, old: Session, new: Session, event: str
) -> EarlierRun | None:
    """Return None where the run holds nothing that its successor lacks."""
    state = member.state(old.members)
    timeline = state.frame.timeline
    has_steps = timeline.last > timeline.first or len(timeline.branches) > 1
    has_work = bool(state.edits or state.fork or member.revision)
    lost_work = bool(outcome.lost) or (outcome.successor is None and has_work)
    if not (has_steps or lost_work):
        return None
    ghost = EarlierRun(member, state, outcome.successor or new.members[0], new.reloads, event)
    if lost_work or member.revision != member.inherited_revision:
        ghost.revision = member.revision
    return ghost


def _reload_to_drop(earlier: Sequence[EarlierRun], saved: Collection[int]) -> int | None:
    """Return the oldest with no unsaved work. If all have some, the window has asked."""
    reloads = {ghost.reload for ghost in earlier}
    if len(reloads) < KEPT_RELOADS:
        return None
    unsaved = {ghost.reload for ghost in earlier if ghost.revision and ghost.revision not in saved}
    return min(reloads - unsaved or reloads)


def _losses(outcomes: Iterable[_Outcome]) -> str:
    lost = dict.fromkeys(name for outcome in outcomes for name in outcome.lost)
    return f" These no longer fit, and only the ghost has them: {', '.join(lost)}." if lost else ""
