"""Reports the features of a compiled MuJoCo model that Steel does not have."""

import numpy as np

from steelviz.sources.robots.mjcf.compiled import Compiled, names_of
from steelviz.sources.robots.mjcf.pairs import restitution
from steelviz.sources.robots.report import Kind, Notes


def note_losses(model: Compiled, notes: Notes) -> None:
    for text, kind, chosen in (
        ("The yielding of springs.", "joint", model.jnt_springyield),
        ("Counting gravity compensation as actuator force.", "joint", model.jnt_actgravcomp),
        ("Flexes.", "flex", np.ones(model.nflex)),
        ("Skins.", "skin", np.ones(model.nskin)),
        ("Plugins.", "plugin", np.ones(model.nplugin)),
    ):
        notes.add_if_any(Kind.LOST, text, names_of(model, kind, chosen))

    for text, applies in (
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
