"""Settings that are worth a trial against more than one kind of fault."""

import re
from bisect import bisect_left
from collections import Counter

from steelviz.analysis.findings.segment import Segment
from steelviz.sim.settings.options import Settings
from steelviz_solver import OPTIONS
from steelviz_solver.kinds import EQUALITIES

_ROUND = [float(f"{lead}e{power}") for power in range(-9, 10) for lead in (1, 1.5, 2, 2.5, 4, 5, 8)]
_SLACK = 1.0 + 1e-6  # a value that is round already stays as it is
_COPY = re.compile(r"@\d+(?=(?:\[\d+\])?:|\Z)")
_SHAPES_OF_THE_SWEEP = ("relaxation", "cfm", "contact_regularization", "baumgarte")


def round_down(value: float) -> float:
    """Round down to a number that is easy to type."""
    above = bisect_left(_ROUND, True, key=lambda number: not number <= value * _SLACK)
    return _ROUND[max(above - 1, 0)]


def round_up(value: float) -> float:
    enough = bisect_left(_ROUND, True, key=lambda number: number * _SLACK >= value)
    return _ROUND[min(enough, len(_ROUND) - 1)]


def for_all_copies(remedy: Settings, world_count: int) -> Settings:
    """Return a remedy with one name for each edit that it makes alike in every world."""
    stems = {name: _COPY.sub("", name) for name in remedy}
    uses = Counter((stems[name], value) for name, value in remedy.items())
    return {
        stems[name] if 1 < world_count == uses[stems[name], value] else name: value
        for name, value in remedy.items()
    }


def shorter_step(segment: Segment, share: float) -> Settings:
    return {"dt": round_down(segment.dt * share)}


def more_iterations(segment: Segment, times: int) -> Settings:
    return {"iterations": max(int(segment.number("iterations")), 3) * times}


def defaults_of(segment: Segment, *names: str) -> list[Settings]:
    """Return a remedy that resets these options to their defaults, if any of them is changed."""
    changed = [name for name in names if segment.settings[name] != OPTIONS[name].default]
    return [{name: OPTIONS[name].default for name in changed}] if changed else []


def better_solve(segment: Segment, kind: int) -> list[Settings]:
    """Return remedies that solve rows of one kind better, the cheapest first."""
    eliminate = {"enable_bilateral_preelimination": True}
    helps = kind in EQUALITIES
    helps &= not segment.settings["enable_bilateral_preelimination"]
    return [
        *defaults_of(segment, *_SHAPES_OF_THE_SWEEP),
        *([eliminate] if helps else []),
        more_iterations(segment, 2),
        more_iterations(segment, 4),
        shorter_step(segment, 1 / 2),
        *([{**eliminate, **shorter_step(segment, 1 / 2)}] if helps else []),
        shorter_step(segment, 1 / 4),
        {**more_iterations(segment, 4), **shorter_step(segment, 1 / 4)},
    ]
