"""Compiles the solver ahead of its first step, so that the wait can be shown."""

from collections.abc import Callable

import warp as wp

from steelviz.sim.engines.device import device_for
from steelviz.sim.recording import step_log
from steelviz.sim.state import contact_table
from steelviz_solver.step import kernel_modules


def prepare(progress: Callable[[str, int, int], None], device: str | None = None) -> None:
    """Load the solver's kernels, and call `progress(what, done, total)` before each module.

    Warp keeps what it compiles, so this is slow only once for each machine and version.
    """
    target = device_for(device)
    modules = (*kernel_modules(target), contact_table.__name__, step_log.__name__)
    for done, module in enumerate(modules):
        progress(module.removeprefix("steelviz_solver."), done, len(modules))
        wp.load_module(module, device=target)
    progress("ready", len(modules), len(modules))
