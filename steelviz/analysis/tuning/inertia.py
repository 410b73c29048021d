"""Measures the inertia that each servo moves, as I = F·h/Δv over one step.

Meanwhile the other servos are locked, its own drive is off, and the robot touches only loose
things. So the figure holds its armature, its links, what they carry, and whatever loops and mimic
joints move with it.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from steelviz.analysis.tuning.bench import Bench
from steelviz.analysis.tuning.servos import Servo
from steelviz.analysis.tuning.snapshot import LOCKED, Snapshot
from steelviz.sim.data.signals import Numbers

_BLOCKED = 1e-4 * LOCKED  # an inertia past this is that of a lock or an obstacle
_PUSH = 0.01  # rad; the force is what the servo gives at this error
_OFF = ("joint_target_ke", "joint_target_kd", "joint_damping", "joint_friction")
_OTHERS = ("joint_armature", "joint_limit_lower", "joint_limit_upper", "joint_effort_limit")


class InertiaMeter:
    def __init__(self, snapshot: Snapshot) -> None:
        arrays = {**snapshot.model.arrays}
        pairs = arrays["shape_contact_pairs"].reshape(-1, 2)
        is_loose = np.append(snapshot.loose, False)[arrays["shape_body"][pairs]]
        arrays["shape_contact_pairs"] = pairs[is_loose.any(axis=1)]
        self._snapshot = replace(snapshot, model=replace(snapshot.model, arrays=arrays))
        self._bench = Bench(self._snapshot, 1)

    def measure(self, servo: Servo, state: Mapping[str, Numbers]) -> float:
        """Return the inertia that a servo moves, which is infinite if nothing moves.

        `state` replaces the snapshot's arrays.
        """
        snapshot, dof = self._snapshot, servo.dof
        names = (*_OFF, *_OTHERS, "joint_f", "joint_q", "joint_target_q")
        arrays = {name: state.get(name, snapshot[name]).copy() for name in names}
        ke, effort = arrays["joint_target_ke"][dof], arrays["joint_effort_limit"][dof]
        effort = effort if effort > 0.0 else math.inf
        error = (arrays["joint_target_q"] - arrays["joint_q"])[servo.coord]
        arrays["joint_f"][dof] += (ke * error).clip(-effort, effort)  # it goes on bearing its load
        for name in _OFF:
            arrays[name][dof] = 0.0
        locked = [other.dof for other in snapshot.servos if other != servo]
        arrays["joint_armature"][locked] = LOCKED
        arrays["joint_limit_lower"][dof] -= 10.0
        arrays["joint_limit_upper"][dof] += 10.0
        force, push = min(ke * _PUSH * servo.scale, effort / 10.0), 0.0 * arrays["joint_f"]
        push[dof] = force

        speeds = []
        for way in (-1.0, 0.0, 1.0):
            self._bench.start({**state, **arrays, "joint_f": arrays["joint_f"] + way * push})
            self._bench.step()
            speeds.append(self._bench.read("joint_qd")[0, servo.dof])
        impulse, gained = force * snapshot.dt, np.diff(speeds).max()  # one way may be blocked
        return float(impulse / gained) if gained * _BLOCKED > impulse else math.inf
