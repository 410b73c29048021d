"""Makes and applies presets, which hold the settings that mean the same in any scene."""

from collections.abc import Mapping

from steelviz.sim.engines.device import meanings_on
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import RUN_OPTIONS, Settings, changed
from steelviz_solver import OPTIONS, Value
from steelviz_solver.option import suggest

_OPTIONS = {o.name: o for o in (*RUN_OPTIONS, *OPTIONS.values())}
_SLIDING = 1  # newton.ShapeFrictionMode; the modes above it add spin and rolling
_DEFAULTS = {name: option.default for name, option in _OPTIONS.items()}


def preset_of(run: Run) -> dict[str, Value]:
    """The solver's and the run's settings that are off their defaults."""
    return _differences(portable_settings(run), _DEFAULTS)


def portable_settings(run: Run) -> Settings:
    """Return the run's settings in a form that gives the same physics on any device.

    Spin and rolling friction are on by default on a GPU only, so that is spelt out where a shape
    asks for them.
    """
    _require_steel(run)
    modes = run.probe().read("shape_material_friction_mode")
    if not (modes > _SLIDING).any():
        return run.settings
    meanings = meanings_on(run.spec.device.is_cuda).items()
    return {
        **run.settings,
        **{name: v for name, v in meanings if run.settings.get(name, v) is None},
    }


def checked_preset(preset: Mapping[str, Value]) -> dict[str, Value]:
    """Check a preset, and complete it with the defaults for what it leaves out."""
    for name in preset:
        if name not in _OPTIONS:
            raise InputError(f"a preset cannot set {name!r}{suggest(name, _OPTIONS)}")
    return dict(changed(_OPTIONS, _DEFAULTS, preset))


def preset_changes(run: Run, preset: Mapping[str, Value]) -> dict[str, Value]:
    """Return the changes that give `run` this preset.

    What it leaves out goes back to its default.
    """
    _require_steel(run)
    return _differences(checked_preset(preset), run.settings)


def _require_steel(run: Run) -> None:
    if not run.spec.kind.takes_steel_options:
        raise InputError(
            f"presets and Python code hold Steel's options, and this run is on {run.engine!r}"
        )


def _differences(wanted: Mapping[str, Value], base: Mapping[str, Value]) -> dict[str, Value]:
    return {name: wanted[name] for name in _DEFAULTS if wanted[name] != base[name]}
