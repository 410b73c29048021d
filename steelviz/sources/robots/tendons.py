"""Reads a builder's tendons, and lets the code for joints' actuators serve theirs too."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import newton

from steelviz.sources.robots.actuator import Actuator
from steelviz.sources.robots.skeleton import scalar_dofs, subtrees
from steelviz_solver.data.tendons import GuideType


def tendon_values(builder: newton.ModelBuilder, column: str) -> list[Any]:
    """Return the builder's own list of one column, such as "tendon_stiffness" or "guide_body"."""
    values: list[Any] = builder.custom_attributes[f"steel:{column}"].values or []
    return values


def on_its_tendon(actuator: Actuator) -> Actuator:
    """Return a tendon's actuator as if the tendon were a DOF, with its length as the coordinate."""
    assert actuator.tendon is not None
    return replace(actuator, dofs=(actuator.tendon,), tendon=None)


def coefficients(builder: newton.ModelBuilder) -> list[dict[int, float]]:
    """Return each tendon's coefficients by DOF. A spatial one has none."""
    terms: list[dict[int, float]] = [{} for _ in tendon_values(builder, "tendon_body")]
    for tendon, kind, dof, value in _guides(builder, "dof", "value"):
        if kind == GuideType.JOINT:
            terms[tendon][dof] = terms[tendon].get(dof, 0.0) + value
    return terms


def spanned_dofs(builder: newton.ModelBuilder) -> list[set[int]]:
    """Return, for each tendon, the slides and hinges on which its length can depend."""
    spanned = [set(terms) for terms in coefficients(builder)]
    guides = [
        (tendon, body)
        for tendon, kind, body in _guides(builder, "body")
        if kind not in (GuideType.JOINT, GuideType.PULLEY)
    ]
    counts, carried = Counter(tendon for tendon, _ in guides), subtrees(builder)
    for dof in scalar_dofs(builder) if guides else ():
        beyond = set(carried[builder.joint_child[dof.joint]])
        for tendon, count in Counter(t for t, body in guides if body in beyond).items():
            if count < counts[tendon]:
                spanned[tendon].add(dof.index)
    return spanned


def _guides(builder: newton.ModelBuilder, *columns: str) -> Iterator[tuple[Any, ...]]:
    names = ("tendon", "type", *columns)
    return zip(*(tendon_values(builder, f"guide_{name}") for name in names), strict=True)
