"""An actuator's force, from its controls u, its state, its length L and its velocity v.

    general    f = gain·a + bias        each of the two is affine in L and v, or that of a `muscle`
    PID        f = kp·(u₀ - L) + kd·(u₁ - v) + ki·z + u₂        ż = u₀ - L

The activation a is u₀, or follows it: ȧ = u₀ for an integrator, and ȧ = (u₀ - a)/T for a filter. A
PID's first input may change only at a limited rate, and z is bounded. `dc_motor` has the third law.

Each function takes the state one step h further. The force is that of the state before, unless
`steel:actuator_acts_early` is set.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.carry import ActuatorState
from steelviz_solver.data.forces import ActuatorArrays, ActuatorLaw, Dynamics, Force
from steelviz_solver.forces.ends import new_force
from steelviz_solver.forces.muscle import activation_time, active_force, passive_force

# The entries of `ActuatorState.values`. A general actuator has only its activation, in the first.
SETPOINT, INTEGRAL, TEMPERATURE, BRISTLES, CURRENT = range(5)


@wp.func
def nearest(target: float, present: float, period: float) -> float:
    """Return the target, less the whole periods that bring it closest to `present`."""
    if period <= 0.0:
        return target
    return target - period * wp.round((target - present) / period)


@wp.func
def decayed_share(x: float) -> float:
    """Return (1 - exp(-x))/x, with no loss of digits where x is small."""
    if x < 0.03:
        return 1.0 - 0.5 * x * (1.0 - x / 3.0 * (1.0 - 0.25 * x))
    return (1.0 - wp.exp(-x)) / x


@inlined
def _next_activation(arrays: ActuatorArrays, own: int, activation: float, h: float) -> float:
    control = arrays.actuator_control[own][0]
    dynamics = arrays.actuator_dynamics[own]
    constants = arrays.actuator_time_constants[own]
    change = h * control
    if dynamics == Dynamics.MUSCLE:
        excess = wp.clamp(control, 0.0, 1.0) - activation
        change = excess * h / wp.max(activation_time(constants, excess, activation), h)
    elif dynamics != Dynamics.INTEGRATOR:
        share = h / wp.max(constants[0], 1e-15)
        if dynamics == Dynamics.EXACT_FILTER:
            share *= decayed_share(share)
        target = nearest(control, activation, arrays.actuator_period[own])
        change = (target - activation) * wp.min(share, 1.0)
    bounds = arrays.actuator_state_range[own]
    return wp.clamp(activation + change, bounds[0], bounds[1])


@inlined
def general_force(
    arrays: ActuatorArrays,
    own: int,
    state: wp.ref[ActuatorState],
    length: float,
    velocity: float,
    h: float,
) -> Force:
    """Return gain·a + bias."""
    activation = arrays.actuator_control[own][0]
    if arrays.actuator_dynamics[own] != Dynamics.NONE:
        values = wp.copy(state.values)
        before = values[0]
        after = _next_activation(arrays, own, before, h)
        values[0] = after
        state.values = values
        activation = wp.where(arrays.actuator_acts_early[own], after, before)
    activation = nearest(activation, length, arrays.actuator_period[own])

    terms = arrays.actuator_gain[own] * activation + arrays.actuator_bias[own]
    size = arrays.actuator_muscle_active[own]
    active = active_force(size, arrays.actuator_muscle_curve[own], length, velocity) * activation
    passive = passive_force(arrays.actuator_muscle_passive[own], length)
    force = new_force(wp.dot(terms, wp.vec3(1.0, length, velocity)) + active[0] + passive[0])
    force.stiffness = -terms[1] - passive[1]
    force.damping = -terms[2] - active[1]
    if terms[1] < 0.0:
        force.error = length + terms[0] / terms[1]
    if size[0] > 0.0 and activation >= 0.0 and terms == wp.vec3():
        force.upper = 0.0  # the slope of a muscle's force must not make it push
    return force


@inlined
def pid_force(
    arrays: ActuatorArrays,
    own: int,
    state: wp.ref[ActuatorState],
    length: float,
    velocity: float,
    h: float,
) -> Force:
    """Return the force that a PID controller asks for."""
    pid = arrays.actuator_pid[own]
    period = arrays.actuator_period[own]
    bounds = arrays.actuator_state_range[own]
    controls = arrays.actuator_control[own]
    values = wp.copy(state.values)
    if pid[3] > 0.0:
        first = wp.clamp(arrays.actuator_first_input[own], 0, 3)
        last = values[SETPOINT]
        wanted = nearest(controls[first], last, period)
        controls[first] = wp.clamp(wanted, last - h * pid[3], last + h * pid[3])
        values[SETPOINT] = wp.clamp(controls[first], bounds[0], bounds[1])
    lag = nearest(controls[0], length, period) - length
    integral = values[INTEGRAL]
    if pid[1] > 0.0:
        most = wp.where(pid[4] > 0.0, pid[4], wp.inf)
        after = wp.clamp(wp.clamp(integral + h * lag, -most, most), bounds[0], bounds[1])
        values[INTEGRAL] = after
        if arrays.actuator_acts_early[own] and arrays.actuator_law[own] == ActuatorLaw.PID:
            integral = after
    state.values = values

    value = pid[0] * lag + pid[1] * integral + pid[2] * (controls[1] - velocity) + controls[2]
    force = new_force(value + arrays.actuator_bias[own][0])
    force.stiffness = pid[0]
    force.damping = pid[2]
    force.error = wp.where(pid[0] > 0.0, -lag, 0.0)
    return force


@wp.func
def bounded(force: Force, bounds: wp.vec2) -> Force:
    """Return a force that keeps within these bounds too."""
    within = wp.copy(force)
    within.lower = wp.clamp(force.lower, bounds[0], bounds[1])
    within.upper = wp.clamp(force.upper, bounds[0], bounds[1])
    return within
