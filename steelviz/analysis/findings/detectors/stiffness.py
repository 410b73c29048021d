"""Springs and gains that are too stiff for the inertia that they move, at this step.

A spring's force is taken at the start of a step. Its mode then flips sign and grows once

    h·√(k/m) > 2    with    m = H + armature + h·(damping + kd)/2 + h²·ke/4

and for several springs, k/m is the greatest eigenvalue of m⁻¹K. The solver's own drives are
implicit, and hold at any gain. A gain that a controller applies through `joint_f` is as explicit
as a spring, and can be known only by what it does.
"""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from steelviz.analysis.findings.detection import (
    Detection,
    Streaks,
    first_step,
    peak,
    place_of_dof,
    subjects,
    warning_if,
)
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.mass_matrix import mass_matrix
from steelviz.analysis.findings.remedies import round_up, shorter_step
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.transforms import Array

_LIMIT = 2.0
_SAFE = (1.6, 1.0, 0.5)  # values of h·√(k/m) to try; near 2 a spring rings, though it holds
_FLIPS = 8  # steps on end
_HELD_FLIPS = 32  # of a force that is held for several steps; a random one flips 8 times by chance
_MISS = 3  # flips that a miss takes back; holds of uneven length make a few
_LONGEST_HOLD = 0.03  # s
_CHATTER = 0.05  # rad/s, or lengths of the body in a second


class Springs:
    def __init__(self) -> None:
        self._near: list[int] = []  # the trees that a change of pose could take over the limit

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        if segment.settings.get("implicit_springs") or not (segment.is_new_model or self._near):
            return
        facts = segment.facts
        stiffness = np.zeros(len(facts.dof_joint))
        stiffness[facts.axes] = segment.model["joint_stiffness"][facts.axes].clip(min=0.0)
        trees = self._near
        if segment.is_new_model:
            trees = np.unique(facts.tree[facts.dof_body[stiffness > 0.0]]).tolist()
        seen = {tree: _stiffest_spring(segment, tree, stiffness) for tree in trees}
        self._near = [tree for tree in trees if _LIMIT / 2.0 < seen[tree].score <= _LIMIT]
        yield from seen.values()


def _stiffest_spring(segment: Segment, tree: int, stiffness: Array) -> Detection:
    facts, model, h = segment.facts, segment.model, segment.dt
    dofs, inertia = mass_matrix(segment, tree)
    resistance = model["joint_damping"] + model["joint_target_kd"]
    implicit = (h * resistance / 2.0 + h**2 * model["joint_target_ke"] / 4.0)[dofs].clip(min=0.0)
    yielding = np.linalg.pinv(inertia + np.diag(implicit), hermitian=True)
    root = np.sqrt(stiffness[dofs])
    squares, modes = linalg.eigh(root[:, None] * yielding * root)
    ratios = h * np.sqrt(squares.clip(min=0.0))
    blamed = dofs[np.abs(modes).argmax(axis=0)]
    dof, ratio = int(blamed[-1]), float(ratios[-1])
    spring = facts.dof_amount(dof, stiffness[dof], "N/m", "N·m/rad")
    mass = facts.dof_amount(dof, stiffness[dof] / squares[-1], "kg", "kg·m²")
    unstable = np.unique(blamed[ratios > _LIMIT])
    rotors = {
        facts.dof_setting(each, "armature"): round_up(
            float(model["joint_armature"][each] + h**2 * stiffness[each])
        )
        for each in unstable
    }
    return Detection(
        code="stiff-spring",
        severity=warning_if(ratio > _LIMIT),
        score=ratio,
        figure=Figure("spring's h·√(k/m)", ratio),
        text=f"The spring of {facts.dof_name(dof)} is too stiff for a step of "
        f"{amount(1000.0 * h, 'ms')}: {spring} on {mass} gives h·√(k/m) = {amount(ratio)}, and a "
        "spring is unstable above 2. Limits, loops and more iterations can only hide that.",
        at=0,
        onset=0,
        bodies=facts.dof_body[unstable],
        remedies=[*(shorter_step(segment, safe / ratio) for safe in _SAFE), rotors],
        **place_of_dof(segment, dof),
    )


class StiffGains:
    """Detects a controller whose force answers each change of speed with a greater opposite one.

    It is judged at the steps at which it acts, since it may hold its force for several.
    """

    def __init__(self) -> None:
        self._streaks = Streaks()
        self._lead: Array | float = 0.0  # of each DOF's flips over its misses
        self._last: tuple[int, Array] | None = None  # the step at which it acted, and the speeds

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        if not segment.may_change("joint_f"):
            return
        facts = segment.facts
        answer = segment.given["joint_f"].astype(np.float64) - segment.last_given("joint_f")
        acts = np.flatnonzero(answer.any(axis=1))
        if not len(acts):
            return
        answer, speed = answer[acts], segment.given["joint_qd"][acts].astype(np.float64)
        step_before = segment.first + acts[0] - 1, segment.last_given("joint_qd")[acts[0]]
        last_step, last_speed = self._last or step_before
        self._last = segment.first + acts[-1], speed[-1]
        held = np.diff(segment.first + acts, prepend=last_step)  # steps since it last acted
        gained = np.diff(speed, axis=0, prepend=last_speed[None])
        gains = segment.solved["joint_qd"][np.append(acts[1:], segment.count) - 1] - speed
        swing = np.abs(gains) / facts.dof_scale(np.arange(speed.shape[1]))
        flips = (gained * gains < 0.0) & (gained * answer < 0.0) & (swing > _CHATTER)
        in_every_step = self._streaks(flips & (held == 1)[:, None]) >= _FLIPS
        is_brief = (held * segment.dt <= _LONGEST_HOLD)[:, None]
        ringing = in_every_step | (flips & (self._leads(flips & is_brief) >= _HELD_FLIPS))
        if not ringing.any():
            return
        at = first_step(ringing)  # before the motion has grown beyond what the gain explains
        dof = int(np.argmax(swing[at] * ringing[at]))
        dofs, inertia = mass_matrix(segment, facts.tree[facts.dof_body[dof]], int(acts[at]))
        mass = 1.0 / np.linalg.pinv(inertia, hermitian=True).diagonal()[dofs == dof].sum()
        gain = -answer[at, dof] / gained[at, dof]
        is_held, h = not in_every_step[at, dof], segment.dt * held[at]
        ratio = h * gain / mass
        if ratio < _LIMIT / 2.0:  # something else shakes the joint, and the controller follows
            return
        armature = segment.model["joint_armature"][dof]
        period = "control period" if is_held else "step"
        units = "N·s/m", "N·m·s/rad"
        yield Detection(
            code="stiff-gain",
            severity=Severity.WARNING,
            score=0.0,
            figure=Figure(
                "speed of the joint's chatter",
                abs(gains[at, dof]) / 2.0,
                "rad/s" if facts.dof_turns[dof] else "m/s",
            ),
            text=f"The controller of {facts.dof_name(dof)} is too stiff for a {period} of "
            f"{amount(1000.0 * h, 'ms')}: joint_f flips in every {period}, with a gain of "
            f"{facts.dof_amount(dof, gain, *units)}, and an inertia of "
            f"{facts.dof_amount(dof, mass, 'kg', 'kg·m²')} is unstable from "
            f"{facts.dof_amount(dof, _LIMIT * mass / h, *units)}. The joint's own target_ke and "
            "target_kd would hold at any gain.",
            at=int(acts[peak(swing * ringing)[0]]),
            onset=int(acts[at] - (_HELD_FLIPS * held[at] if is_held else _FLIPS)),
            bodies=facts.dof_body[subjects(ringing)],
            remedies=[
                *(shorter_step(segment, safe / ratio) for safe in _SAFE if not is_held),
                *(
                    {facts.dof_setting(dof, "armature"): round_up(armature + times * h * gain)}
                    for times in (1.0, 10.0)
                ),
            ],
            **place_of_dof(segment, dof),
        )

    def _leads(self, flips: Array) -> Array:
        """A running count of flips, less `_MISS` for each miss, which never goes below 0."""
        total = np.cumsum(np.where(flips, 1, -_MISS), axis=0)
        leads: Array = total + np.maximum(self._lead, -np.minimum.accumulate(total, axis=0))
        self._lead = leads[-1]
        return leads
