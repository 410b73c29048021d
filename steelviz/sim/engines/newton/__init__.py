"""Newton's own Steel solver, as an engine."""

import warp as wp

from steelviz.sim.engines.newton.abilities import (
    IGNORED_ATTRIBUTES,
    NEWTON_OPTIONS,
    missing_options,
    unavailable_options,
)
from steelviz.sim.engines.newton.adapter import NewtonSteel
from steelviz.sim.engines.newton.some_worlds import cut_worlds
from steelviz.sim.engines.newton.vetting import vetted
from steelviz.sim.engines.stepper import SteelKind


def engine_kind(device: wp.Device) -> SteelKind:
    return SteelKind(
        name="newton",
        options=NEWTON_OPTIONS,
        unavailable=unavailable_options(device),
        lacks={f"steel.{each.name}": why for each, why in IGNORED_ATTRIBUTES.items()},
        fixed={"shape_material_friction_mode": "Newton's solver reads it only when it is built"},
        observables=NewtonSteel.SUPPORTED_OBSERVABLES,
        new_solver=NewtonSteel,
        configure=lambda solver, changes: solver.configure(**changes),
        cut_worlds=cut_worlds,
        notes=NewtonSteel.notes,
        missing_options=missing_options(device),
        tells_captured_buffers_apart=True,
        set_in_place=NewtonSteel.set_in_place,
        input_state=NewtonSteel.input_state,
        check_arrays=vetted,
    )
