"""Masses that the sweep cannot cope with, and inertias that no body can have."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import (
    Detection,
    RecentTime,
    place_of_row,
    within_bounds,
    worst_row,
)
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.remedies import round_up
from steelviz.analysis.findings.segment import Segment, once_for_a_model
from steelviz.sim.data.transforms import Array
from steelviz.sim.measures.rows import measure_mass_ratios
from steelviz.sim.run import Run
from steelviz.sources.robots.masses import IMPOSSIBLE_INERTIA
from steelviz.sources.robots.robot import RobotScene
from steelviz_solver import RowKind

_LARGE_RATIO = 10.0
_HOPELESS_RATIO = 50.0
_LOADED_FOR = 0.1  # s
_ROUNDING = 1e-3  # of the greatest moment: files give inertias to a few digits
_TRIFLE = 1e-3  # of its tree's mass
_ON_IMPORT = (
    "a moment is not positive, or exceeds the sum of the others. "
    "The import has put the nearest valid inertia in its place"
)


class MassRatio:
    """Detects a light free body that passes on the load of a heavy one, through rows on both sides.

    One sweep gives the heavy body about m/M of the impulse that it still needs. Within a tree no
    row is involved, so the masses of its links may differ freely.
    """

    def __init__(self) -> None:
        self._tally = RecentTime()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts, rows = segment.facts, segment.rows
        if not facts.has_loose:
            return
        felt = _felt_masses(segment)
        shape = segment.count, len(felt)
        table, places = np.zeros(shape), np.zeros(shape, np.int32)
        measure_mass_ratios(rows.packed, felt, facts.is_loose, np.zeros((*shape, 3)), table, places)
        lasting = self._tally(table >= _LARGE_RATIO, segment.dt, _LOADED_FOR)
        is_lasting = np.count_nonzero(lasting)
        place, ratio = worst_row(table * lasting if is_lasting else table, places)
        if not ratio:
            return
        side, row = divmod(place, len(rows.records))
        under, over = rows.bodies[row, side], rows.bodies[row, 1 - side]
        if not is_lasting:
            yield within_bounds("mass-ratio", Figure("mass ratio", ratio), ratio, int(under))
            return
        link = "contact" if rows.kind[row] == RowKind.CONTACT else "closure"
        severity = Severity.WARNING if ratio >= _HOPELESS_RATIO else Severity.INFO
        lightest = np.flatnonzero(lasting.any(axis=0))
        yield Detection(
            code="mass-ratio",
            severity=severity,
            score=ratio,
            figure=Figure("mass ratio", ratio),
            text=f"{facts.body_name(over)} ({amount(felt[over], 'kg')}) bears on "
            f"{facts.body_name(under)} ({amount(felt[under], 'kg')}), a mass ratio of "
            f"{amount(ratio)} to 1 across a {link}. A sweep builds up only about "
            f"{amount(100.0 / (1.0 + ratio), '%')} of the impulse that is still needed.",
            onset=self._tally.onset(lasting),
            bodies=lightest,
            remedies=[
                {
                    f"body:{facts.bodies.label[body]}:mass": round_up(felt[over] / kept)
                    for body in lightest
                }
                for kept in (8.0, 3.0)
            ],
            **place_of_row(segment, rows, row, int(under)),
        )


@once_for_a_model
def _felt_masses(segment: Segment) -> Array:
    """A floating tree is carried whole. Of one that is bolted down, count the link alone."""
    facts = segment.facts
    masses = np.append(segment.model["body_mass"].astype(np.float64), 0.0) * facts.responds
    return np.where(facts.floats, np.bincount(facts.tree, masses)[facts.tree], masses)


class InvalidInertias:
    def __init__(self, run: Run, _facts: ModelFacts) -> None:
        self._mended = _mended_inertias(run)

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        return _invalid_inertias(self._mended, segment)


def _mended_inertias(run: Run) -> dict[int, str]:
    """The bodies whose inertia was invalid as the source gave it, each with the reason."""
    given = _faults(run.authored("body_mass"), run.authored("body_inertia"))
    mended = {body: f"{why}. Newton has put another in its place" for body, why in given.items()}
    return mended | dict.fromkeys(_mended_on_import(run), _ON_IMPORT)


def _invalid_inertias(mended: dict[int, str], segment: Segment) -> Iterator[Detection]:
    """Find the inertias that were `mended`, and those that edits have left invalid."""
    if not segment.is_new_model:
        return
    faults = _faults(segment.model["body_mass"], segment.model["body_inertia"])
    if segment.before is None:
        faults |= {
            body: why
            for body, why in mended.items()
            if _setting(segment, body) not in segment.settings
        }
    if not faults:
        return
    facts, mass = segment.facts, np.abs(segment.model["body_mass"])
    tree = facts.tree[:-1]
    share = facts.responds[:-1] * mass / np.bincount(tree, mass).clip(min=1e-30)[tree]
    body = max(faults, key=lambda each: share[each])
    yield Detection(
        code="invalid-inertia",
        # Files often weld on a link of next to no mass, only to name a frame.
        severity=Severity.WARNING if share[body] > _TRIFLE else Severity.INFO,
        score=float(share[body]),
        figure=Figure("bodies with an invalid inertia", len(faults)),
        text=f"{facts.body_name(body)} is given an invalid inertia, which no real body can have: "
        f"{faults[body]}.",
        at=0,
        onset=0,
        body=body,
        bodies=faults,
        remedies=[  # that of a solid cube of its mass and size
            {_setting(segment, b): round_up(mass[b] * facts.size[b] ** 2 / 6.0) for b in faults}
        ],
    )


def _setting(segment: Segment, body: int) -> str:
    return f"body:{segment.facts.bodies.label[body]}:inertia"


def _faults(mass: Array, inertia: Array) -> dict[int, str]:
    moments = np.linalg.eigvalsh(np.nan_to_num(inertia.astype(np.float64)).reshape(-1, 3, 3))
    least, middle, greatest = moments.T
    broken = {
        "the greatest exceeds the sum of the others": greatest * (1.0 - _ROUNDING) > least + middle,
        "they must all be positive": least <= 0.0,
    }
    faults = {
        int(body): f"its principal moments are {', '.join(map(amount, moments[body]))} kg·m², "
        f"and {rule}"
        for rule, bodies in broken.items()
        for body in np.flatnonzero(bodies & (mass > 0.0))
    }
    negative = np.flatnonzero(mass < 0.0)
    return faults | {int(body): f"its mass is {amount(mass[body], 'kg')}" for body in negative}


def _mended_on_import(run: Run) -> list[int]:
    if not isinstance(run.scene, RobotScene):
        return []
    notes = run.scene.robot.report(run.settings)
    names = {name for note in notes if note.text == IMPOSSIBLE_INERTIA for name in note.names}
    return [body for body, label in enumerate(run.geometry.bodies.label) if label in names]
