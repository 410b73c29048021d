"""The numbers of the selected joint and body that can be edited, as the model holds them now."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from steelviz.sim.run import Run
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Option, Value

_OF_A_BODY = ("mass", "start_x", "start_y", "start_z")  # the Sandbox panel has the rest

Part = tuple[str, int]  # "joint" or "body", and its index


@dataclass(frozen=True)
class Property:
    part: str  # "joint" or "body"
    title: str  # its field, and its DOF where the joint has several
    option: Option
    value: Value


class Properties:
    """Only the worker can read a model, so they arrive a moment after the selection."""

    def __init__(self, bench: Workbench, changed: Callable[[], object]) -> None:
        self.shown: list[Property] = []
        self._bench, self._changed = bench, changed
        self._asked_of: tuple[object, ...] = ()
        self._answer: Future[list[Property]] | None = None

    def follow(self) -> None:
        """Ask again if they may have changed: in play each second, for a controller's edits."""
        if (variant := self._bench.variant) is None:
            return
        frame, selection = variant.frame, self._bench.selection
        parts: list[Part] = []
        joint, body = selection.find_joint(variant), selection.find_body(variant)
        if joint is not None and frame.geometry.joints.kind[joint] != "free":
            parts.append(("joint", joint))
        if body is not None:
            parts.append(("body", body))
        subject = variant.key, frame.geometry, parts
        if not self._asked_of or subject != self._asked_of[0]:
            self.shown, self._answer = [], None
        moment = int(frame.time) if self._bench.snapshot.playing else frame.time
        state = subject, moment, frame.settings
        if state != self._asked_of and self._answer is None:
            self._asked_of = state
            if parts:
                self._answer = self._bench.ask(partial(_read, parts), "Reading the model")

    def poll(self) -> None:
        if self._answer and self._answer.done():
            answer, self._answer = self._answer, None
            if not answer.cancelled():
                self.shown = answer.result()
                self._changed()


def _read(parts: list[Part], run: Run) -> list[Property]:
    found = []
    for kind, index in parts:
        labels = run.geometry.joints.label if kind == "joint" else run.geometry.bodies.label
        for name, value in run.editable(kind, index).items():
            dof, _, field = name.removeprefix(f"{kind}:{labels[index]}").partition(":")
            if kind == "joint" or field in _OF_A_BODY:
                found.append(Property(kind, field + dof, run.option(name), value))
    return found
