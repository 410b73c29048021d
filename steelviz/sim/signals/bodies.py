"""The signals `body:LABEL:FIELD`, all in the world's frame."""

from steelviz.sim.data.transforms import Array
from steelviz.sim.signals.labels import labels_in
from steelviz.sim.signals.last_step import last_step, require_rows
from steelviz.sim.signals.observed import Instant, Observed
from steelviz.sim.signals.signal import Needs, Signal, signal_of

FIELDS = {
    "position": ("m",) * 3,  # of the body's origin
    "orientation": ("",) * 4,
    "velocity": ("m/s",) * 3,  # of its centre of mass
    "angular_velocity": ("rad/s",) * 3,
    "contact_force": ("N",) * 3,
}

_OF_THE_STATE = {
    "position": ("body_q", slice(0, 3)),
    "orientation": ("body_q", slice(3, 7)),
    "velocity": ("body_qd", slice(0, 3)),
    "angular_velocity": ("body_qd", slice(3, 6)),
}


def body_signal(simulation: Observed, label: str, field: str, world: int | None) -> Signal:
    table = labels_in(simulation.geometry, "body")
    bodies = table.find(label, world)
    parts = [
        (f"body:{table.names[body]}:{field}", FIELDS[field], table.worlds[body]) for body in bodies
    ]

    def of_the_state(now: Instant) -> Array:
        array, columns = _OF_THE_STATE[field]
        return now.read(array)[bodies, columns].reshape(-1)

    def contact_force(simulation: Observed) -> Array:
        return last_step(simulation).contact_wrenches[bodies, :3].reshape(-1)

    if field in _OF_THE_STATE:
        return signal_of(parts, Needs.RECORD, of_the_state)
    require_rows(simulation)
    return signal_of(parts, Needs.SOLVE, contact_force)
