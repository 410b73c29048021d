"""A DC motor with the resistance R and the constant K, at the angle L and the speed v.

    voltage      V = u₃ + clamp(R/K·τ + K·v)       τ is what its `laws` PID asks for, if it has one
    current      Tₑ·di/dt = (V - K·v)/R′ - i       R′ = R·(1 + α·(T + T_ambient - T_reference))
    heat         C·Ṫ = R′·i² - T/R_thermal         T is the rise above the ambient temperature
    bristles     ż = v - σ₀·|v|·z/g(v)             g goes from F_static to F_Coulomb as exp(-v²/vₛ²)
    force        f = clamp(K·i) + A·sin(N·L + φ) - σ₀·z - σ₁·ż

The last terms are its cogging and its LuGre friction, which no limit of the current bounds. The
current and the bristles are integrated exactly, for a V and a v that hold through the step h.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.carry import ActuatorState
from steelviz_solver.data.forces import ActuatorArrays, Force
from steelviz_solver.forces.ends import new_force
from steelviz_solver.forces.laws import (
    BRISTLES,
    CURRENT,
    TEMPERATURE,
    bounded,
    decayed_share,
    pid_force,
)

_VOLTAGE = 3  # its entry in the control
_TINY = 1e-15


@inlined
def _electrical_force(
    arrays: ActuatorArrays,
    own: int,
    state: wp.ref[ActuatorState],
    length: float,
    velocity: float,
    h: float,
) -> Force:
    motor = arrays.actuator_motor[own]
    constant = motor[1]
    voltage = arrays.actuator_control[own][_VOLTAGE]
    slopes = wp.vec2(0.0, constant)  # of K·v - V, in L and in v
    asked = pid_force(arrays, own, state, length, velocity, h)
    if arrays.actuator_first_input[own] < _VOLTAGE and constant > 0.0:
        wanted = motor[0] / constant * asked.value + constant * velocity
        most = wp.where(motor[4] > 0.0, motor[4], wp.inf)
        voltage += wp.clamp(wanted, -most, most)
        if wp.abs(wanted) < most:
            slopes = wp.vec2(asked.stiffness, asked.damping) * (motor[0] / constant)

    values = wp.copy(state.values)
    thermal = arrays.actuator_thermal[own]
    resistance = motor[0]
    if thermal[0] > 0.0:
        resistance *= 1.0 + thermal[2] * (values[TEMPERATURE] + thermal[3])
    resistance = wp.max(resistance, _TINY)
    steady = (voltage - constant * velocity) / resistance
    current = wp.where(motor[2] > 0.0, values[CURRENT], steady)
    if thermal[0] > 0.0:
        heat = resistance * current * current - values[TEMPERATURE] / thermal[0]
        values[TEMPERATURE] = values[TEMPERATURE] + h * heat / wp.max(thermal[1], h / thermal[0])

    followed = float(1.0)  # the share of a change in `steady` that the force gets in this step
    if motor[2] > 0.0:
        change = (steady - current) / motor[2]
        fastest = wp.where(motor[3] > 0.0, motor[3], wp.inf)
        seconds = h * decayed_share(h / motor[2])
        values[CURRENT] = current + seconds * wp.clamp(change, -fastest, fastest)
        followed = 0.0
        if arrays.actuator_acts_early[own]:
            current = values[CURRENT]
            followed = wp.where(wp.abs(change) < fastest, seconds / motor[2], 0.0)
    state.values = values

    force = new_force(constant * current)
    force.stiffness = followed * constant / resistance * slopes[0]
    force.damping = followed * constant / resistance * slopes[1]
    force.error = asked.error
    return force


@inlined
def motor_force(
    arrays: ActuatorArrays,
    own: int,
    state: wp.ref[ActuatorState],
    length: float,
    velocity: float,
    h: float,
) -> Force:
    """Return a DC motor's force, within its bounds."""
    force = _electrical_force(arrays, own, state, length, velocity, h)
    force = bounded(force, arrays.actuator_force_range[own])
    cogging = arrays.actuator_cogging[own]
    mechanical = cogging[0] * wp.sin(cogging[1] * length + cogging[2])

    bristles = arrays.actuator_bristles[own]
    if bristles[0] > 0.0:
        values = wp.copy(state.values)
        bent = values[BRISTLES]
        speed = velocity / wp.max(bristles[4], _TINY)
        holding = wp.lerp(bristles[2], bristles[3], wp.exp(-speed * speed))
        decay = bristles[0] * wp.abs(velocity) / wp.max(holding, _TINY)
        bending = velocity - decay * bent
        values[BRISTLES] = bent + h * decayed_share(h * decay) * bending
        state.values = values
        mechanical -= bristles[0] * bent + bristles[1] * bending
        # Bristles that stick are a spring and a damper. Those that slip are neither.
        sticking = wp.max(
            1.0 - bristles[0] * bent * wp.sign(velocity) / wp.max(holding, _TINY), 0.0
        )
        if force.lower < force.value and force.value < force.upper:
            force.stiffness += sticking * bristles[0]
            force.damping += sticking * bristles[1]
    force.value += mechanical
    force.lower += mechanical
    force.upper += mechanical
    return force
