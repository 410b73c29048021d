"""Gathers detections into one finding for each kind of fault, with its possible causes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from steelviz.analysis.findings.catalogue import KINDS
from steelviz.analysis.findings.causes import with_causes
from steelviz.analysis.findings.detection import Detection
from steelviz.analysis.findings.edits import EditLog, LoggedEdit
from steelviz.analysis.findings.finding import Figure, Finding, Severity, amount
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.remedies import for_all_copies
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.steps import InspectedSteps
from steelviz.sim.data.frame import Stop
from steelviz.sim.data.timeline import Event

_RANKS = (None, *Severity)
_NAMED = 3  # other bodies in a message
_SLACK = 0.5  # s by which a cause may be noticed later than its effect, or be over sooner


@dataclass
class _Collected:
    worst: Detection
    worst_step: int
    worst_time: float
    onset: int
    time: float
    facts: ModelFacts  # of the model that the worst step had
    bodies: dict[str, None] = field(default_factory=dict)  # their names, in order
    worlds: set[int] = field(default_factory=set)
    is_counted: bool = False  # its detector tells of every world that has it
    spells: list[tuple[float, float]] = field(default_factory=list)  # s; when it was seen
    rise: tuple[float, int, float] = (0.0, 0, 0.0)  # the greatest of its score, its step and time

    @property
    def world(self) -> int | None:
        if self.worst.body is not None:
            return max(int(self.facts.bodies.world[self.worst.body]), 0)
        return 0 if self.facts.geometry.world_count == 1 else None


class FindingCollector:
    def __init__(self) -> None:
        self._entries: dict[str, _Collected] = {}
        self._edits = EditLog()

    def note_edits(self, last: InspectedSteps, step: InspectedSteps) -> None:
        self._edits.note(last, step)

    def enter(self, segment: Segment, detections: Iterable[Detection]) -> None:
        for seen in detections:
            known = self._entries.get(seen.code)
            if seen.severity is None and known and not seen.score > known.worst.score:
                continue
            onset = max(seen.onset, -segment.first)
            time = max(round(segment.times[0] + onset * segment.dt, 12), 0.0)
            worst, first = segment.first + seen.at, segment.first + onset
            worst_time = segment.times[0] + seen.at * segment.dt
            new = _Collected(seen, worst, worst_time, first, time, segment.facts)
            self._merge(new, until=segment.times[-1])

    def enter_stop(self, stop: Stop, time: float, facts: ModelFacts) -> None:
        """Record that the run stopped between two steps, because of what its scene did."""
        seen = Detection(
            code="scene-failed" if stop.body is None else "blow-up",
            severity=Severity.ERROR,
            score=0.0,
            figure=Figure("stops", 1),
            text=f"The run stops: {stop.reason}.",
            at=0,
            onset=0,
            body=stop.body,
        )
        self._merge(_Collected(seen, max(stop.step - 1, 0), time, stop.step, time, facts), time)

    def enter_overflow(self, event: Event, time: float, facts: ModelFacts) -> None:
        """Record an overflow that happened among many worlds, and that this world alone lacks."""
        seen = Detection(
            code="contacts-dropped" if "did not fit" in event.text else "rows-dropped",
            severity=Severity.WARNING,
            score=0.0,
            figure=Figure("recorded overflows", 1),
            text=f"The recording has an {event.text}. This world alone does not have it.",
            at=0,
            onset=0,
        )
        self._merge(_Collected(seen, event.step, time, event.step, time, facts), time)

    def has(self, code: str) -> bool:
        return code in self._entries and self._entries[code].worst.severity is not None

    def figure(self, like: Finding) -> Figure:
        """Return a finding's figure as measured in this run, which need not have the fault."""
        entry = self._entries.get(like.code)
        return entry.worst.figure if entry else replace(like.figure, value=0.0)

    def figures(self) -> dict[str, Figure]:
        """Return every measured figure, by the code of its kind of fault."""
        return {code: entry.worst.figure for code, entry in self._entries.items()}

    def findings(self) -> list[Finding]:
        """Return the findings in order, each linked to its likeliest cause."""
        found = [self._finding(code) for code in KINDS if self.has(code)]
        return with_causes(found, {f.code: f.suspects[0][0] for f in found if f.suspects})

    def _merge(self, new: _Collected, until: float) -> None:
        seen = new.worst
        entry = self._entries.setdefault(seen.code, new)
        rise = _RANKS.index(seen.severity) - _RANKS.index(entry.worst.severity)
        if rise > 0:
            entry = self._entries[seen.code] = new
        if rise < 0:
            return
        if seen.severity is not None:
            own = [*(named := list(seen.bodies)), *([] if seen.body is None else [seen.body])]
            entry.worlds.update(new.facts.bodies.world[own].clip(min=0).tolist())
            entry.worlds.update(others := list(map(int, seen.worlds)))
            entry.is_counted |= not seen.is_first_only and bool(others or named)
            joins = entry.spells and new.time <= entry.spells[-1][1] + _SLACK
            entry.spells.append(
                (min(entry.spells.pop()[0], new.time) if joins else new.time, until)
            )
        entry.bodies |= {new.facts.body_name(b): None for b in sorted(seen.bodies) if b >= 0}
        if new.onset < entry.onset:
            entry.onset, entry.time = new.onset, new.time
        if entry is new or seen.score > entry.worst.score:
            new.worst = seen = replace(seen, remedies=list(seen.remedies))
        if seen.score > entry.worst.score:
            growth = seen.score - entry.worst.score
            entry.rise = max(entry.rise, (growth, new.worst_step, new.worst_time))
            entry.worst, entry.facts = seen, new.facts
            entry.worst_step, entry.worst_time = new.worst_step, new.worst_time

    def _finding(self, code: str) -> Finding:
        entry = self._entries[code]
        seen = entry.worst
        assert seen.severity is not None
        when = f"From step {entry.onset} ({amount(entry.time, 's')})"
        if entry.worst_step > entry.onset:
            when += f", and worst at step {entry.worst_step}"
        sentences = [
            seen.text.strip(),
            f"{when}.",
        ]
        for what, edits in self._edits_before(entry).items():
            texts = ", and ".join(f"{edit.text} at step {edit.step}" for edit in edits)
            sentences.append(f"It {what} just after {texts}.")
        sentences += [*self._worlds(entry), *self._others(entry)]
        return Finding(
            code=code,
            severity=seen.severity,
            title=KINDS[code].title,
            message=" ".join(sentence[0].upper() + sentence[1:] for sentence in sentences),
            step=entry.onset,
            time=entry.time,
            worst_step=entry.worst_step,
            figure=replace(seen.figure, value=float(seen.figure.value)),
            body=seen.body,
            joint=seen.joint,
            body_label=None if seen.body is None else entry.facts.bodies.label[seen.body],
            joint_label=None if seen.joint is None else entry.facts.joints.label[seen.joint],
            row=None if seen.row is None else seen.row.key,
            world=entry.world,
            worlds=tuple(sorted(entry.worlds)) if entry.is_counted else (),
            suspects=tuple((c, f"Likely cause: {self._blame(c)}.") for c in self._suspects(code)),
            is_harmless_alone=seen.severity is Severity.INFO,
            remedies=tuple(
                for_all_copies(remedy, entry.facts.geometry.world_count)
                for remedy in seen.remedies
                if remedy
            ),
        )

    def _suspects(self, code: str) -> Iterator[str]:
        """Yield the faults that can cause this one, and were there when and where it began."""
        effect = self._entries[code]
        edits = [edit for each in self._edits_before(effect).values() for edit in each]
        for cause in filter(self.has, KINDS[code].causes):
            entry = self._entries[cause]
            harmless = entry.worst.severity is Severity.INFO and cause != "mass-ratio"
            harmless |= cause == "start-outside-limits" and self.has("limits-ignored")  # no row
            is_there = effect.world is None or not entry.worlds or effect.world in entry.worlds
            is_then = any(
                start <= effect.time + _SLACK
                and (KINDS[cause].lasts or end >= effect.time - _SLACK)
                for start, end in entry.spells
            )
            # One that had long been there when an edit brought the effect on does not explain it.
            is_older = (
                bool(edits) and not KINDS[cause].lasts and entry.time < edits[-1].time - _SLACK
            )
            if (
                is_there
                and is_then
                and not (harmless or is_older or cause in effect.worst.not_caused_by)
            ):
                yield cause

    def _edits_before(self, entry: _Collected) -> dict[str, list[LoggedEdit]]:
        """Return the edits just before a fault began, and those just before it got worse."""
        first = self._edits.before(entry.onset, entry.time, entry.world)
        moments = ((entry.worst_step, entry.worst_time), entry.rise[1:])
        later = (self._edits.before(step, time, entry.world) for step, time in moments)
        fresh = ([edit for edit in edits if edit.step > entry.onset] for edits in later)
        found = {"began": first, "got worse": next(filter(None, fresh), [])}
        return {what: edits for what, edits in found.items() if edits}

    def _worlds(self, entry: _Collected) -> list[str]:
        count, others = entry.facts.geometry.world_count, len(entry.worlds - {entry.world})
        if count == 1 or entry.world is None:
            return []
        if not entry.is_counted:
            return [f"It shows in world {entry.world}, and may be in others of the {count}."]
        if not others:
            return [f"It is in world {entry.world}, and in no other of the {count}."]
        verb = "has" if others == 1 else "have"
        return [f"It is worst in world {entry.world}, and {others} more of the {count} {verb} it."]

    def _blame(self, code: str) -> str:
        entry, title = self._entries[code], KINDS[code].title
        seen = entry.worst
        where = ""
        if seen.joint is not None:
            where = f", at {entry.facts.joint_name(seen.joint)}"
        elif seen.body is not None:
            where = f", at {entry.facts.body_name(seen.body)}"
        return f"{title[0].lower()}{title[1:]}{where}"

    def _others(self, entry: _Collected) -> list[str]:
        own = None if entry.worst.body is None else entry.facts.body_name(entry.worst.body)
        others = [name for name in entry.bodies if name != own]
        names = ", ".join(others[:_NAMED])
        more = f" and {len(others) - _NAMED} more" if len(others) > _NAMED else ""
        return [f"Also at {names}{more}."] if others else []
