"""The differences between two runs that are not in their models: settings, and engines."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple, cast

import numpy as np

from steelviz.analysis.compare.matching import Model
from steelviz.analysis.compare.results import Changes, joined, value_text
from steelviz.sim.engines.engine import SOFT_CONTACTS
from steelviz.sim.engines.registry import ENGINES
from steelviz.sim.model.serialized import EQUALITIES
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import FIELDS, is_edit
from steelviz_solver import Effect

UNBOUNDED = 1e6  # each format has a large number of its own for "no limit"

_SHORTER = 2.0  # times, for the trial of the step
_CAPACITIES = ("rows", "contacts")  # the units of options that only make room
_MOST_NAMED = 3
_NOT_EVERYWHERE = {  # fields of a shape that are off at zero
    "restitution": (
        "{} bounces by restitution, so bodies that touch take a hit as one. {} has no restitution."
    ),
    "adhesion": "{} has adhesion, and {} has none.",
}


class Candidate(NamedTuple):
    """A difference that settings can take out."""

    code: str
    message: str
    ways: tuple[Changes, ...]  # of which the best one counts
    name: str = ""  # of its part, if it is a difference of the models
    members: tuple["Candidate", ...] = ()  # of a group

    @property
    def changes_dt(self) -> bool:
        return any("dt" in settings for way in self.ways for settings in way)


def grouped(members: Sequence[Candidate]) -> Candidate:
    """Return differences of the models of one kind as one candidate."""
    if len(members) == 1:
        return members[0]
    names = list(dict.fromkeys(repr(member.name) for member in members))
    more = f", and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    code = members[0].code
    message = f"The models differ in {code.replace('-', ' ')}: {', '.join(names[:_MOST_NAMED])}"
    way = joined(*(member.ways[0] for member in members))
    return Candidate(code, f"{message}{more}.", (way,), members[0].name, tuple(members))


def of_settings(first: Model, second: Model) -> Iterator[Candidate]:
    """Yield the options and controls that both have, with different values."""
    kinds = first.run.spec.kind, second.run.spec.kind
    are_kin = kinds[0].name == kinds[1].name or all(kind.takes_steel_options for kind in kinds)
    has_overflowed = first.run.overflow or second.run.overflow
    for name, option in second.run.options.items():
        if name not in first.run.options or (name in kinds[1].options and not are_kin):
            continue
        ours, theirs = first.settings[name], second.settings[name]
        is_idle = option.effect is Effect.IGNORED or (
            option.unit in _CAPACITIES and not has_overflowed
        )
        if ours == theirs or is_idle:
            continue
        values = f"{value_text(ours)} in the first, and {value_text(theirs)} in the second"
        way: Changes = ({}, {name: ours})
        if name in second.run.unavailable:
            way = ({name: theirs}, {})
        if name == "dt":
            yield Candidate("step", f"The step dt is {values}.", (way,))
        else:
            yield Candidate(name.replace("_", "-"), f"The setting {name} is {values}.", (way,))


def of_engines(first: Model, second: Model, has_contacts: bool) -> Iterator[Candidate]:
    """Yield each engine's approximations, and what only one of the two can do."""
    if first.run.engine == second.run.engine:
        return
    has = {"": True, "contacts": has_contacts, "joints": any(map(_has_joint_rows, (first, second)))}
    for side, (model, other) in enumerate(((first, second), (second, first))):
        title, found = ENGINES[model.run.engine].title, dict[str, Candidate]()
        for code, text, settings, needs in model.run.spec.kind.approximations(model.settings):
            if has[needs] and _would_change(model, settings):
                ways = found[code].ways if code in found else ()
                found[code] = Candidate(code, text.format(title), (*ways, _on(side, settings)))
        yield from found.values()
        if has_contacts:
            yield from _only_on(side, model, other)
    dt = min(cast(float, model.settings["dt"]) for model in (first, second))
    if not any(model.run.capabilities.follows_script for model in (first, second)):
        shorter = {"dt": dt / _SHORTER}
        message = f"The step of {dt:.3g} s is too long for the two engines to agree."
        yield Candidate("step", message, ((shorter, shorter),))


def _only_on(side: int, model: Model, other: Model) -> Iterator[Candidate]:
    """Yield what the shapes have and the other engine does not read."""
    kind = other.run.spec.kind
    titles = [ENGINES[each.run.engine].title for each in (model, other)]
    for key, text in _NOT_EVERYWHERE.items():
        array = FIELDS["shape"][key].array
        if array in {**kind.ignores, **kind.lacks} and model.read(array).any():
            off = _on(side, {f"shape:*:{key}": 0.0})
            # The other may do the same with soft contacts, and must then stop too.
            stiff = (
                a.settings for a in kind.approximations(other.settings) if a.code == SOFT_CONTACTS
            )
            both = [joined(off, _on(1 - side, settings)) for settings in islice(stiff, 1)]
            yield Candidate(key, text.format(*titles), (off, *both))


def _has_joint_rows(model: Model) -> bool:
    """Whether it has a limit, a loop or a mimic."""
    bounds = np.concatenate([model.read("joint_limit_lower"), model.read("joint_limit_upper")])
    return bool(
        (np.abs(bounds) < UNBOUNDED).any()
        or model.geometry.joints.closes_loop.any()
        or (model.read("joint_mimic_joint") >= 0).any()
        or len(model.read(f"{EQUALITIES}enabled"))
    )


def _on(side: int, settings: Settings) -> Changes:
    return ({}, settings) if side else (settings, {})


def _would_change(model: Model, settings: Settings) -> bool:
    fits = model.run.simulation.editor.fits
    if not all(fits(n) if is_edit(n) else n not in model.run.unavailable for n in settings):
        return False
    return any(model.settings.get(name) != value for name, value in settings.items())
