"""The signals `log:NAME`."""

from functools import lru_cache

import numpy as np

from steelviz.sim.data.signals import Numbers
from steelviz.sim.errors import InputError
from steelviz.sim.settings.overrides import matching
from steelviz.sim.signals.labels import check_world, split_world
from steelviz.sim.signals.logbook import IN_EACH_WORLD, Logged
from steelviz.sim.signals.observed import Instant
from steelviz.sim.signals.signal import Needs, Signal, signal_of
from steelviz_solver.option import suggest


class NotLoggedError(InputError):
    """Nothing has been logged under a name so far. A later step may still log it."""


def log_signal(logged: Logged, name: str, world: int | None) -> Signal:
    """Return the signal of the logs that match this name. Each is NaN until it is first logged."""
    stem, own = split_world(name.removesuffix(IN_EACH_WORLD))
    if (each := logged.get(stem + IN_EACH_WORLD)) is not None:
        signal, world = _in_each_world(stem, len(each)), world if own is None else own
        if world is not None:
            check_world(world, len(each))
        return signal if world is None else signal.component(world)
    keys = [name] if name in logged else _search(logged, name, world)
    if not keys:
        stems = {split_world(key)[0].removesuffix(IN_EACH_WORLD) for key in logged}
        raise NotLoggedError(f"nothing has been logged as {name!r}{suggest(name, stems)}")
    blanks = {key: np.full(len(logged[key]), np.nan) for key in keys}

    def measure(now: Instant) -> Numbers:
        found = (now.logged.get(key, blank) for key, blank in blanks.items())
        pairs = zip(found, blanks.values(), strict=True)
        return np.concatenate([own if len(own) == len(blank) else blank for own, blank in pairs])

    worlds = [-1 if own is None else own for _, own in map(split_world, keys)]
    parts = [(f"log:{k}", [""] * len(blanks[k]), w) for k, w in zip(keys, worlds, strict=True)]
    return signal_of(parts, Needs.RECORD, measure)


@lru_cache(maxsize=64)
def _in_each_world(stem: str, count: int) -> Signal:
    blank = np.full(count, np.nan)

    def measure(now: Instant) -> Numbers:
        values = now.logged.get(stem + IN_EACH_WORLD, blank)
        return values if len(values) == count else blank

    parts = [(f"log:{stem}@{world}", [""], world) for world in range(count)]
    return signal_of(parts, Needs.RECORD, measure)


def _search(logged: Logged, name: str, world: int | None) -> list[str]:
    stem, own = split_world(name)
    world = world if own is None else own
    keys = [key for key in logged if world is None or (split_world(key)[1] or 0) == world]
    return [key for key, fits in zip(keys, matching(keys, stem), strict=True) if fits]
