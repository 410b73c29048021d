"""Reads an actuator's law, inputs and state, as the solver's table of actuators has them."""

import math
from typing import Any, NamedTuple

import numpy as np
from mujoco import mjtBias, mjtCtrlChart, mjtDyn, mjtGain

from steelviz.sources.robots.mjcf.compiled import Compiled
from steelviz_solver.data.forces import ActuatorLaw, Dynamics

Columns = dict[str, Any]  # of `steel:actuator`, less the table's name

_DYNAMICS = {
    mjtDyn.mjDYN_NONE: Dynamics.NONE,
    mjtDyn.mjDYN_INTEGRATOR: Dynamics.INTEGRATOR,
    mjtDyn.mjDYN_FILTER: Dynamics.FILTER,
    mjtDyn.mjDYN_FILTEREXACT: Dynamics.EXACT_FILTER,
    mjtDyn.mjDYN_MUSCLE: Dynamics.MUSCLE,
}
_GAINS = (mjtGain.mjGAIN_FIXED, mjtGain.mjGAIN_AFFINE, mjtGain.mjGAIN_MUSCLE)
_BIASES = (mjtBias.mjBIAS_NONE, mjtBias.mjBIAS_AFFINE, mjtBias.mjBIAS_MUSCLE)


class Input(NamedTuple):
    """One control of an actuator."""

    slot: int  # in `steel:actuator_control`
    suffix: str  # of its name, after the actuator's
    meaning: str
    unit: str = ""
    start: float = 0.0


class Law(NamedTuple):
    columns: Columns
    inputs: list[Input]  # in MuJoCo's order
    states: list[int]  # the solver's slot for each of MuJoCo's activations


_SERVO_INPUTS = (  # by the bits of `actuator_ctrlspec`
    Input(0, "pos", "target position"),
    Input(1, "vel", "target velocity"),
    Input(2, "ff", "added force"),
    Input(3, "voltage", "voltage", "V"),
)


def law_of(model: Compiled, index: int) -> Law | None:
    """Return an actuator's law, or None if that is in a plugin or a callback."""
    dynamics = mjtDyn(model.actuator_dyntype[index])
    gain, bias = mjtGain(model.actuator_gaintype[index]), mjtBias(model.actuator_biastype[index])
    if model.actuator_plugin[index] >= 0:
        return None
    if gain == mjtGain.mjGAIN_SO3 and dynamics in (mjtDyn.mjDYN_NONE, mjtDyn.mjDYN_INTEGRATOR):
        return _orientation(model, index)
    if gain == mjtGain.mjGAIN_PID and dynamics in (mjtDyn.mjDYN_NONE, mjtDyn.mjDYN_PID):
        return _pid(model, index)
    if (gain, bias, dynamics) == (
        mjtGain.mjGAIN_DCMOTOR,
        mjtBias.mjBIAS_DCMOTOR,
        mjtDyn.mjDYN_DCMOTOR,
    ):
        return _dc_motor(model, index)
    if gain in _GAINS and bias in _BIASES and dynamics in _DYNAMICS:
        return _general(model, index)
    return None


def is_position_servo(model: Compiled, index: int) -> bool:
    """Whether an actuator's input is a target for its length."""
    gain = model.actuator_gaintype[index]
    return bool(gain == mjtGain.mjGAIN_PID) or bool(
        gain == mjtGain.mjGAIN_FIXED
        and model.actuator_biastype[index] == mjtBias.mjBIAS_AFFINE
        and model.actuator_gainprm[index, 0] == -model.actuator_biasprm[index, 1]
        and model.actuator_dyntype[index] != mjtDyn.mjDYN_MUSCLE
    )


def _general(model: Compiled, index: int) -> Law:
    gain, bias = model.actuator_gainprm[index], model.actuator_biasprm[index]
    dynamics = _DYNAMICS[mjtDyn(model.actuator_dyntype[index])]
    columns: Columns = {
        "dynamics": int(dynamics),
        "time_constants": tuple(model.actuator_dynprm[index, :3]),
    }
    meaning = "control"
    if model.actuator_gaintype[index] == mjtGain.mjGAIN_MUSCLE:
        columns["muscle_active"] = _muscle_size(model, index, gain)
        columns["muscle_curve"] = tuple(gain[[4, 5, 6, 8]])
        meaning = "excitation"
    elif model.actuator_gaintype[index] == mjtGain.mjGAIN_AFFINE:
        columns["gain"] = tuple(gain[:3])
    else:
        columns["gain"] = (gain[0], 0.0, 0.0)
    if model.actuator_biastype[index] == mjtBias.mjBIAS_MUSCLE:
        force, zero, best = _muscle_size(model, index, bias)
        columns["muscle_passive"] = (force * bias[7], zero, best, bias[5])
    elif model.actuator_biastype[index] == mjtBias.mjBIAS_AFFINE:
        columns["bias"] = tuple(bias[:3])
    return Law(columns, [Input(0, "", meaning)], [0] if dynamics else [])


def _muscle_size(model: Compiled, index: int, terms: Any) -> tuple[float, float, float]:
    """Return a muscle's peak force, the L at which it has no length, and its best length."""
    output = model.actuator_outadr[index]
    shortest, longest = model.actuator_lengthrange[output].tolist()
    least, most, force, scale = terms[:4].tolist()
    best = (longest - shortest) / max(most - least, 1e-15)
    if force < 0.0:
        force = scale / max(float(model.actuator_acc0[output]), 1e-15)
    return force, shortest - least * best, best


def _servo_inputs(model: Compiled, index: int) -> list[Input]:
    return [each for each in _SERVO_INPUTS if model.actuator_ctrlspec[index] >> each.slot & 1]


def _pid(model: Compiled, index: int) -> Law:
    has_state = model.actuator_dyntype[index] == mjtDyn.mjDYN_PID
    most, slew = model.actuator_dynprm[index, :2] * has_state
    ki, (bias, kp, kd) = model.actuator_gainprm[index, 0], model.actuator_biasprm[index, :3]
    inputs = _servo_inputs(model, index)
    columns = {
        "law": int(ActuatorLaw.PID),
        "pid": (-kp, ki * has_state, -kd, slew, most),
        "bias": (bias, 0.0, 0.0),
        "first_input": inputs[0].slot,
    }
    return Law(columns, inputs, np.flatnonzero([slew > 0.0, has_state and ki > 0.0]).tolist())


def _dc_motor(model: Compiled, index: int) -> Law:
    resistance, constant, warming, reference, kp, ki, kd, volts = model.actuator_gainprm[index, :8]
    lag, rate, thermal, capacity, ambient, stiffness, damping, slew, most = model.actuator_dynprm[
        index, :9
    ]
    mechanical, inputs = model.actuator_biasprm[index], _servo_inputs(model, index)
    columns = {
        "law": int(ActuatorLaw.DC_MOTOR),
        "pid": (kp, ki, kd, slew, most),
        "first_input": (inputs or _SERVO_INPUTS[-1:])[0].slot,
        "motor": (resistance, constant, lag, rate, volts),
        "thermal": (thermal, capacity, warming, ambient - reference),
        "cogging": tuple(mechanical[:3]),
        "bristles": (stiffness, damping, *mechanical[3:6]),
        "state_range": (-math.inf, math.inf),
    }
    states = np.array([slew, ki, thermal, stiffness, lag]) > 0.0
    return Law(columns, inputs, np.flatnonzero(states).tolist())


def _orientation(model: Compiled, index: int) -> Law:
    bias, _, kd = model.actuator_biasprm[index, :3]
    dynamics = _DYNAMICS[mjtDyn(model.actuator_dyntype[index])]
    is_quaternion = model.actuator_ctrlspec[index] == int(mjtCtrlChart.mjCHART_QUAT)
    columns = {
        "law": int(ActuatorLaw.ORIENTATION),
        "pid": (model.actuator_gainprm[index, 0], 0.0, -kd, 0.0, 0.0),
        "bias": (bias, 0.0, 0.0),
        "dynamics": int(dynamics),
        "first_input": int(is_quaternion),
    }
    what, unit = ("target's rate", "rad/s") if dynamics else ("target rotation", "rad")
    inputs = [Input(slot, axis, f"{what} about {axis}", unit) for slot, axis in enumerate("xyz")]
    if is_quaternion:
        inputs = [
            Input(slot, part, f"{part} of the target quaternion", start=float(part == "w"))
            for slot, part in enumerate("wxyz")
        ]
    return Law(columns, inputs, [0, 1, 2] if dynamics else [])
