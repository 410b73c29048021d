"""Gathers detections into one finding for each kind of fault, and puts causes before effects."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from steelviz.analysis.findings.catalogue import KINDS
from steelviz.analysis.findings.detection import Detection
from steelviz.analysis.findings.finding import Figure, Finding, Severity, amount
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.frame import Stop

_RANKS = (None, *Severity)
_NAMED = 3  # other bodies in a message
_SLACK = 0.5  # s by which a cause may be noticed later than its effect


@dataclass
class _Collected:
    worst: Detection
    worst_step: int
    onset: int
    time: float
    facts: ModelFacts  # of the model that the worst step had
    bodies: dict[str, None] = field(default_factory=dict)  # their names, in order


class FindingCollector:
    def __init__(self) -> None:
        self._entries: dict[str, _Collected] = {}

    def enter(self, segment: Segment, detections: Iterable[Detection]) -> None:
        for seen in detections:
            onset = max(seen.onset, -segment.first)
            time = max(segment.steps[0].time + onset * segment.dt, 0.0)
            worst, first = segment.first + seen.at, segment.first + onset
            self._merge(_Collected(seen, worst, first, time, segment.facts))

    def enter_stop(self, stop: Stop, time: float, facts: ModelFacts) -> None:
        """A run that ended between two steps, by the doing of its scene."""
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
        self._merge(_Collected(seen, max(stop.step - 1, 0), stop.step, time, facts))

    def has(self, code: str) -> bool:
        return code in self._entries and self._entries[code].worst.severity is not None

    def figure(self, like: Finding) -> Figure:
        """The finding's figure in this run, which need not have the fault."""
        entry = self._entries.get(like.code)
        return entry.worst.figure if entry else replace(like.figure, value=0.0)

    def findings(self) -> list[Finding]:
        """Each fault with no known cause, then all that it led to. Notes follow warnings."""
        codes = [code for code in KINDS if self.has(code)]
        found = {code: self._finding(code) for code in codes}
        for finding in reversed(list(found.values())):
            if finding.cause and finding.severity is not Severity.INFO:
                cause = found[finding.cause]
                if cause.severity is Severity.INFO:  # it is harmless no longer
                    found[cause.code] = replace(cause, severity=Severity.WARNING)
        ordered: list[Finding] = []

        def add(cause: str | None) -> None:
            for finding in sorted(
                found.values(), key=lambda f: (f.severity is Severity.INFO, f.step)
            ):
                if finding.cause == cause:
                    ordered.append(finding)
                    add(finding.code)

        add(None)
        return ordered

    def _merge(self, new: _Collected) -> None:
        seen = new.worst
        entry = self._entries.setdefault(seen.code, new)
        rise = _RANKS.index(seen.severity) - _RANKS.index(entry.worst.severity)
        if rise > 0:
            entry = self._entries[seen.code] = new
        if rise < 0:
            return
        entry.bodies |= {new.facts.body_name(b): None for b in sorted(seen.bodies) if b >= 0}
        if new.onset < entry.onset:
            entry.onset, entry.time = new.onset, new.time
        if seen.score > entry.worst.score:
            entry.worst, entry.worst_step, entry.facts = seen, new.worst_step, new.facts

    def _finding(self, code: str) -> Finding:
        entry, cause = self._entries[code], self._cause(code)
        seen = entry.worst
        assert seen.severity is not None
        when = f"From step {entry.onset} ({amount(entry.time, 's')})"
        if entry.worst_step > entry.onset:
            when += f", and worst at step {entry.worst_step}"
        sentences = [seen.text.strip(), f"{when}.", *self._others(entry)]
        if cause is not None:
            sentences.append(f"Likely cause: {self._blame(cause)}.")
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
            row=seen.row,
            cause=cause,
            remedies=tuple(remedy for remedy in seen.remedies if remedy),
        )

    def _cause(self, code: str) -> str | None:
        effect = self._entries[code]
        for cause in filter(self.has, KINDS[code].causes):
            entry = self._entries[cause]
            harmless = entry.worst.severity is Severity.INFO and cause != "mass-ratio"
            harmless |= cause == "start-outside-limits" and self.has("limits-ignored")  # no row
            if not harmless and entry.time <= effect.time + _SLACK:
                return cause
        return None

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
