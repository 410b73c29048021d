"""All that `--set` can name: the solver's options, the run's, a scene's controls, and edits."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import MappingProxyType
from typing import TYPE_CHECKING

from steelviz.sim.data import limits
from steelviz.sim.errors import InputError
from steelviz.sim.settings.overrides import COLLIDE, FIELDS, RANDOM, edit_option, is_edit
from steelviz_solver import OPTIONS, Effect, Option, Value
from steelviz_solver.option import suggest

if TYPE_CHECKING:  # a scene needs Newton, and the window checks settings without it
    from steelviz_scenes.scene import Scene

Settings = Mapping[str, Value]

_CAPACITIES = [name for name, option in OPTIONS.items() if option.unit == "rows"]
_EDIT_KINDS = (*FIELDS, COLLIDE, RANDOM[:-1])
_NO_MEMORY = "out of memory: lower the capacities or the iterations"

RUN_OPTIONS = (
    Option(
        "dt",
        1.0 / 240.0,
        "The length of one step. Smaller steps converge better, and cost more.",
        unit="s",
        low=1e-6,
        high=1.0,
        group="Run",
        effect=Effect.RECAPTURE,
    ),
    Option(
        "rigid_contact_max",
        None,
        "Room for the contacts of all worlds together. What doesn't fit is dropped.",
        unit="contacts",
        low=1,
        high=2**22,
        group="Run",
        effect=Effect.RECAPTURE,
        none_means="sized from the model",
        value_type=int,
    ),
    Option(
        "contact_matching",
        "disabled",
        "How contacts are followed from step to step. Where the solver needs that, as for a warm "
        "start, 'disabled' counts as 'latest'.",
        choices=("disabled", "latest", "sticky"),
        group="Run",
        effect=Effect.RECAPTURE,
    ),
    Option(
        "step_in_place",
        False,
        "Give the solver one state as its input and its output, as some scripts do. Newton's "
        "solver then keeps other friction anchors. It makes no difference to ours.",
        group="Run",
        effect=Effect.RECAPTURE,
    ),
)


def options_of(scene: "Scene", solver: Mapping[str, Option] = OPTIONS) -> Mapping[str, Option]:
    options: dict[str, Option] = {}
    for option in (*scene.controls, *RUN_OPTIONS, *solver.values()):
        if option.name in options:
            raise InputError(
                f"the scene {scene.id!r} has a control with a taken name, {option.name!r}"
            )
        options[option.name] = option
    return MappingProxyType(options)


def parse_settings(options: Mapping[str, Option], given: Mapping[str, Value]) -> Settings:
    """Check settings and return their values. Each is a value, or the text that `--set` takes."""
    values = {}
    with refusals():
        for name, value in given.items():
            is_text = isinstance(value, str)
            known, text = name, str(value)
            if is_text and "=" in name + text:  # it may have been split at the wrong sign
                known, text = split_assignment(options, f"{name}={text}")
            option = find_option(options, known)
            values[known] = option.parse(text) if is_text else option.check(value)
    return values


def changed(options: Mapping[str, Option], settings: Settings, changes: Settings) -> Settings:
    """Return a read-only copy of `settings` with `changes` checked and applied."""
    with refusals():
        checked = {name: find_option(options, name).check(value) for name, value in changes.items()}
    merged = {**settings, **checked}
    return MappingProxyType({k: v for k, v in merged.items() if v is not None or k in options})


def differences(old: Settings, new: Settings) -> dict[str, Value]:
    """Return the changes that turn the old settings into the new."""
    return {name: new.get(name) for name in {**old, **new} if new.get(name) != old.get(name)}


def apply_what_fits(apply: Callable[[Settings], None], changes: Settings) -> None:
    """Apply changes that were made for another run. One that is refused takes no other with it."""
    with suppress(InputError):
        apply(changes)
        return
    left, count = dict(changes), math.inf
    while 0 < len(left) < count:  # one may be allowed only after another
        count = len(left)
        for name, value in list(left.items()):
            with suppress(InputError):
                apply({name: value})
                del left[name]


def steps_of(seconds: float, dt: float) -> int:
    """Convert seconds to steps. Raise `InputError` if they are more than a run may have."""
    if not 0.0 <= seconds < math.inf:
        raise InputError(f"seconds must be a finite number from 0, not {seconds!r}")
    steps = round(seconds / dt)
    limits.check_count(f"steps, for --seconds {seconds:g} at dt={dt:g},", steps, limits.STEPS)
    return steps


def check_capacities(settings: Settings, worlds: int, on_cpu: bool) -> None:
    """Refuse row capacities that are too large for the CPU.

    A GPU refuses memory that it lacks, but a host grants it and kills the process later.
    """
    for name in _CAPACITIES:
        if on_cpu and isinstance(rows := settings.get(name), int):
            what = f"rows, for {name}={rows} in {worlds:,} worlds,"
            limits.check_count(what, rows * worlds, limits.CPU_ROWS)


@contextmanager
def refusals() -> Iterator[None]:
    """Report a value that an option or the solver refuses as bad input."""
    try:
        yield
    except (ValueError, NotImplementedError) as error:
        raise InputError(" ".join(str(error).split())) from error
    except MemoryError as error:
        raise InputError(_NO_MEMORY) from error
    except RuntimeError as error:
        if "Failed to allocate" in str(error):  # Warp has no type for it
            raise InputError(_NO_MEMORY) from error
        raise


def find_option(options: Mapping[str, Option], name: str) -> Option:
    if not isinstance(name, str):
        raise InputError(f"the name of a setting is a text, not {name!r}")
    if name in options:
        return options[name]
    if name.partition(":")[0] in _EDIT_KINDS:  # ahead of the hint, which takes milliseconds
        return edit_option(name)
    hint = suggest(name, options)
    if ":" in name and not hint:
        return edit_option(name)
    raise InputError(f"there is no setting {name!r}{hint}")


def split_assignment(options: Mapping[str, Option], text: str) -> tuple[str, str]:
    """Split NAME=VALUE into its name and value, either of which may hold an equals sign."""
    signs = [at for at, letter in enumerate(text) if letter == "="]
    ways = [(text[:at].strip(), text[at + 1 :]) for at in reversed(signs)]
    return next((way for way in ways if way[0] in options or is_edit(way[0])), ways[0])
