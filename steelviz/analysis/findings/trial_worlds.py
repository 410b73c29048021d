"""Chooses the few worlds of a large run on which a finding's fixes are tried."""

from collections.abc import Sequence

from steelviz.analysis.findings.finding import Finding, Severity
from steelviz.sim.data.world_index import name_worlds

_FEW = 3  # worlds that have the fault, and as many that have none


def trial_worlds(finding: Finding, findings: Sequence[Finding], count: int) -> tuple[int, ...]:
    """Return its worst world, others that have it and healthy ones, or none if all are needed.

    A world that blew up would fail every trial, so it is only chosen for want of another.
    """
    if count <= 2 * _FEW or finding.world is None or not finding.worlds:
        return ()
    lost = {w for each in findings if each.severity is Severity.ERROR for w in each.worlds}
    faulty = {w for each in findings if each.severity is not Severity.INFO for w in each.worlds}
    own = list(dict.fromkeys([finding.world, *finding.worlds]))
    failing = [world for world in own if world not in lost] or own
    spared = set(range(count)) - lost - set(own)
    healthy = sorted(spared, key=lambda world: (world in faulty, world))
    return tuple(sorted([*failing[:_FEW], *healthy[:_FEW]]))


def describe_worlds(finding: Finding, worlds: Sequence[int], count: int) -> str:
    """Say on which worlds a fix was tried. With no `worlds`, that was on all."""
    if not worlds:
        return "" if count == 1 else f"all {count:,} worlds"
    failing = [world for world in worlds if world == finding.world or world in finding.worlds]
    words = f"{name_worlds(failing)}, which {'has' if len(failing) == 1 else 'have'} it"
    healthy = len(worlds) - len(failing)
    return (
        f"{words}, and {healthy} that {'does' if healthy == 1 else 'do'} not" if healthy else words
    )
