"""The settings that a changed model needs: room for its contacts, and what a robot asks for."""

import math
from collections.abc import Mapping

import newton
import numpy as np

from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.model.subset import PartArrays
from steelviz.sim.settings.options import Settings
from steelviz.sim.stepping.simulation import Simulation
from steelviz_solver import Option, Value

OF_JOINTS = ("enable_joint_limits", "enable_bilateral_preelimination")  # the second is for loops

_CONTACTS = "rigid_contact_max"  # of all worlds together; the rows are for each
_MANY = 16  # copies; from here on, spare room in each costs real memory
_AMPLE = 512  # contacts or rows in a world


def capacities(
    old: Simulation, options: Mapping[str, Option], part_arrays: PartArrays, copies: int
) -> dict[str, Value]:
    """Return the capacities for so many copies of a model, given those of `old`.

    A capacity that is None sizes itself, and is left alone.
    """
    solid = np.count_nonzero(
        part_arrays.arrays["shape_flags"] & int(newton.ShapeFlags.COLLIDE_SHAPES)
    )
    contacts = 32 + (16 if copies <= _MANY else 4) * int(solid)
    needs = {
        _CONTACTS: contacts,
        "free_body_constraint_max": 3 * contacts,
        "articulation_constraint_max": 3 * contacts + 6 * len(part_arrays.arrays["joint_qd"]),
    }
    before, geometry = copies_of(old.geometry), old.geometry
    grows = solid * geometry.world_count > geometry.shapes.collides.sum() or copies < before
    peaks = {usage.option: int(usage.peak.max()) for usage in old.engine.report().usage}
    sizes: dict[str, Value] = {}
    for name, need in needs.items():
        if isinstance(size := old.settings.get(name), int):
            sharers, peak = (before if name == _CONTACTS else 1), peaks.get(name, 0)
            each = math.ceil(size / sharers)
            if grows:
                each = max(each, need)
            if copies > max(before, _MANY) and each > _AMPLE:
                each = min(each, max(need, 2 * peak // sharers))
            total = each * copies if name == _CONTACTS else each
            sizes[name] = int(min(total, options[name].high))
    return sizes


def suiting(settings: Settings, robot: Settings) -> dict[str, Value]:
    """Return the settings that an added robot needs, such as a finer step or more sweeps."""
    wanted: dict[str, Value] = {
        name: True for name, on in robot.items() if name.startswith("enable_") and on is True
    }
    if robot.get("drive_mode") == "rows":
        wanted["drive_mode"] = "rows"
    for name, finer in (("dt", min), ("iterations", max)):
        ours, theirs = settings[name], robot.get(name)
        if isinstance(ours, int | float) and isinstance(theirs, int | float):
            wanted[name] = finer(ours, theirs)
    return wanted
