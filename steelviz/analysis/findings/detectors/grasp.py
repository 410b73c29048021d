"""An object that slips in a grasp, because friction can carry no more."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import (
    Detection,
    first_step,
    peak,
    place_of_row,
    subjects,
    within_bounds,
)
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.remedies import defaults_of, more_iterations, round_up
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.pair_rules import listed_pairs, pair_labels
from steelviz.sim.data.transforms import Array
from steelviz.sim.measures.contacts import Grip, Hold, measure_grasps
from steelviz.sim.settings.options import Settings
from steelviz_solver import Value
from steelviz_solver.data.records import new_records

_OPPOSED = 0.5  # the fingers' pushes cancel to less than this share of their sum
_SETTLED = 0.05  # s; while the fingers close, they are meant to shift the object
_SLIP = 0.05  # of the object's size
_TWIST = 10.0  # degrees
_UNSOLVED = 0.1  # of the speed of the slip: a smaller residual does not account for it


class Grasp:
    """Detects slip in a free object that links or kinematic bodies squeeze from opposite sides."""

    def __init__(self) -> None:
        self._holds = new_records(Hold, 0)  # of each body

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts = segment.facts
        if not facts.has_loose or facts.is_loose[:-1].all():
            return
        if not len(self._holds):
            self._holds = new_records(Hold, facts.body_count)
        touches, pinches = segment.touches, np.zeros((segment.count, facts.body_count, 4))
        measure_grasps(
            *(segment.packed, touches.records, facts.is_loose, _OPPOSED, _SETTLED, self._holds),
            *(new_records(Grip, facts.body_count), pinches),
        )
        squeeze, speed, slip, turn = pinches.transpose(2, 0, 1)
        if not np.count_nonzero(pinched := squeeze > 0.0):
            return
        turn = np.degrees(turn)
        excess = np.maximum(slip / (_SLIP * facts.size[:-1]), turn / _TWIST)
        step, body = peak(np.where(pinched, excess, -1.0))
        figure = Figure("slip", 1000.0 * float(slip[step, body]), "mm")
        if not excess[step, body] > 1.0:
            yield within_bounds("grasp-slip", figure, float(excess[step, body]), body)
            return

        rows, own = segment.rows, touches.row[(touches.at == step) & (touches.impulse > 0.0)]
        pairs = rows.bodies[own]
        is_finger = (pairs >= 0) & ~facts.is_loose[pairs]
        own = own[(pairs == body).any(axis=1) & is_finger.any(axis=1)]
        row = int(own[rows.impulse[own].argmax()])
        fingers = np.setdiff1d(rows.bodies[own], [body])
        force = squeeze[step, body] / segment.dt
        holds = (rows.bodies == body).any(axis=1) & ~rows.angular
        residual = np.zeros(segment.count)
        np.fmax.at(residual, rows.at[holds], rows.residual[holds])
        slipping = speed[:, body]
        is_solved = residual @ slipping < _UNSOLVED * (slipping @ slipping)
        yield Detection(
            code="grasp-slip",
            severity=Severity.WARNING,
            score=float(excess[step, body]),
            figure=figure,
            text=f"The grasp of {facts.body_name(body)} by "
            f"{' and '.join(map(facts.body_name, fingers))} is at its friction limit: it slips "
            f"{figure} and turns {amount(round(turn[step, body], 1), '°')}, under a squeeze of "
            f"{amount(force, 'N')} in all.",
            onset=first_step(excess > 0.1),
            bodies=subjects(excess > 1.0),
            not_caused_by=("mass-ratio", "not-converged") if is_solved else (),
            remedies=_remedies(segment, body, fingers),
            **place_of_row(segment, rows, row, body),
        )


def _remedies(segment: Segment, body: int, fingers: Array) -> Iterator[Settings]:
    scale = segment.number("contact_friction_scale")
    yield from defaults_of(segment, "friction_anchor_beta")
    if scale < 1.0:
        yield {"contact_friction_scale": 1.0}
    yield from _more_friction(segment, body, fingers)
    yield from ({"contact_friction_scale": times * scale} for times in (2.0, 4.0))
    yield more_iterations(segment, 4)


def _more_friction(segment: Segment, body: int, fingers: Array) -> Iterator[dict[str, Value]]:
    """Yield edits for two and four times the friction: of the bodies, and of their listed pairs."""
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
            name = f"body:{geometry.bodies.label[owner[shape]]}"
            frictions[name] = max(frictions.get(name, 0.0), model["shape_material_mu"][shape])
    mu = max(float(max(frictions.values(), default=0.0)), 0.25)
    for times in (2.0, 4.0):
        yield {f"{part}:friction": round_up(times * mu) for part in frictions}
