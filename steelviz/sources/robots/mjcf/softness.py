"""Carries over solref and solimp where they matter. Everything else stays rigid.

They matter where the file asks for more softness than MuJoCo's default, and where a constraint
starts far off. One of the second kind is soft only until it has closed.
"""

import math
from functools import cache
from typing import Any

import newton
import numpy as np
from mujoco import mjtCone, mjtEnableBit, mjtEq, mjtObj, mjtSolMix

from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.mjcf.compiled import Compiled, is_on, name_of
from steelviz.sources.robots.mjcf.pairs import is_overridden
from steelviz.sources.robots.mjcf.starts import Part, calm_error, rough_starts
from steelviz.sources.robots.mjcf.tree import Places
from steelviz.sources.robots.report import Kind
from steelviz_solver.softness import Softness, SoftnessVector

_LEAST_INVERSE_MASS = 1e-12  # zero would ask for the row's own


def add_softness(model: Compiled, imported: Imported, places: Places) -> None:
    rough = rough_starts(model)
    _soften_contacts(model, imported.builder, places, rough)
    _soften_limits(model, imported.builder, places, rough)
    _soften_equalities(model, imported.builder, places, rough)
    _soften_tendons(model, imported.builder, rough)
    imported.notes.add(
        Kind.CHANGED,
        "Contacts, limits and equalities are rigid, unless their solref and solimp are softer than "
        "the default. Steel's own integrator steps them, and MuJoCo's solver options do not apply.",
    )
    imported.notes.add_if_any(
        Kind.CHANGED,
        "What starts overlapping, open or past a limit closes as softly as in MuJoCo, and not "
        "with a jolt.",
        (name_of(model, kind, index) for kind, index in rough),
    )


@cache
def _is_softer(numbers: tuple[float, ...]) -> bool:
    return Softness(*numbers).is_softer_than_default()


def _matters(softness: Softness) -> bool:
    return softness.rigid_within < math.inf or _is_softer(softness[:7])


def _softness(solref: Any, solimp: Any, rigid_within: float, **more: float) -> Softness:
    """MuJoCo takes the default for a solref that mixes its two formats."""
    numbers = solref.tolist() if (solref[0] > 0.0) == (solref[1] > 0.0) else Softness()[:2]
    return Softness(*numbers, *solimp.tolist())._replace(rigid_within=rigid_within, **more)


def _inverse_mass(model: Compiled, weights: Any) -> float:
    is_exact = model.opt.enableflags & int(mjtEnableBit.mjENBL_DIAGEXACT)
    return 0.0 if is_exact else max(float(np.sum(weights)), _LEAST_INVERSE_MASS)


def _set(builder: newton.ModelBuilder, name: str, index: int, value: Any) -> None:
    attribute = builder.custom_attributes[f"steel:{name}"]
    attribute.values = attribute.values or {}  # a list for a table, which has the entry by now
    attribute.values[index] = SoftnessVector(*value) if isinstance(value, Softness) else value


def _soften_contacts(
    model: Compiled, builder: newton.ModelBuilder, places: Places, rough: dict[Part, float]
) -> None:
    options = model.opt
    common = {
        "pyramid": float(options.cone == mjtCone.mjCONE_PYRAMIDAL) / options.impratio,
        "in_series": float(options.solmix == mjtSolMix.mjSOLMIX_SERIES),
    }

    def of(kind: str, index: int, **more: float) -> Softness:
        own = getattr(model, f"{kind}_solref")[index], getattr(model, f"{kind}_solimp")[index]
        solref, solimp = (options.o_solref, options.o_solimp) if is_overridden(model) else own
        return _softness(solref, solimp, rough.get((kind, index), math.inf), **common, **more)

    weights = model.body_invweight0[model.geom_bodyid, 0]
    shapes = {
        shape: of("geom", geom, inverse_mass=_inverse_mass(model, weights[geom]))
        for geom, shape in places.shape.items()
    }
    pairs = {entry: of("pair", pair) for pair, entry in places.pair.items()}
    # A soft shape mixes with whatever it meets, so the stiff ones need their numbers too.
    if any(map(_matters, (*shapes.values(), *pairs.values()))):
        for shape, softness in shapes.items():
            _set(builder, "contact_softness", shape, softness)
        for entry, softness in pairs.items():
            _set(builder, "pair_softness", entry, softness)


def _soften_limits(
    model: Compiled, builder: newton.ModelBuilder, places: Places, rough: dict[Part, float]
) -> None:
    for joint in np.flatnonzero(model.jnt_limited * is_on(model, "limit", "constraint")).tolist():
        dof = builder.joint_qd_start[places.joint[joint]]
        softness = _softness(
            model.jnt_solref[joint],
            model.jnt_solimp[joint],
            rough.get(("joint", joint), math.inf),
            inverse_mass=_inverse_mass(model, model.dof_invweight0[model.jnt_dofadr[joint]]),
        )
        if _matters(softness):
            _set(builder, "limit_softness", dof, softness)
        if margin := float(model.jnt_margin[joint]):
            _set(builder, "limit_margin", dof, margin)


def _soften_equalities(
    model: Compiled, builder: newton.ModelBuilder, places: Places, rough: dict[Part, float]
) -> None:
    for equality, joint in places.equality.items():
        ends = np.array([model.eq_obj1id[equality], model.eq_obj2id[equality]])
        within = rough.get(("equality", equality), math.inf)
        if model.eq_type[equality] == mjtEq.mjEQ_JOINT:
            weights = model.dof_invweight0[model.jnt_dofadr[ends[ends >= 0]]]
            more = {"inverse_mass": _inverse_mass(model, weights)}
        else:
            is_on_sites = model.eq_objtype[equality] == mjtObj.mjOBJ_SITE
            bodies = model.site_bodyid[ends] if is_on_sites else ends
            more = {
                "inverse_mass": _inverse_mass(model, model.body_invweight0[bodies, 0]),
                "inverse_inertia": _inverse_mass(model, model.body_invweight0[bodies, 1]),
                "torque_scale": float(model.eq_data[equality, 10]),
            }
            if (model.body_mocapid[model.body_rootid[bodies]] >= 0).any():  # it jumps when set
                within = calm_error(model.opt.timestep)
        softness = _softness(model.eq_solref[equality], model.eq_solimp[equality], within, **more)
        if _matters(softness):
            _set(builder, "equality_softness", joint, softness)


def _soften_tendons(
    model: Compiled, builder: newton.ModelBuilder, rough: dict[Part, float]
) -> None:
    for tendon in np.flatnonzero(model.tendon_limited).tolist():
        softness = _softness(
            model.tendon_solref_lim[tendon],
            model.tendon_solimp_lim[tendon],
            rough.get(("tendon", tendon), math.inf),
            inverse_mass=_inverse_mass(model, model.tendon_invweight0[tendon]),
        )
        if _matters(softness):
            _set(builder, "tendon_limit_softness", tendon, softness)
    couplings = np.flatnonzero(model.eq_type == int(mjtEq.mjEQ_TENDON)).tolist()
    for coupling, equality in enumerate(couplings):
        ends = np.array([model.eq_obj1id[equality], model.eq_obj2id[equality]])
        softness = _softness(
            model.eq_solref[equality],
            model.eq_solimp[equality],
            rough.get(("equality", equality), math.inf),
            inverse_mass=_inverse_mass(model, model.tendon_invweight0[ends[ends >= 0]]),
        )
        if _matters(softness):
            _set(builder, "coupling_softness", coupling, softness)
