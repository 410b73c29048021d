"""Builds a few of a sandbox's copies anew, with their controllers in the loop."""

import re
from collections.abc import Sequence
from dataclasses import replace

from steelviz.sim.data.clock import INSTANT
from steelviz.sim.run import Run
from steelviz.sim.settings.notations import Draw
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import RANDOM, exactness, is_edit, parts
from steelviz.sources.sandbox.arrangement import Arrangement

_OF_A_COPY = re.compile(r"(?:(?<=\Aworld:)|(?<=@))\d+(?=(?:\[\d+\])?:|\Z)")
_ONE_DOF = re.compile(r"(?=(?:\[\d+\])?\Z)")
_CONTACTS = "rigid_contact_max"


def can_copy_anew(run: Run) -> bool:
    """Whether a run is a scene's copies, and its settings say all that the user has done to it."""
    return (
        run.capabilities.has_code
        and Arrangement.of(run).copies > 1
        and all(
            command.time < INSTANT and command.method in ("rebuild", "update")
            for command in run.branch.commands
        )
    )


def few_copies(run: Run, worlds: Sequence[int]) -> Run:
    """Return a run of only these copies, at its start, each with the values that it has now."""
    count, settings = run.geometry.world_count, dict(run.settings)
    scene, variant = replace(Arrangement.of(run), copies=len(worlds)).scene()
    for name in sorted(filter(is_edit, run.settings), key=exactness, reverse=True):
        if name.startswith(RANDOM):  # fewer worlds would draw other values
            drawn = Draw.of(settings.pop(name)).values(name, count)
            for world in worlds:
                settings.setdefault(_in_world(name, world), float(drawn[world]))
    if isinstance(room := settings[_CONTACTS], int):
        settings[_CONTACTS] = -(-room * len(worlds) // count)
    scene = replace(scene, variants=[variant])
    return Run(scene, 0, renumbered(settings, worlds), run.spec.device.alias, run.engine, budget=0)


def renumbered(settings: Settings, worlds: Sequence[int]) -> Settings:
    """Give these worlds the numbers 0, 1 and so on, and leave out the edits of all others."""
    places = {str(world): str(place) for place, world in enumerate(worlds)}
    return {
        _OF_A_COPY.sub(lambda found: places[found[0]], name) if is_edit(name) else name: value
        for name, value in settings.items()
        if not is_edit(name) or places.keys() >= set(_OF_A_COPY.findall(name))
    }


def _in_world(name: str, world: int) -> str:
    """Return the name of the edit that a random one makes in one world."""
    kind, label, field = parts(name)
    if kind == "world":
        label = str(world) if label == "*" else label
    elif "@" not in label:
        label = _ONE_DOF.sub(f"@{world}", label, count=1)
    return f"{kind}:{label}:{field}"
