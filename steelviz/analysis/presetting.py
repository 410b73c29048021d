"""Which of a run's settings a preset holds: those that mean the same in any scene."""

from collections.abc import Mapping

from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings import RUN_OPTIONS
from steelviz_solver import OPTIONS, Value
from steelviz_solver.option import suggest

_DEFAULTS = {option.name: option.default for option in (*RUN_OPTIONS, *OPTIONS.values())}


def preset_of(run: Run) -> dict[str, Value]:
    """The solver's and the run's settings that are off their defaults."""
    return _differences(run.settings, _DEFAULTS)


def preset_changes(run: Run, preset: Mapping[str, Value]) -> dict[str, Value]:
    """What gives `run` that preset. A setting that it leaves out goes back to its default."""
    for name in preset.keys() - _DEFAULTS.keys():
        raise InputError(f"a preset cannot set {name!r}{suggest(name, _DEFAULTS)}")
    return _differences(_DEFAULTS | dict(preset), run.settings)


def _differences(wanted: Mapping[str, Value], base: Mapping[str, Value]) -> dict[str, Value]:
    return {name: wanted[name] for name in _DEFAULTS if wanted[name] != base[name]}
