"""The contacts between two shapes, taken together: their forces, their μ and whether they slip."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from steelviz.protocol.inspection import Line, Property, Reading, Remark, Section, Touch
from steelviz.session.inspector import friction
from steelviz.session.inspector.friction import Pair
from steelviz.session.inspector.reader import Reader, retitled
from steelviz.sim.data.friction_rule import SCALE, SLOWEST_SLIP, Basis, FrictionRule
from steelviz.sim.data.geometry import Flags
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.signals.contact_points import ContactPoints, contact_points
from steelviz.sim.state import contact_table
from steelviz_solver import RowKind

_AT_THE_LIMIT = 0.95  # of μ times the normal force
_PYRAMID = math.sqrt(0.5)  # the share of that which MuJoCo's pyramid holds on its diagonals
_MOST_LISTED = 12
_PARALLEL = 0.99  # the cosine between two normals
_VERDICTS = {
    "slips": "It slips: friction is at its limit. It needs more μ or more normal force.",
    "creeps": "It creeps, though friction is under its limit. That comes from the solver, "
    "and not from μ.",
}


@dataclass(frozen=True)
class _Patch:
    """The contact points that `_of` takes together, in the last step."""

    count: int
    pairs: int  # of shapes
    load: float  # N
    friction: float  # N, the length of the sum
    limit: float  # N; NaN where adhesion or an ellipse makes it other than μ times the load
    used: float  # the share of the limit
    slip: float  # m/s, the mean by load
    depth: float  # m
    mu: float  # in effect, the mean by load
    plain_mu: float  # without static and directed friction
    state: str


def touching(reader: Reader, shapes: list[int]) -> list[Pair]:
    """Return each of these shapes with each one that it touches."""
    if reader.step is None:
        return []
    ends = contact_points(reader.step).shapes
    ends = np.concatenate([ends, ends[:, ::-1]])
    return [(a, b) for a, b in np.unique(ends[np.isin(ends[:, 0], shapes)], axis=0).tolist()]


def ignored_edits(reader: Reader, shapes: list[int]) -> Iterator[Remark]:
    if pairs := touching(reader, shapes):
        return friction.ignored_edits(reader, pairs)
    return friction.ignored_everywhere(reader, shapes)


def list_of_contacts(reader: Reader, shapes: list[int]) -> Section:
    patches: dict[bytes, Pair] = {}
    for pair in touching(reader, shapes):
        assert reader.step is not None
        patches.setdefault(_of(reader, contact_points(reader.step), pair).tobytes(), pair)
    pairs = list(patches.values())
    lines: list[Line] = [_touch(reader, pair, len(shapes) > 1) for pair in pairs[:_MOST_LISTED]]
    if len(pairs) > _MOST_LISTED:
        lines.append(Remark(f"And {len(pairs) - _MOST_LISTED} more, which Rows lists."))
    if not pairs:
        is_asleep = reader.step and reader.step.asleep[reader.geometry.shapes.body[shapes]].any()
        text = "It sleeps, so it has no rows." if is_asleep else "It touches nothing in this step."
        lines.append(Remark(text if reader.step else "Take a step to see what it touches."))
    return Section("Contacts", lines)


def shapes_of(reader: Reader, contact: int, first_body: int) -> Pair | None:
    """Return the shapes of a row's contact, in the order of the row's bodies."""
    if reader.step is None or contact >= len(table := contact_table.shapes(reader.step.contacts)):
        return None
    a, b = table[contact].tolist()
    return (a, b) if reader.geometry.shapes.body[a] == first_body else (b, a)


def contact_sections(reader: Reader, pair: Pair) -> list[Section]:
    patch, rule = _patch(reader, pair), friction.rule_now(reader, pair)
    forces: list[Line] = [Remark("The shapes are near each other, and do not touch yet.")]
    if patch:
        forces = [
            Reading("Normal force", patch.load, "N", f"The sum over {patch.count} points"),
            Reading("Friction force", patch.friction, "N", "The length of the sum"),
            Reading(
                "Friction limit",
                patch.limit,
                "N",
                "μ times the normal force. With adhesion or directed friction, see the Row panel.",
            ),
            Reading("Limit used", 100.0 * patch.used, "%", is_alarming=patch.state == "slips"),
            Reading(
                "Slip speed",
                round(1000.0 * patch.slip, 3),
                "mm/s",
                "The mean of the points, by load",
            ),
            Reading("Penetration", round(1000.0 * patch.depth, 4), "mm", "Of the deepest point"),
        ]
    lines = list(_friction_lines(reader, rule, patch))
    if patch and patch.state in _VERDICTS:  # first, where a low panel shows it too
        lines.insert(0, Remark(_VERDICTS[patch.state], is_warning=True))
    elif patch:
        lines.insert(0, Reading("State", patch.state))
    if patch and patch.pairs > 1:
        text = f"These are the sums over {patch.pairs} pairs of shapes, which share their friction."
        forces.append(Remark(text))
    links: list[Line] = [
        Reading(
            reader.body_name(int(reader.geometry.shapes.body[shape])),
            reader.geometry.shapes.label[shape],
            help="Select this shape",
            link=reader.shape_link(shape),
        )
        for shape in pair
    ]
    return [Section("Friction", lines), Section("Forces", forces), Section("Shapes", links)]


def _friction_lines(reader: Reader, rule: FrictionRule, patch: _Patch | None) -> Iterator[Line]:
    mu, note = _mu_and_note(reader, rule, patch)
    yield Reading("μ", mu, help="The coefficient of friction that is in effect at this contact")
    if rule.sliding[0] != rule.sliding[1]:
        yield Reading("μ on each axis", rule.sliding, help="Along its direction, and across it")
    if rule.static != rule.sliding:
        yield Reading("μ at rest", max(rule.static), help="While it slips at under 1 mm/s")
        yield Reading("μ in a slip", max(rule.sliding), help="While it slips faster")
    yield Remark(friction.explanation(reader, rule) + note)
    if rule.basis is Basis.PAIR:
        own = reader.fields("pair", friction.pair_label(reader, rule), "friction")
        yield from retitled(own, "This pair")
    for side, shape in enumerate(rule.shapes):
        fields = reader.fields("shape", reader.geometry.shapes.label[shape], "friction")
        is_unused = rule.basis is Basis.PAIR or rule.winner == 1 - side
        yield from retitled(fields, reader.shape_name(shape), is_unused)
    run = reader.run
    for name, title in ((rule.option if rule.basis is Basis.MIX else "", "Mix"), (SCALE, "Scale")):
        if name in run.options and name not in run.unavailable:
            yield Property(f"{title}, for all", run.options[name], run.settings[name])
    pairs = dict.fromkeys([rule.shapes, rule.shapes[::-1], *touching(reader, list(rule.shapes))])
    yield from friction.ignored_edits(reader, pairs, only_with=rule.shapes)


def _mu_and_note(reader: Reader, rule: FrictionRule, patch: _Patch | None) -> tuple[float, str]:
    """Return the μ in effect, as the signal has it, unless an edit has yet to take a step."""
    if patch is None or reader.step is None:
        return rule.mu, ""
    solved = friction.rule_in(reader.step, rule.shapes)
    if (solved.sliding, solved.static) != (rule.sliding, rule.static):
        return rule.mu, f" The step that is shown was still solved with {patch.mu:.3g}."
    if math.isclose(patch.plain_mu, rule.mu, abs_tol=1e-4):
        return patch.mu, ""
    return patch.mu, f" That gives {rule.mu:.3g}, but the engine overrides it."


def _touch(reader: Reader, pair: Pair, names_both: bool) -> Touch:
    assert reader.step is not None
    patch, rows, points = _patch(reader, pair), reader.step.rows, contact_points(reader.step)
    assert patch is not None
    own = points.index[np.isin(points.shapes, pair).all(axis=1)]
    key = row_keys(rows)[(rows.kind == RowKind.CONTACT) & np.isin(rows.contact, own)][0]
    link = reader.shape_link(pair[0])._replace(shape=None, row=int(key))
    names = [reader.shape_name(shape) for shape in pair[0 if names_both else 1 :]]
    title = " on ".join(names) + (f" (+{patch.pairs - 1})" if patch.pairs > 1 else "")
    mu, _ = _mu_and_note(reader, friction.rule_now(reader, pair), patch)
    return Touch(title, patch.load, mu, patch.state, link)


def _of(reader: Reader, points: ContactPoints, pair: Pair) -> Flags:
    """Mark the points of two shapes, and those of the same bodies with their normal and μ.

    The solver lets such points share their friction rows, so only their sum has a meaning.
    """
    own = np.isin(points.shapes, pair).all(axis=1)
    alike = np.isin(points.bodies, reader.geometry.shapes.body[list(pair)]).all(axis=1)
    alike &= np.isin(points.coefficients[:, 0], points.coefficients[own, 0])
    alike[alike] = (np.abs(points.normal[alike] @ points.normal[own].T) > _PARALLEL).any(axis=1)
    return np.asarray(own | alike)


def _patch(reader: Reader, pair: Pair) -> _Patch | None:
    if (step := reader.step) is None:
        return None
    points = contact_points(step)
    if not (own := _of(reader, points, pair)).any():
        return None
    body = reader.geometry.shapes.body[pair[0]]
    loads, (plain_mu, along, across) = points.load[own], points.coefficients[own][0, :3].tolist()
    rubbing = points.friction[own] * np.where(points.bodies[own, :1] == body, 1.0, -1.0)
    slip, mu = (
        float(np.average(each[own], weights=np.abs(loads) + 1e-30))
        for each in (points.slip_speed, points.mu)
    )
    load = float(loads.sum())
    is_plain = along == across and not step.given("steel.adhesion")[list(pair)].any()
    limit = mu * load if is_plain else math.nan
    # The lengths are summed, so that friction which resists a twist counts too.
    used = float(np.linalg.norm(rubbing, axis=1).sum()) / limit if limit > 0.0 else math.nan
    edge = _AT_THE_LIMIT * (_PYRAMID if step.solve.settings.get("cone") == "pyramidal" else 1.0)
    patch = _Patch(
        count=int(own.sum()),
        pairs=len(np.unique(np.sort(points.shapes[own]), axis=0)),
        load=load,
        friction=float(np.linalg.norm(rubbing.sum(axis=0))),
        limit=limit,
        used=used,
        slip=slip,
        depth=max(-float(points.gap[own].min()), 0.0),
        mu=mu,
        plain_mu=plain_mu,
        state="holds" if load else "no load",
    )
    if slip < SLOWEST_SLIP or not load:
        return patch
    return replace(patch, state="creeps" if used < edge else "slips" if is_plain else "slides")
