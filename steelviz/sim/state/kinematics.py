"""Newton's `eval_fk` and `eval_ik`, with kernels that compile in a tenth of the time.

Newton keeps their kernels in one module with eight others, and with backward passes. Here each is
a module of its own, with none. Newton's module is left as it is, for a script that uses it.
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType

import newton
import warp as wp


def eval_fk(model: newton.Model, state: newton.State) -> None:
    """Set the poses and velocities of a state's bodies from its joints."""
    evaluate = _with_own_kernel(newton.eval_fk, "eval_articulation_fk")
    evaluate(model, state.joint_q, state.joint_qd, state)


def eval_ik(model: newton.Model, state: newton.State, q: wp.array, qd: wp.array) -> None:
    """Write the joints' coordinates and speeds that a state's bodies have to `q` and `qd`."""
    _with_own_kernel(newton.eval_ik, "eval_articulation_ik")(model, state, q, qd)


@cache
def _with_own_kernel(function: FunctionType, name: str) -> Callable[..., None]:
    """Return a copy of a function that launches a forward-only copy of the named kernel."""
    module = f"{__name__}.{name}"
    kernel = wp.kernel(function.__globals__[name].func, module=module, enable_backward=False)
    names = function.__globals__ | {name: kernel}
    copy = FunctionType(function.__code__, names, argdefs=function.__defaults__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
