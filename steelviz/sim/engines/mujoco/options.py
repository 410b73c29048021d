"""MuJoCo's options, as settings. A setting has the name that the option has in an MJCF."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import mujoco
from mujoco import mjtDisableBit, mjtEnableBit

from steelviz.sim.settings.options import Settings
from steelviz_solver import Option, Value

_solver = partial(Option, group="Solver")
_friction = partial(Option, group="Friction")

# The choices are in the order of MuJoCo's numbers for them.
_OPTIONS = (
    _solver(
        "integrator",
        "Euler",
        "How MuJoCo advances the state. Euler takes joint damping implicitly, the implicit ones "
        "all damping, and discrete stiffness too.",
        choices=("Euler", "RK4", "implicit", "implicitfast", "discrete"),
    ),
    _solver("solver", "Newton", "How the constraints are solved.", choices=("PGS", "CG", "Newton")),
    _solver("iterations", 100, "The most iterations of that solver in a step.", high=100_000),
    _solver("tolerance", 1e-8, "The solver stops once an iteration gains less than this."),
    _solver("ls_iterations", 50, "The most steps of a line search of CG or Newton.", high=100_000),
    _solver("warmstart", True, "Start the solver from the last step's acceleration."),
    _solver("eulerdamp", True, "Let the Euler integrator take joint damping implicitly."),
    _solver("refsafe", True, "Keep each time constant of a solref at two steps or more."),
    _solver("autoreset", True, "Go back to the model's rest pose after a bad number."),
    _friction(
        "cone",
        "pyramidal",
        "The shape of the friction cone. A pyramid gives less friction along its diagonals.",
        choices=("pyramidal", "elliptic"),
    ),
    _friction(
        "impratio",
        1.0,
        "How much stiffer friction is than the normal force. More lessens a slow slip.",
        low=1e-9,
        high=1e9,
    ),
    _friction("noslip_iterations", 0, "Iterations of a last pass against slip.", high=100_000),
    _friction(
        "fricmix",
        "max",
        "How the frictions of two shapes make that of their contact.",
        choices=("max", "geometric", "min"),
    ),
    _friction("multiccd", True, "Find several contact points between convex shapes."),
    _friction("speculative", False, "Find the contacts that a fast body would pass in one step."),
)
OPTIONS = {option.name: option for option in _OPTIONS}

_OFF_BITS = {
    name: int(getattr(mjtDisableBit, f"mjDSBL_{name.upper()}"))
    for name in ("warmstart", "eulerdamp", "refsafe", "autoreset", "multiccd")
}
_ON_BITS = {"speculative": int(mjtEnableBit.mjENBL_SPECULATIVE)}


def options_with(defaults: Mapping[str, Value]) -> dict[str, Option]:
    return {name: replace(o, default=defaults.get(name, o.default)) for name, o in OPTIONS.items()}


def values_in(opt: mujoco.MjOption) -> dict[str, Value]:
    """Return the settings that a model's options stand for."""

    def value(option: Option) -> Value:
        if option.name in _OFF_BITS:
            return not opt.disableflags & _OFF_BITS[option.name]
        if option.name in _ON_BITS:
            return bool(opt.enableflags & _ON_BITS[option.name])
        number: Any = getattr(opt, option.name)
        own: Value = option.choices[number] if option.choices else option.type(number)
        return own

    return {name: value(option) for name, option in OPTIONS.items()}


def set_options(opt: mujoco.MjOption, settings: Settings) -> None:
    for name, option in OPTIONS.items():
        value = settings[name]
        if bit := _OFF_BITS.get(name):
            opt.disableflags = opt.disableflags & ~bit if value else opt.disableflags | bit
        elif bit := _ON_BITS.get(name):
            opt.enableflags = opt.enableflags | bit if value else opt.enableflags & ~bit
        else:
            setattr(opt, name, option.choices.index(str(value)) if option.choices else value)
