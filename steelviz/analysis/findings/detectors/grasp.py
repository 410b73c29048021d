"""An object that slips in a grasp, because friction can carry no more."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import (
    Detection,
    Streaks,
    first_step,
    peak,
    place_of_row,
    subjects,
    warning_if,
)
from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.remedies import defaults_of, more_iterations, round_up
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.pair_rules import listed_pairs, pair_labels
from steelviz.sim.data.transforms import Array, dot, length, with_world
from steelviz_solver import Value

_OPPOSED = 0.5  # the fingers' pushes cancel to less than this share of their sum
_SETTLED = 0.05  # s; while the fingers close, they are meant to shift the object
_SLIP = 0.05  # of the object's size
_TWIST = 10.0  # degrees
_UNSOLVED = 0.1  # of the speed of the slip: a smaller residual does not account for it


class Grasp:
    """Detects slip in a free object that links or kinematic bodies squeeze from opposite sides."""

    def __init__(self) -> None:
        self._streaks = Streaks()
        self._slipped: Array | float = 0.0  # (bodies, 6): m and rad, since each grasp began

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        if not segment.facts.has_loose:
            return
        facts, touches = segment.facts, segment.touches
        pairs = touches.bodies.astype(np.intp)
        loose = facts.is_loose[pairs]
        squeezed = loose & ((pairs >= 0) & ~loose)[:, ::-1]
        grips = np.flatnonzero((squeezed[:, 0] | squeezed[:, 1]) & (touches.impulse > 0.0))
        if not len(grips):
            self._streaks, self._slipped = Streaks(), 0.0
            return
        at, side = touches.at[grips], np.where(loose[grips, 0], 1.0, -1.0)[:, None]
        held = touches.bodies[grips, loose[grips].argmax(axis=1)]
        load, normal = touches.impulse[grips].astype(np.float64), touches.normal[grips]

        def summed(values: Array) -> Array:
            sums = np.zeros((segment.count, facts.body_count, values.shape[1]))
            np.add.at(sums, (at, held), load[:, None] * values)
            return sums

        squeeze = summed(np.ones_like(side))
        pinched = length(summed(side * normal)) < _OPPOSED * squeeze[..., 0]
        age = self._streaks(pinched) * segment.dt
        if not pinched.any():
            self._slipped = 0.0
            return

        spins = with_world(segment.solved["body_qd"], 0.0)[at[:, None], touches.bodies[grips], 3:]
        twist = dot(spins[:, 0] - spins[:, 1], normal)[:, None] * normal
        speed = summed(side * np.hstack([touches.slip[grips], twist])) / squeeze.clip(min=1e-30)
        slipped = np.empty_like(speed)
        for step in range(segment.count):
            sliding = self._slipped + segment.dt * speed[step]
            self._slipped = slipped[step] = sliding * (age[step, :, None] > _SETTLED)
        slip, turn = length(slipped[..., :3]), np.degrees(length(slipped[..., 3:]))
        excess = np.maximum(slip / (_SLIP * facts.size[:-1]), turn / _TWIST)
        step, body = peak(np.where(pinched, excess, -1.0))

        rows = segment.rows
        own = touches.row[grips[(at == step) & (held == body)]]
        row = int(own[rows.impulse[own].argmax()])
        fingers = np.setdiff1d(rows.bodies[own], [body])
        force = squeeze[step, body, 0] / segment.dt
        figure = Figure("slip", 1000.0 * float(slip[step, body]), "mm")
        holds = (rows.bodies == body).any(axis=1) & ~rows.angular
        residual = np.zeros(segment.count)
        np.fmax.at(residual, rows.at[holds], rows.residual[holds])
        slipping = length(speed[:, body, :3]) * pinched[:, body]
        is_solved = residual @ slipping < _UNSOLVED * (slipping @ slipping)
        scale = segment.number("contact_friction_scale")
        yield Detection(
            code="grasp-slip",
            severity=warning_if(excess[step, body] > 1.0),
            score=float(excess[step, body]),
            figure=figure,
            text=f"The grasp of {facts.body_name(body)} by "
            f"{' and '.join(map(facts.body_name, fingers))} is at its friction limit: it slips "
            f"{figure} and turns {amount(round(turn[step, body], 1), '°')}, under a squeeze of "
            f"{amount(force, 'N')} in all.",
            onset=first_step(excess > min(excess[step, body], 1.0) / 10.0),
            bodies=subjects(excess > 1.0),
            not_caused_by=("mass-ratio", "not-converged") if is_solved else (),
            remedies=[
                *defaults_of(segment, "friction_anchor_beta"),
                *([{"contact_friction_scale": 1.0}] if scale < 1.0 else []),
                *_more_friction(segment, body, fingers),
                *({"contact_friction_scale": times * scale} for times in (2.0, 4.0)),
                more_iterations(segment, 4),
            ],
            **place_of_row(segment, rows, row, body),
        )


def _more_friction(segment: Segment, body: int, fingers: Array) -> Iterator[dict[str, Value]]:
    """Yield edits for two and four times the friction: of the shapes, and of their listed pairs."""
    geometry, model = segment.facts.geometry, segment.model
    owner, listed = geometry.shapes.body, listed_pairs(model.__getitem__)
    held, holding = (
        np.flatnonzero(np.isin(owner, bodies) & segment.facts.collides)
        for bodies in (body, fingers)
    )
    pairs = np.flatnonzero(np.isin(listed, held).any(axis=1) & np.isin(listed, holding).any(axis=1))
    labels = pair_labels(geometry, listed[pairs])
    frictions = {
        f"pair:{label}": model["steel.pair_friction"][pair, 0]
        for label, pair in zip(labels, pairs, strict=True)
    }
    if len(pairs) < len(held) * len(holding):
        for shape in np.union1d(held, holding):
            frictions[f"shape:{geometry.shapes.label[shape]}"] = model["shape_material_mu"][shape]
    mu = max(float(max(frictions.values(), default=0.0)), 0.25)
    for times in (2.0, 4.0):
        yield {f"{part}:friction": round_up(times * mu) for part in frictions}
