"""The signals `tendon:LABEL:FIELD`. A positive force lengthens a tendon, so a pull is negative."""

import numpy as np

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.signals import Numbers
from steelviz.sim.signals.labels import Indices, labels_in
from steelviz.sim.signals.last_step import last_step, require_rows
from steelviz.sim.signals.observed import Instant, Observed
from steelviz.sim.signals.signal import Measure, Needs, Signal, signal_of
from steelviz_solver import RowKind
from steelviz_solver.kinds import OF_TENDONS, KindSet
from steelviz_solver.tendons.meter import TendonMeter, meter_of

FIELDS = {  # the units of a length in metres, and of one in radians
    "length": ("m", "rad"),
    "velocity": ("m/s", "rad/s"),
    "target": ("m", "rad"),
    "force": ("N", "N·m"),
    "tension": ("N", "N·m"),
}
DRIVES = KindSet([RowKind.TENDON_DRIVE])


def tendon_signal(simulation: Observed, label: str, field: str, world: int | None) -> Signal:
    geometry = simulation.geometry
    table = labels_in(geometry, "tendon")
    tendons = table.find(label, world)
    needs, measure = measure_of(meter_of(simulation.mirror.model), tendons, field)
    if needs is Needs.SOLVE:
        require_rows(simulation)

    def limits(now: Instant) -> Numbers:
        bounds = [now.read(f"steel.tendon_limit_{end}")[tendons] for end in ("lower", "upper")]
        return np.column_stack(bounds).astype(np.float64)

    parts = [
        (f"tendon:{table.names[t]}:{field}", [unit_of(geometry, t, field)], table.worlds[t])
        for t in tendons.tolist()
    ]
    return signal_of(parts, needs, measure, limits if field in ("length", "target") else None)


def unit_of(geometry: Geometry, tendon: int, field: str) -> str:
    return FIELDS[field][int(geometry.tendons.angular[tendon])]


def measure_of(meter: TendonMeter, tendons: Indices, field: str) -> tuple[Needs, Measure]:
    match field:
        case "length":
            return Needs.ARRAYS, lambda now: meter.lengths(now.read)[tendons]
        case "velocity":
            return Needs.ARRAYS, lambda now: meter.velocities(now.read)[tendons]
        case "target":
            return Needs.ARRAYS, lambda now: _targets(now)[tendons]
        case "force":
            return Needs.SOLVE, lambda sim: last_step(sim).tendon_forces(DRIVES)[tendons]
    return Needs.SOLVE, lambda sim: 0.0 - last_step(sim).tendon_forces(OF_TENDONS)[tendons]


def _targets(now: Instant) -> Numbers:
    """Return the length at which each drive has no force, or NaN where it has no stiffness."""
    ke, force, target = (
        now.read(f"steel.tendon_{name}").astype(np.float64)
        for name in ("target_ke", "force", "target_length")
    )
    return np.where(ke > 0.0, target + force / ke, np.nan)
