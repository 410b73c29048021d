"""The numbers of the selected joint and body that can be edited, as the model holds them now."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from steelviz.sim.run import Run
from steelviz.workbench.requests import Query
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


class Properties(Query[list[Property]]):
    def __init__(self, bench: Workbench, changed: Callable[[], object]) -> None:
        super().__init__(bench, "Reading the model", changed)

    @property
    def shown(self) -> list[Property]:
        return self.answer or []

    def refresh(self) -> None:
        if (variant := self._bench.variant) is None:
            return
        frame, selection = variant.frame, self._bench.selection
        parts: list[Part] = []
        joint, body = selection.find_joint(variant), selection.find_body(variant)
        joints = frame.geometry.joints
        if joint is not None and joints.kind[joint] != "free" and not joints.closes_loop[joint]:
            parts.append(("joint", joint))
        if body is not None:
            parts.append(("body", body))
        question = partial(_read, parts) if parts else None
        self.follow((variant.key, frame.geometry, parts), model_state(self._bench), question)


def model_state(bench: Workbench) -> object:
    """It changes when the model may have: in play each second, for a controller's edits."""
    frame = bench.variant.frame if bench.variant else None
    return frame and (int(frame.time) if bench.snapshot.playing else frame.time, frame.settings)


def _read(parts: list[Part], run: Run) -> list[Property]:
    found = []
    for kind, index in parts:
        labels = run.geometry.joints.label if kind == "joint" else run.geometry.bodies.label
        for name, value in run.editable(kind, index).items():
            dof, _, field = name.removeprefix(f"{kind}:{labels[index]}").partition(":")
            if kind == "joint" or field in _OF_A_BODY:
                found.append(Property(kind, field + dof, run.option(name), value))
    return found
