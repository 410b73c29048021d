"""Detects a gain so far too stiff for the step that the run blows up within a few steps."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import Detection, place_of_dof
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.mass_matrix import mass_matrix
from steelviz.analysis.findings.remedies import round_up, shorter_step
from steelviz.analysis.findings.segment import Segment

_LIMIT = 2.0  # of gain·h/m


def runaway_gain(lost: Segment) -> Iterator[Detection]:
    """Detect that `joint_f` answered a change of speed with a greater one the other way.

    `lost` is the step that blew up.
    """
    facts, h = lost.facts, lost.dt
    speed, force = (lost.given[name][0].astype(np.float64) for name in ("joint_qd", "joint_f"))
    gained, gains = speed - lost.last_given("joint_qd")[0], lost.solved["joint_qd"][0] - speed
    answer = force - lost.last_given("joint_f")[0]
    flips = (gained * gains < 0.0) & (gained * answer < 0.0) & (np.abs(gains) > np.abs(gained))
    flips &= facts.dof_is_free & np.isfinite(gains * answer) & (lost.last_given("joint_f")[0] != 0)
    if not flips.any():
        return
    dof = int(np.argmax(np.where(flips, np.abs(gains), 0.0)))
    dofs, inertia = mass_matrix(lost, facts.tree[facts.dof_body[dof]])
    mass = 1.0 / np.linalg.pinv(inertia, hermitian=True).diagonal()[dofs == dof].sum()
    gain = -answer[dof] / gained[dof]
    ratio = h * gain / mass
    if ratio < _LIMIT or h * abs(force[dof]) < 0.5 * mass * abs(gains[dof]):
        return
    armature, units = lost.model["joint_armature"][dof], ("N·s/m", "N·m·s/rad")
    unit = "rad/s" if facts.dof_turns[dof] else "m/s"
    yield Detection(
        code="stiff-gain",
        severity=Severity.WARNING,
        score=-1.0,  # the first flips tell more, where there were enough of them
        figure=Figure("speed of the joint's chatter", abs(gains[dof]) / 2.0, unit),
        text=f"The controller of {facts.dof_name(dof)} is too stiff for a step of "
        f"{amount(1000.0 * h, 'ms')}: joint_f flips and grows in every step, with a gain of "
        f"{facts.dof_amount(dof, gain, *units)}, and an inertia of "
        f"{facts.dof_amount(dof, mass, 'kg', 'kg·m²')} is unstable from "
        f"{facts.dof_amount(dof, _LIMIT * mass / h, *units)}. The joint's own target_ke and "
        "target_kd would hold at any gain.",
        at=0,
        onset=-1,
        remedies=[
            *(
                {facts.dof_setting(dof, "armature"): round_up(armature + times * h * gain)}
                for times in (1.0, 10.0)
            ),
            shorter_step(lost, 1.0 / ratio),
        ],
        **place_of_dof(lost, dof),
    )
