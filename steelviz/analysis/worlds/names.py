"""Finds the name that a signal of one world has in all of them."""

import re
from collections.abc import Iterator
from contextlib import suppress

from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.signals.labels import split_world
from steelviz.sim.signals.logbook import IN_EACH_WORLD, Logged

_OF_ONE_COPY = re.compile(r"[@#]\d+(?=:|\[|\Z)")
_OF_ONE_WORLD = re.compile(r"\Aworld:\d+:")


def in_all_worlds(run: Run, name: str) -> str | None:
    """Return the name of a signal's twins in all worlds, or None if it has none."""
    for candidate in _candidates(run, name):
        with suppress(InputError):
            if len(set(run.simulation.signal(candidate).worlds) - {-1}) > 1:
                return candidate
    stem = split_world(name)[0]  # a log may begin after the step where the run stands
    return stem if stem in logs_by_world(run) else None


def logs_by_world(run: Run) -> list[str]:
    """Return the signals of the logs that have a value in each world."""
    branch = run.branch
    logged: Logged = branch.moment(branch.last).logged if branch.blocks else run.simulation.logged
    suffixes = IN_EACH_WORLD, "@1"
    return [
        f"log:{key.removesuffix(end)}" for key in logged for end in suffixes if key.endswith(end)
    ]


def _candidates(run: Run, name: str) -> Iterator[str]:
    stem = split_world(name)[0]
    if stem in ("residual", "penetration") and stem not in run.simulation.metric_units:
        yield f"world:*:{stem}"
    yield name
    yield _OF_ONE_WORLD.sub("world:*:", name)
    if not name.startswith(("joint:", "body:", "contact:", "sensor:")):
        yield _OF_ONE_COPY.sub("", name)
        return
    yield _OF_ONE_COPY.sub("@*", name)
    label, _, field = name.rpartition(":")
    yield f"{label}@*:{field}"
