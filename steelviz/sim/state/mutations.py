"""The changes that can be made to a run between two solves, as plain data for history."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.settings.options import Settings


class Write(NamedTuple):
    """Sets part of an array of the state or the control."""

    array: str
    where: NDArray[np.int32]  # indices into the flattened array
    values: NDArray[Any]


class Rounding(Write):
    """A write that only repeats the rounding of `eval_ik` or `eval_fk`.

    Only a run in exactly the recorded state repeats it.
    """

    __slots__ = ()


class ModelEdit(NamedTuple):
    """Sets part of an array of the model."""

    array: str
    where: NDArray[np.int32]
    values: NDArray[Any]


class Notify(NamedTuple):
    """Tells the solver of an edit."""

    flags: int  # newton.ModelFlags
    worlds: NDArray[np.bool_] | None = None  # those concerned, if not all; the last is world -1


class ResetWorlds(NamedTuple):
    """Clears what is remembered of some worlds. With all chosen, the solver is given no mask."""

    worlds: NDArray[np.bool_]  # the last entry is for world -1


def masked_resets(worlds: NDArray[np.bool_]) -> list[ResetWorlds]:
    """Return resets that give the solver a mask, even when all worlds are chosen.

    Without a mask, Newton also restarts its count of steps.
    """
    if not worlds.all():
        return [ResetWorlds(worlds)]
    is_global = np.arange(len(worlds)) == len(worlds) - 1
    return [ResetWorlds(~is_global), ResetWorlds(is_global)]


class Configure(NamedTuple):
    """Changes settings, with the edits and notifications that those stand for."""

    settings: Settings  # all of them
    flags: int  # that the solver was given


Mutation = Write | ModelEdit | Notify | ResetWorlds | Configure
