"""Turns one world's ring into a saved run, with its events, its notes and the step to open at."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from steelviz.flight.faults import LAST_STEPS, fault_of_nan, fault_of_trigger
from steelviz.flight.options import OptionLog
from steelviz.flight.replay import Fidelity, Replay
from steelviz.flight.rings import Ring
from steelviz.flight.triggers import NAN, OVERFLOW, Trigger
from steelviz.flight.unwinding import WorldStep, unwind
from steelviz.formats.jobs.status import NO_FAULTS, REQUEST, Fault
from steelviz.formats.saved import SavedRun, snapshot
from steelviz.sim.data.timeline import Event
from steelviz.sim.errors import InputError
from steelviz.sim.model.world_layout import WorldLayout
from steelviz.sim.state import contact_table
from steelviz.sim.state.mutations import ModelEdit, ResetWorlds, Write

_LOOK_AT = [
    "The window shows that step, and Rows lists its constraints.",
    "Press ← to go back step by step, or F7 to check the run for likely causes.",
]
_COLD = (
    "What the solver carried into the first step is not recorded: friction anchors, warm starts "
    "and sleep. Poses and contacts are the recorded ones, but rows are solved anew."
)
_STALE_CONTACTS = "The training did not collide before every step, as a fork does."
_UNSURE = "An option changed between two drains. It is taken to have done so just after the first."


class Case(NamedTuple):
    cause: str
    world: int
    step: int
    reason: str
    snapshot: SavedRun


class CaseWriter:
    """Builds the saved run of each incident of one recorder."""

    def __init__(
        self,
        layout: WorldLayout,
        engine: str,
        triggers: Sequence[Trigger],
        options: OptionLog,
        seconds: float,
    ) -> None:
        self._layout, self._engine, self._triggers = layout, engine, triggers
        self._options, self._seconds = options, seconds

    def fault(self, ring: Ring, occasion: str = REQUEST) -> tuple[Fault, int]:
        """Return a ring's fault and its step, at a small part of the cost of its case."""
        status = ring.status
        if status["nan_step"] == status["recorded"] - 1 and (
            steps := unwind(ring, self._layout, LAST_STEPS)
        ):
            return fault_of_nan(self._layout, ring.world, steps), steps[-1].number
        if status["cause"]:
            fault = fault_of_trigger(self._layout, ring.world, self._triggers[status["cause"]])
            return fault, int(status["cause_step"])
        cause = NAN.text if status["nan_step"] >= 0 else occasion
        return Fault(cause), int(status["recorded"]) - 1

    def case(self, ring: Ring, occasion: str = REQUEST) -> Case:
        """Build the case of a ring. With no trigger, `occasion` is its cause, at the last step."""
        status, trigger = ring.status, self._triggers[ring.status["cause"]]
        steps = unwind(ring, self._layout)
        if not steps:
            raise InputError(f"the ring of world {ring.world} holds no whole step")
        is_nan = status["nan_step"] == steps[-1].number
        number = int(status["cause_step"]) if status["cause"] and not is_nan else steps[-1].number
        number = max(number, steps[0].number)
        kept = _last_seconds(steps, number, self._seconds)
        first = kept[0].number
        options = [self._options.at(step.number) for step in kept]
        replay = Replay(self._layout, ring.world, self._engine, kept, options)

        cause, reason, events = occasion, f"it was saved {NO_FAULTS[occasion]}", []
        if status["cause"]:
            cause, reason = trigger.text, trigger.describe(float(status["value"]))
            events.append(Event(max(int(status["cause_step"]) - first, 0), "breakpoint", reason))
            if trigger is OVERFLOW and not replay.fidelity.overflow_steps:  # others had a part
                events.append(events[-1]._replace(kind="overflow"))
        if is_nan:
            cause, reason = NAN.text, _why_not_finite(replay, kept[-1])
            events.append(Event(number - first, "stop", reason))
        events += [
            Event(step.number - first, "reset", "the training reset this world")
            for step in kept[1:]
            if any(isinstance(mutation, ResetWorlds) for mutation in step.mutations)
        ]

        here = f", which is step {number - first:,} here" if first else ""
        summary = f"World {ring.world} at step {number:,} of the training{here}: {reason}."
        notes = [summary, *_fidelity(replay.fidelity, len(kept), cause, number - first)]
        notes += [_COLD] * (first > 0 and replay.fidelity.exact < len(kept))
        notes += self._caveats(ring, kept, is_cut_short=kept[0] is steps[0] and first > 0)
        title = f"{'NaN' if is_nan else cause} in world {ring.world}"
        title = f"World {ring.world}, saved {NO_FAULTS[cause]}" if cause == occasion else title
        fault = self.fault(ring, occasion)[0]
        run = replay.run(
            events, notes, title=title, summary=summary, look_at=_LOOK_AT, try_this=[_advice(fault)]
        )
        shot = snapshot(run)
        about = {"world": ring.world, "step": number, "reason": reason}
        incident = fault._asdict() | about
        opened = replace(shot, head=shot.head | {"step": number - first + 1, "incident": incident})
        return Case(cause, ring.world, number, reason, opened)

    def _caveats(self, ring: Ring, steps: Sequence[WorldStep], is_cut_short: bool) -> list[str]:
        notes = []
        if is_cut_short and ring.has_wrapped:
            held = sum(step.dt for step in steps)
            notes.append(f"The ring held {held:.3g} s. With more memory or seconds, it holds more.")
        if (later := int(ring.status["nan_step"]) - steps[-1].number) > 0:
            notes.append(f"The world went to NaN {later:,} steps after the last one here.")
        generations = [contact_table.generation(s.contacts) for s in steps if len(s.contacts) > 1]
        notes += [_STALE_CONTACTS] * (len(set(generations)) < len(generations))
        sure = self._options.are_sure(range(steps[0].number, steps[-1].number + 1))
        return notes + [_UNSURE] * (not sure)


def _advice(fault: Fault) -> str:
    if not fault.through:
        return "Fork some steps earlier with more iterations, a smaller dt or more armature."
    where = f" at {fault.body}" if fault.body else ""
    return (
        f"Look at the code that writes {fault.through}. The bad number came in there{where}, so no "
        "option of the solver can cure it."
    )


def _last_seconds(steps: Sequence[WorldStep], number: int, seconds: float) -> Sequence[WorldStep]:
    """Return the `seconds` of steps that end with step `number`, and all the steps after it."""
    end = number - steps[0].number + 1
    spans = accumulate(step.dt for step in reversed(steps[:end]))
    count = sum(span < seconds or math.isclose(span, seconds) for span in spans)
    return steps[end - max(count, 1) :]


def _why_not_finite(replay: Replay, step: WorldStep) -> str:
    what = "the state is not finite" if replay.stop is None else replay.stop.reason
    given = (mutation for mutation in step.mutations if isinstance(mutation, Write | ModelEdit))
    names = dict.fromkeys(
        mutation.array for mutation in given if not np.isfinite(mutation.values).all()
    )
    return f"{what}, nor was what went in as {' and '.join(names)}" if names else what


def _fidelity(fidelity: Fidelity, count: int, cause: str, step: int) -> list[str]:
    """Return notes on how well the steps matched when the recorder solved them again."""
    found = f"{fidelity.exact:,} of {count:,} steps gave the same bits"
    if fidelity.exact < count:
        found += f", and finite velocities were off by up to {fidelity.worst:.2g} m/s or rad/s"
    notes = [f"Solved again by the recorder, {found}."]
    seen = {NAN.text: fidelity.nan_steps, OVERFLOW.text: fidelity.overflow_steps}
    if cause in seen:
        what = "NaN" if cause == NAN.text else cause
        notes[0] += f" The {what} {'came' if step in seen[cause] else 'did not come'} again."
    if fidelity.refusal:
        notes.append(f"A notification is left out, as the solver refuses it: {fidelity.refusal}.")
    return notes
