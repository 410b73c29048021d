"""A sweep of one variant: what to vary, the trials, and using one of them."""

import math
import re
from functools import partial

from steelviz.analysis.sweep import Sweep, Trial, iterations_or_steps, parse_vary, sweep
from steelviz.session.playback import Player
from steelviz.session.state import VariantState, show_value
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.workbench.panels.background_task import BackgroundTask
from steelviz.workbench.panels.options import is_fixed
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Option, Value

# One NAME=V1,V2... Names and values may hold spaces, so only a value's end ends it.
_AXIS = re.compile(r"[\s;]*([^=]+=\s*(?:[^,=]*,\s*)*[^\s,;]*)[\s;]*")


class SweepTask(BackgroundTask):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.result: Sweep | None = None

    def start(self, text: str, error: str) -> None:
        """With no `text`, it asks whether to buy more iterations or smaller steps."""
        if self.bench.variant:
            self.bench.send(Player.pause)  # so that the costs are those of the trials alone
            self._begin(self.bench.focus, "Sweeping", partial(self._sweep, text, error))

    def apply(self, trial: Trial) -> None:
        if (index := self.index) is not None:
            self.bench.set_focus(index)
            self.bench.editor.use_trial(index, trial.settings)

    def try_as_ghost(self, trial: Trial) -> None:
        if (index := self.index) is not None:
            self.bench.set_focus(index)
            self._fork_as_trial(index, trial.settings)

    def _sweep(self, text: str, error: str, run: Run, progress: Progress) -> None:
        vary = parse_grid(run, text) or iterations_or_steps(run)
        seconds = run.time + run.seconds
        result = sweep(run, vary, seconds=seconds, error=error, progress=progress)
        progress("Sweeping", 1, 1)  # a sweep that was cancelled shows nothing more
        self.result = result

    def _copy(self, run: Run) -> Run:
        return run.fork(run.timeline.last)

    def _clear(self) -> None:
        self.result = None


def parse_grid(run: Run, text: str) -> dict[str, tuple[Value, ...]]:
    """Read any number of NAME=V1,V2..., with spaces or semicolons between them."""
    grid: dict[str, tuple[Value, ...]] = {}
    text = text.strip()
    while text:
        axis = _AXIS.match(text)
        name, values = parse_vary(run, axis[1] if axis else text)
        if name in grid:
            raise InputError(f"{name} is varied twice")
        grid[name], text = values, text[axis.end() :] if axis else ""
    return grid


def variable(variant: VariantState) -> list[str]:
    """The options that it makes sense to offer."""
    return [
        name
        for name, option in variant.options.items()
        if not is_fixed(option) and name not in variant.unavailable
    ]


def suggest_axis(option: Option, value: Value) -> str:
    """Values to begin with: all that there are, or some around the present one."""
    values: list[Value]
    if option.choices or option.type is bool:
        values = [v for v in option.choices or (False, True) if v not in option.unsupported]
    else:
        if isinstance(value, int | float) and value and math.isfinite(value):
            near = [value * factor for factor in (0.5, 1, 2, 4)]
        else:
            near = [0, 1, 4] if option.type is int else [0.0, 0.01, 0.1, 1.0]
        values = [option.type(min(max(number, option.low), option.high)) for number in near]
    return f"{option.name}={','.join(dict.fromkeys(map(show_value, values)))}"


def remark(result: Sweep, trial: Trial) -> str:
    if trial.refused:
        return f"refused: {trial.refused}"
    if trial.clean:
        return "none (cheapest)" if trial is result.cheapest_clean else "none"
    return ", ".join(trial.warnings) or "stopped"
