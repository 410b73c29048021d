"""Puts the rule of a contact's μ into words, and finds the edits of friction that it ignores."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from steelviz.protocol.inspection import Remark
from steelviz.session.inspector.reader import Reader
from steelviz.sim.data.friction_rule import SCALE, Basis, FrictionRule, friction_rule
from steelviz.sim.data.pair_rules import listed_entries, listed_pairs, pair_labels
from steelviz.sim.engines.registry import DEFAULT_ENGINE
from steelviz.sim.signals.last_step import LastStep
from steelviz_solver import Value

Pair = tuple[int, int]  # the shape in question, and the one that it touches

_MIXES = {
    "average": "the mean",
    "min": "the smaller",
    "max": "the larger",
    "multiply": "the product",
    "geometric": "the geometric mean",
}
_MOST_NAMED = 3
_MOST_PARTNERS = 64  # pairs that are tried for shapes that touch nothing


class _Cause(NamedTuple):
    """Why an edit is ignored. Contacts with the same cause share a remark."""

    reason: str  # {} stands for the other shapes
    wanted: float
    mu: float


def rule_now(reader: Reader, pair: Pair) -> FrictionRule:
    run = reader.run
    return friction_rule(reader.read, run.settings, pair, run.engine == DEFAULT_ENGINE)


def rule_in(step: LastStep, pair: Pair) -> FrictionRule:
    return friction_rule(step.given, step.solve.settings, pair, step.engine.has_uneven_friction)


def pair_label(reader: Reader, rule: FrictionRule) -> str:
    """Return the label of the listed pair that gives a contact its friction."""
    entry = listed_entries(reader.read, np.array([rule.shapes]))
    return pair_labels(reader.geometry, listed_pairs(reader.read)[entry])[0]


def explanation(reader: Reader, rule: FrictionRule) -> str:
    if rule.basis is Basis.PAIR:
        text = (
            "The model lists these two shapes as a pair with its own friction, so theirs is unused."
        )
    elif rule.basis is Basis.PRIORITY:
        assert rule.winner is not None
        winner, loser = rule.shapes[rule.winner], rule.shapes[1 - rule.winner]
        high, low = reader.read("steel.friction_priority")[[winner, loser]]
        text = (
            f"μ is the friction of {reader.shape_name(winner)} alone, which has the higher "
            f"priority ({high} against {low})."
        )
    else:
        origin = (
            f"{rule.option} is {rule.mode}" if rule.option else "a shape's combine mode says so"
        )
        text = f"μ is {_MIXES[rule.mode]} of the two frictions, since {origin}."
    if not rule.slides:
        return f"{text} But the contact's condim is 1, so it has no friction."
    return text if rule.scale == 1.0 else f"{text} {SCALE} multiplies it by {rule.scale:g}."


def ignored_edits(
    reader: Reader, pairs: Iterable[Pair], only_with: Pair | None = None
) -> Iterator[Remark]:
    """Yield a remark for each cause that keeps an edit of the pairs' first shapes from counting."""
    edited = edited_shapes(reader)
    causes: dict[_Cause, list[FrictionRule]] = {}
    for pair in pairs:
        if pair[0] in edited:
            rule = rule_now(reader, pair)
            if reason := _why_ignored(rule, pair[1] in edited):
                causes.setdefault(_Cause(reason, rule.values[0], rule.mu), []).append(rule)
    for cause, rules in causes.items():
        if only_with is None or any(set(rule.shapes) == set(only_with) for rule in rules):
            yield _remark(reader, cause, rules)


def ignored_everywhere(reader: Reader, shapes: list[int]) -> Iterator[Remark]:
    """Yield the remarks for shapes that touch nothing now, if no contact could use their edit."""
    if not (shapes := sorted(edited_shapes(reader).intersection(shapes))):
        return
    table, run = reader.geometry.shapes, reader.run
    body = int(table.body[shapes[0]])
    may_touch = run.simulation.editor.partners(body, run.settings)[table.body] & table.collides
    may_touch &= (table.body != body) & np.isin(table.world, (-1, reader.world))
    pairs = [(shape, other) for shape in shapes for other in np.flatnonzero(may_touch).tolist()]
    if len(pairs) <= _MOST_PARTNERS and all(
        _why_ignored(rule_now(reader, p), False) for p in pairs
    ):
        yield from ignored_edits(reader, pairs)


def edited_shapes(reader: Reader) -> set[int]:
    return reader.run.simulation.editor.edited("shape_material_mu", reader.run.settings)


def _why_ignored(rule: FrictionRule, is_other_edited: bool) -> str:
    if not rule.slides:
        return "the contact with {} has a condim of 1"
    if rule.scale == 0.0:
        return f"{SCALE} is 0"
    if rule.basis is Basis.PAIR:
        is_as_wanted = np.isclose(rule.mu, rule.scale * rule.values[0])
        return "" if is_as_wanted else "its pair with {} has a friction of its own"
    # Whoever has set both values has not overlooked the other one.
    if rule.winner != 1 or is_other_edited or rule.values[0] == rule.values[1]:
        return ""
    if rule.basis is Basis.PRIORITY:
        return "the higher priority of {} wins"
    size = {"min": "smaller", "max": "larger"}.get(rule.mode, "zero")
    return f"the {size} friction of {{}} wins"


def _remark(reader: Reader, cause: _Cause, rules: list[FrictionRule]) -> Remark:
    rule, labels = rules[0], reader.geometry.shapes.label
    others = list(dict.fromkeys(each.shapes[1] for each in rules))
    names = [reader.shape_name(shape) for shape in others]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} more"]
    wanted = float(f"{cause.wanted:.6g}")
    reason = cause.reason.format(" and ".join(names))
    text = f"Your friction of {wanted:g} is not used: {reason}, so μ is {cause.mu:.3g}."
    changes: dict[str, Value] = {}
    if rule.scale == 0.0:
        action, changes = "Set the scale to 1", {SCALE: 1.0}
    elif rule.basis is Basis.PAIR:
        if not rule.slides:
            return Remark(f"{text} Change the pair's condim in the model's file.", True)
        action = f"Set {'that pair' if len(others) == 1 else 'those pairs'} to {wanted:g} too"
        changes = {
            reader.name("pair", pair_label(reader, each), "friction"): wanted for each in rules
        }
    elif not rule.slides:
        ruling = (
            each.shapes[(each.winner or 0) * (each.basis is Basis.PRIORITY)] for each in rules
        )
        action = "Turn its friction on"
        changes = {reader.name("shape", labels[shape], "condim"): 3 for shape in ruling}
    else:
        action = f"Set {'that shape' if len(others) == 1 else 'those shapes'} to {wanted:g} too"
        changes = {reader.name("shape", labels[shape], "friction"): wanted for shape in others}
    return Remark(text, True, action, changes)
