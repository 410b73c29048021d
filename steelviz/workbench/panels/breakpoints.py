"""The user's breakpoints, and the runs that they watch."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from steelviz.analysis.breakpoints import FORMS, Hit, Watch, parse_breakpoint
from steelviz.session.playback import Player
from steelviz.session.state import VariantState
from steelviz.sim.data.frame import Series
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.workbench.answers import Answers
from steelviz.workbench.selection import Selection
from steelviz.workbench.workbench import Workbench


@dataclass(frozen=True)
class BreakpointEntry:
    text: str
    enabled: bool = True
    hit: Hit | None = None  # the last


class Breakpoints:
    """They watch whichever variant is focused, or all. They last as long as their source."""

    def __init__(self, bench: Workbench) -> None:
        self.entries: tuple[BreakpointEntry, ...] = ()
        self.everywhere = False
        self.refusal = ""  # of the text that was last offered
        self.misfits: Mapping[str, str] = {}  # why a watched run cannot have a breakpoint
        self._bench = bench
        self._answers = Answers()
        self._opening = 0
        self._watched: object = None
        self._hit: object = None

    def add(self, text: str) -> None:
        """It joins `entries` once the focused run has understood it; else `refusal` says why."""
        self.refusal = ""
        if text := text.strip():
            verdict = self._bench.ask(partial(_refusal, text), "Reading the breakpoint")
            self._answers.expect(verdict, partial(self._accept, text))

    def enable(self, text: str, enabled: bool) -> None:
        self.entries = tuple(
            replace(entry, enabled=enabled) if entry.text == text else entry
            for entry in self.entries
        )
        self._send_watches()

    def remove(self, text: str) -> None:
        self.entries = tuple(entry for entry in self.entries if entry.text != text)
        self._send_watches()

    def watch_everywhere(self, wanted: bool) -> None:
        self.everywhere = wanted
        self._send_watches()

    def poll(self) -> None:
        snapshot = self._bench.snapshot
        if snapshot.opening != self._opening:
            self._opening, self.refusal = snapshot.opening, ""
            self.entries = self.entries if snapshot.reopened else ()
        self._answers.poll()
        if snapshot.hit and snapshot.hit[1] is not self._hit:
            self._hit = hit = snapshot.hit[1]
            self.entries = tuple(
                replace(entry, hit=hit) if entry.text == hit.text else entry
                for entry in self.entries
            )
        self._send_watches()

    def _accept(self, text: str, refusal: str) -> None:
        self.refusal = refusal
        if not refusal:
            if all(entry.text != text for entry in self.entries):
                self.entries += (BreakpointEntry(text),)
            self.enable(text, True)

    def _send_watches(self) -> None:
        bench = self._bench
        texts = [entry.text for entry in self.entries if entry.enabled]
        focus = None if self.everywhere else bench.focus
        watched = (bench.snapshot.lineup, focus, texts) if texts else None
        if watched != self._watched:
            self._watched = watched
            bench.send(partial(self._install, texts, focus), "Setting the breakpoints")

    def _install(self, texts: list[str], focus: int | None, player: Player) -> None:
        """On the worker's thread. A watch is kept, as it knows which conditions hold already."""
        watches, misfits = player.session.watches, {}
        for index, run in enumerate(player.session.runs):
            parsed = []
            for text in texts if focus in (None, index) else ():
                try:
                    parsed.append(parse_breakpoint(text, run))
                except InputError as error:
                    misfits[text] = f"“{run.label}” {error}"
            if parsed:
                watches.setdefault(run, Watch(())).breakpoints = tuple(parsed)
            else:
                watches.pop(run, None)
        self.misfits = misfits


def examples(variant: VariantState, selection: Selection) -> list[str]:
    """The forms of a breakpoint, with names from this run, and the selected body first."""
    labels = variant.frame.geometry.bodies.label
    body = selection.body if selection.body in labels else next(reversed(labels), None)
    other = next((label for label in labels if label != body), "world")
    metrics = variant.frame.samples.metrics
    texts = []
    for form in FORMS:
        if "METRIC" in form:
            texts += [f"{name} > {_now(values):.3g}" for name, values in metrics.items()][:3]
        elif "SIGNAL" in form:
            if body is not None:
                texts.append(form.replace("SIGNAL", f"body:{body}:contact_force[2]"))
        elif "BODY" not in form:
            texts.append(form)
        elif body is not None:
            texts.append(form.replace("BODY", "{}").format(body, other))
    return texts


def _now(values: Series) -> float:
    return float(np.nan_to_num(values[-1], posinf=0.0, neginf=0.0)) if len(values) else 0.0


def _refusal(text: str, run: Run) -> str:
    try:
        parse_breakpoint(text, run)
    except InputError as error:
        return str(error)
    return ""
