"""Finds the module of each kind of row that `kinds.RowKind` lists, in the order of the sweep.

Such a module has two functions:

    most_rows(contents, options) -> Room         on the host: the room that its rows may need
    add_rows(plan, inputs, carry, work, world)   in a kernel: list one world's rows

That of tendons has a kernel of its own in place of `add_rows`, and so have those in `forces`.
"""

from functools import reduce
from importlib import import_module
from types import ModuleType
from typing import Any

from steelviz_solver.compiling import inlined
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import Work
from steelviz_solver.kinds import OF_CONTACTS, OF_FORCES, OF_TENDONS, SPEED_LIMITS, RowKind


def _modules(kinds: set[RowKind]) -> list[ModuleType]:
    in_order = sorted(kinds, key=lambda kind: (kind.info.order, kind.label))
    names = dict.fromkeys(kind.info.module for kind in in_order)
    return [import_module(f"steelviz_solver.rows.{name}") for name in names]


def _one_after_another(first: Any, second: Any) -> Any:
    @inlined
    def add_both(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
        first(plan, inputs, carry, work, world)
        second(plan, inputs, carry, work, world)

    return add_both


JOINT_MODULES = _modules(set(RowKind) - OF_CONTACTS - OF_TENDONS - OF_FORCES - SPEED_LIMITS)
SPEED_LIMIT_MODULES = _modules(set(SPEED_LIMITS))

add_joint_rows = reduce(_one_after_another, [module.add_rows for module in JOINT_MODULES])
add_speed_limits = reduce(_one_after_another, [module.add_rows for module in SPEED_LIMIT_MODULES])
