"""Names the fault behind an incident, so that those of many worlds can be grouped."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from steelviz.flight.triggers import NAN, Trigger
from steelviz.flight.unwinding import WorldStep
from steelviz.formats.jobs.status import Fault
from steelviz.sim.model.world_layout import WorldLayout
from steelviz.sim.state.mutations import ModelEdit, Write

LAST_STEPS = 64  # in which the start of a blow-up is looked for

_RUNAWAY = 1e3  # m/s or rad/s


def fault_of_trigger(layout: WorldLayout, world: int, trigger: Trigger) -> Fault:
    body = -1 if trigger.bodies is None else int(trigger.bodies[world, 1])
    return Fault(trigger.text, "", _name(layout, body))


def fault_of_nan(layout: WorldLayout, world: int, steps: Sequence[WorldStep]) -> Fault:
    """Blame what went in not finite, or else the body whose joint was the first to run away."""
    bad = {}
    for mutation in steps[-1].mutations:
        if isinstance(mutation, Write | ModelEdit):
            is_bound = "limit" in mutation.array or "max" in mutation.array  # it may be infinite
            is_bad = np.isnan(mutation.values) if is_bound else ~np.isfinite(mutation.values)
            if is_bad.any():
                bad[mutation.array] = int(mutation.where[is_bad][0])
    if bad:
        array = min(bad, key=lambda name: (name in ("body_q", "body_qd"), name))  # those follow
        column = layout.columns[array]
        body = _body_of(layout, world, column.owner, bad[array] // column.width)
        return Fault(NAN.text, array, _name(layout, body))
    speeds = (np.abs(step.given["joint_qd"]).reshape(-1) for step in steps[: -LAST_STEPS - 1 : -1])
    last = np.abs(steps[-1].given["joint_qd"]).reshape(-1)
    *_, first = last, *takewhile(lambda speed: speed.max(initial=0.0) > _RUNAWAY, speeds)
    is_lost = ~np.isfinite(steps[-1].solved["joint_qd"]).reshape(-1)
    if not is_lost.any():  # a body with no joint
        is_whole = np.isfinite(steps[-1].solved["body_q"]).all(axis=1)
        body = _body_of(layout, world, "body", int(is_whole.argmin()))
    else:
        body = _body_of(layout, world, "joint_dof", int(np.where(is_lost, first, -1.0).argmax()))
    return Fault(NAN.text, "", _name(layout, body))


def _body_of(layout: WorldLayout, world: int, owner: str, entry: int) -> int:
    """Return the model's body that an entry of a world's array belongs to, or -1."""
    model, index = layout.model, int(layout.members(owner, world)[entry])
    if starts := {"joint_dof": model.joint_qd_start, "joint_coord": model.joint_q_start}.get(owner):
        owner, index = "joint", int(np.searchsorted(starts.numpy(), index, side="right")) - 1
    if bodies := {"joint": model.joint_child, "shape": model.shape_body}.get(owner):
        return int(bodies.numpy()[index])
    return index if owner == "body" else -1


def _name(layout: WorldLayout, body: int) -> str:
    """Return the end of a body's label. If its twin in world 0 differs only in numbers, that's."""
    if body < 0:
        return ""
    labels, world = layout.model.body_label, int(layout.worlds["body"][body])
    place = int(np.searchsorted(layout.members("body", world), body))
    twins = layout.members("body", min(world, 0))[place : place + 1].tolist()
    own, *twin = (str(labels[each]).rpartition("/")[2] for each in (body, *twins))
    return twin[0] if twin and re.sub(r"\d+", "", twin[0]) == re.sub(r"\d+", "", own) else own
