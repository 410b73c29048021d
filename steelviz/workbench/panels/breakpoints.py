"""The user's breakpoints, and the runs that they watch."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from steelviz.analysis.breakpoint_forms import FORMS
from steelviz.analysis.outcomes import Hit
from steelviz.protocol.commands.analysis import ReadBreakpoint, SetBreakpoints
from steelviz.protocol.state import VariantState
from steelviz.sim.data.frame import Series
from steelviz.workbench.observable import Observable
from steelviz.workbench.selection import Selection
from steelviz.workbench.workbench import Workbench


@dataclass(frozen=True)
class BreakpointEntry:
    text: str
    enabled: bool = True
    hit: Hit | None = None  # the last


class Breakpoints(Observable):
    """They watch whichever variant is focused, or all. They last as long as their source."""

    def __init__(self, bench: Workbench) -> None:
        self.entries: tuple[BreakpointEntry, ...] = ()
        self.everywhere = False
        self.refusal = ""  # of the text that was last offered
        self.misfits: Mapping[str, str] = {}  # why a watched run cannot have a breakpoint
        self._bench = bench
        self._watched: object = None
        self._hits = 0
        bench.opened.connect(self._start_over)
        bench.changed.connect(self._follow)

    def add(self, text: str) -> None:
        """It joins `entries` once the focused run has understood it; else `refusal` says why."""
        self.refusal = ""
        if text := text.strip():
            self._bench.send(ReadBreakpoint(self._bench.key, text)).then(
                partial(self._accept, text)
            )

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

    def _start_over(self) -> None:
        self.refusal = ""
        self.entries = self.entries if self._bench.snapshot.reopened else ()

    def _follow(self) -> None:
        snapshot = self._bench.snapshot
        if snapshot.hit and snapshot.hits != self._hits:
            hit = snapshot.hit[1]
            self.entries = tuple(
                replace(entry, hit=hit) if entry.text == hit.text else entry
                for entry in self.entries
            )
        self._hits = snapshot.hits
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
        focus = None if self.everywhere else bench.key
        watched = (bench.snapshot.lineup, focus, texts) if texts else None
        if watched != self._watched:
            self._watched = watched
            bench.send(SetBreakpoints(focus, tuple(texts))).then(self._take_misfits)

    def _take_misfits(self, misfits: Mapping[str, str]) -> None:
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
            if form.startswith("abs") and (joint := _driven_joint(variant, selection)):
                texts.append(form.replace("SIGNAL", f"joint:{joint}:force"))
            elif body is not None:
                texts.append(form.replace("SIGNAL", f"body:{body}:contact_force[2]"))
        elif "BODY" not in form:
            texts.append(form)
        elif body is not None:
            texts.append(form.replace("BODY", "{}").format(body, other))
    return texts


def _driven_joint(variant: VariantState, selection: Selection) -> str | None:
    joint, joints = selection.find_joint(variant, in_tree=True), variant.frame.geometry.joints
    if joint is None or joints.closes_loop[joint] or joints.kind[joint] in ("free", "fixed"):
        return None
    return joints.label[joint]


def _now(values: Series) -> float:
    return float(np.nan_to_num(values[-1], posinf=0.0, neginf=0.0)) if len(values) else 0.0
