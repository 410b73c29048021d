"""Traces the tendons that a frame shows."""

import numpy as np

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.tendons import NO_PIECES, TendonPieces
from steelviz.sim.state.host_mirror import HostMirror
from steelviz_solver.tendons.meter import meter_of

_DRIVE = ("force", "target_ke", "target_kd")


def tendon_pieces(mirror: HostMirror, geometry: Geometry) -> TendonPieces:
    if not geometry.tendons.radius.any():
        return NO_PIECES
    meter = meter_of(mirror.model)
    traced, tendon = meter.trace(mirror.read), meter.routes.guide_tendon
    nodes, is_drawn = traced.nodes, geometry.tendons.radius[tendon] > 0.0
    ends = np.flatnonzero(is_drawn & (nodes["previous"] >= 0))
    arcs = np.flatnonzero(is_drawn & nodes["turn"].any(axis=1))
    columns = (
        np.vstack([nodes["leave"][nodes["previous"][ends]], nodes["enter"][arcs]]),
        np.vstack([nodes["enter"][ends], nodes["leave"][arcs]]),
        nodes["centre"][np.append(ends, arcs)],
    )
    # As in MuJoCo's viewer, a cable is a tendon of two sites that nothing drives.
    slack = (_cable_lengths(mirror) - traced.lengths).clip(min=0.0) * (np.bincount(tendon) == 2)
    return TendonPieces(
        tendon=tendon[np.append(ends, arcs)].astype(np.int32),
        points=np.stack(columns, axis=1),
        turn=np.vstack([np.zeros((len(ends), 3), np.float32), nodes["turn"][arcs]]),
        slack=np.append(slack[tendon[ends]], np.zeros(len(arcs))).astype(np.float32),
    )


def _cable_lengths(mirror: HostMirror) -> np.ndarray:
    """Return the length up to which each tendon has no force at all, or zero if there is none."""

    def read(name: str) -> np.ndarray:
        return mirror.read(f"steel.tendon_{name}")

    of_spring = np.where(read("rest_lower") == 0.0, read("rest_upper"), 0.0)
    lengths = np.minimum(read("limit_upper"), np.where(read("stiffness") > 0.0, of_spring, np.inf))
    is_free = ~np.any([read(name) for name in _DRIVE], axis=0) & (read("limit_lower") <= 0.0)
    return np.where(is_free & np.isfinite(lengths), lengths, 0.0)
