"""Refuses an imported model that cannot be simulated, and names the part at fault."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from steelviz.sim.data import limits
from steelviz.sim.settings.options import RUN_OPTIONS
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.text import check_count, fault

_LARGEST = float(np.finfo(np.float32).max)
_STEP = next(option for option in RUN_OPTIONS if option.name == "dt")
_ARRAYS = {
    "shape": {"scale": "size", "transform": "pose"},
    "body": {"q": "pose", "mass": "mass", "com": "centre of mass", "inertia": "inertia"},
    "joint": {"X_p": "frame", "X_c": "frame"},
}


def check_model(path: Path, imported: Imported) -> None:
    builder = imported.builder
    if not builder.body_count:
        raise fault(path, "it has no rigid body, so there is nothing to simulate")
    check_count(path, "bodies", builder.body_count - len(imported.helpers), limits.ROBOT_BODIES)
    try:
        _STEP.check(imported.dt)
    except ValueError as error:
        raise fault(path, f"its time step cannot be used: {error}") from None
    if not _fits(builder.gravity):
        raise fault(path, "its gravity is not a finite number")
    for kind, arrays in _ARRAYS.items():
        labels = getattr(builder, f"{kind}_label")
        for array, what in arrays.items():
            for label, value in zip(labels, getattr(builder, f"{kind}_{array}"), strict=True):
                if not _fits(value):
                    cause = f"the {what} of the {kind} {label!r} is not a number, or is too large"
                    raise fault(path, cause)


def _fits(value: ArrayLike) -> bool:
    """Whether it is finite in the solver's precision."""
    return bool((np.abs(np.asarray(value, dtype=np.float64)) <= _LARGEST).all())
