"""Writes the surfaces of geoms, and which bodies collide."""

import copy

import numpy as np

from steelviz.export.edits import Edit, precise, written
from steelviz.export.mjcf.joints import set_softness
from steelviz.export.mjcf.model import Mjcf
from steelviz.export.writer import CannotHoldError
from steelviz.export.xml_text import Node
from steelviz.sim.data.pair_rules import listed_pairs
from steelviz.sim.model.mjspec.conversion import decimal
from steelviz.sim.model.mjspec.shapes import condim_of
from steelviz.sim.settings.overrides import SOFTNESS
from steelviz.sources.robots.mjcf.compiled import name_of
from steelviz.sources.robots.mjcf.pairs import friction_combine, is_overridden, touching


def write_surface(mjcf: Mjcf, edit: Edit) -> None:
    model, own, node = mjcf.model, mjcf.id(edit), mjcf.node(edit)
    wanted = mjcf.edited.now(edit.array)[edit.entry]
    if is_overridden(model) and edit.key in ("friction", *SOFTNESS):
        raise CannotHoldError("the file's <option> overrides that for all contacts")
    if edit.key in SOFTNESS:
        set_softness(node, edit.key, wanted)
        _mix_softness(mjcf, own, edit.key)
    elif not model.geom_contype[own] | model.geom_conaffinity[own]:
        raise CannotHoldError("that geom collides only through a <pair>, which has its own value")
    elif edit.key == "condim":
        node.set("condim", str(condim_of(int(wanted))))
    else:
        node.set_words(edit.key, {0: written(mjcf.edited.value(edit))}, ["0"])


def write_pair(mjcf: Mjcf, edit: Edit) -> None:
    """Write a <pair>'s sliding friction. The second axis follows, unless it has its own."""
    now = mjcf.edited.now
    if is_overridden(mjcf.model):
        raise CannotHoldError("the file's <option> overrides that for all contacts")
    geoms = [mjcf.elements.id("shape", shape) for shape in listed_pairs(now)[edit.entry].tolist()]
    if not (nodes := _pairs_of(mjcf, *geoms)):
        raise CannotHoldError("that <pair> has no element of its own in the file")
    along, across = now(edit.array)[edit.entry, 0], now("steel.pair_friction_across")[edit.entry, 0]
    words = [written(float(decimal(each))) for each in (along, along if across < 0.0 else across)]
    for node in nodes:
        node.set_words("friction", dict(enumerate(words)), words)


def write_filter(mjcf: Mjcf, edit: Edit) -> None:
    model, edited, files = mjcf.model, mjcf.edited, mjcf.files
    pairs = {
        (mjcf.elements.id("shape", a), mjcf.elements.id("shape", b)): (a, b)
        for a, b in edited.changed_pairs(edit)
    }
    unexcluded = copy.copy(model)
    unexcluded.exclude_signature[:] = 0
    for geoms, shapes in pairs.items():
        bodies = [int(model.geom_bodyid[geom]) for geom in geoms]
        names = {name_of(model, "body", body) for body in bodies}
        excludes = [n for n in files.members("contact", "exclude") if _ends(n, "body") == names]
        if shapes in edited.pairs:
            for node in excludes:
                node.remove()
            if not touching(unexcluded, np.array(geoms))[0, 1] and not _pairs_of(mjcf, *geoms):
                _add_pair(mjcf, geoms, shapes)
            continue
        if not excludes:
            first, second = (mjcf.named("body", body) for body in bodies)
            files.last_section("contact").add("exclude", {"body1": first, "body2": second})
        for node in _pairs_of(mjcf, *geoms):
            node.remove()


def _add_pair(mjcf: Mjcf, geoms: tuple[int, int], shapes: tuple[int, int]) -> None:
    """Add a <pair>, which no filter bars, with the values that MuJoCo would mix for its geoms."""
    model, now = mjcf.model, mjcf.edited.now
    priorities = model.geom_priority[list(geoms)]
    own, ours = (np.array(two)[priorities == priorities.max()] for two in (geoms, shapes))
    frictions = model.geom_friction[own].copy()
    frictions[:, 0] = decimal(now("shape_material_mu")[ours])
    mixed = {
        "max": frictions.max(axis=0),
        "min": frictions.min(axis=0),
        "geometric": frictions.prod(axis=0) ** (1.0 / len(own)),
    }[friction_combine(model)]
    attributes = {
        "geom1": mjcf.named("geom", geoms[0]),
        "geom2": mjcf.named("geom", geoms[1]),
        "condim": str(condim_of(int(now("shape_material_friction_mode")[ours].max()))),
        "friction": precise(*mixed[[0, 0, 1, 2, 2]]),
        **{key: _mean_softness(mjcf, own.tolist(), key) for key in SOFTNESS},
        "margin": precise(model.geom_margin[list(geoms)].sum()),
    }
    mjcf.files.last_section("contact").add("pair", attributes)


def _mix_softness(mjcf: Mjcf, geom: int, key: str) -> None:
    """Give each <pair> of an edited geom the mean of its two geoms, as the edit does."""
    for two in zip(mjcf.model.pair_geom1.tolist(), mjcf.model.pair_geom2.tolist(), strict=True):
        for node in _pairs_of(mjcf, *two) if geom in two else ():
            node.set(key, _mean_softness(mjcf, list(two), key))


def _mean_softness(mjcf: Mjcf, geoms: list[int], key: str) -> str:
    shapes = [mjcf.elements.ids("shape").index(geom) for geom in geoms]
    wanted = decimal(mjcf.edited.now(f"shape_{key}")[shapes])
    own = getattr(mjcf.model, f"geom_{key}")[geoms]
    return precise(*np.where(np.isnan(wanted), own, wanted).mean(axis=0))


def _pairs_of(mjcf: Mjcf, *geoms: int) -> list[Node]:
    names = {name_of(mjcf.model, "geom", geom) for geom in geoms}
    return [node for node in mjcf.files.members("contact", "pair") if _ends(node, "geom") == names]


def _ends(node: Node, kind: str) -> set[str]:
    return {node.get(f"{kind}1"), node.get(f"{kind}2")}
