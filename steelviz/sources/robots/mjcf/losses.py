"""Reports the features of a compiled MuJoCo model that Steel does not have."""

import numpy as np
from mujoco import mjtTrn

from steelviz.sources.robots.mjcf.compiled import Compiled, names_of
from steelviz.sources.robots.mjcf.pairs import restitution
from steelviz.sources.robots.mjcf.tree import BALL, FREE
from steelviz.sources.robots.report import Kind, Notes


def note_losses(model: Compiled, notes: Notes) -> None:
    first = model.jnt_dofadr
    is_ball, is_free = model.jnt_type == BALL, model.jnt_type == FREE
    resists = (model.dof_damping + model.dof_armature + model.dof_frictionloss)[first]
    on_tendon = model.actuator_trntype == int(mjtTrn.mjTRN_TENDON)
    curved = np.column_stack([model.jnt_stiffnesspoly, model.dof_dampingpoly[first]])
    of_actuators = (
        model.actuator_delay,
        model.actuator_dampingpoly * ~on_tendon[:, None],
    )
    for text, kind, chosen in (
        ("The limits of ball joints.", "joint", is_ball * model.jnt_limited),
        ("Springs in ball and free joints.", "joint", (is_ball | is_free) * model.jnt_stiffness),
        ("Dry friction in ball joints.", "joint", is_ball * model.dof_frictionloss[first]),
        ("The damping, armature and friction of free joints.", "joint", is_free * resists),
        ("The higher terms of springs and dampers.", "joint", curved),
        ("The yielding of springs.", "joint", model.jnt_springyield),
        ("Counting gravity compensation as actuator force.", "joint", model.jnt_actgravcomp),
        (
            "The delay and nonlinear damping of actuators.",
            "actuator",
            np.column_stack(of_actuators),
        ),
        ("Flexes.", "flex", np.ones(model.nflex)),
        ("Skins.", "skin", np.ones(model.nskin)),
        ("Plugins.", "plugin", np.ones(model.nplugin)),
    ):
        notes.add_if_any(Kind.LOST, text, names_of(model, kind, chosen))

    options = model.opt
    for text, applies in (
        ("The drag of a fluid: density, viscosity and wind.", options.density or options.viscosity),
        (
            "Lights, cameras and the marks of sites.",
            model.nlight + model.ncam + model.nsite,
        ),
    ):
        if applies:
            notes.add(Kind.LOST, text)
    notes.add(
        Kind.CHANGED,
        "Contacts, limits and equalities are rigid, unless their solref and solimp are softer than "
        "the default. Steel's own integrator steps them, and MuJoCo's solver options do not apply.",
    )
    notes.add_if_any(
        Kind.GUESSED,
        "An underdamped solref became a coefficient of restitution. Bodies that already touch "
        "take a hit as one, and do not pass it along.",
        names_of(model, "geom", [restitution(solref) for solref in model.geom_solref]),
    )
