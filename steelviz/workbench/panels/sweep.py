"""A sweep of one variant: what to vary, the trials, and using one of them."""

import math

from steelviz.analysis.trials import Sweep, Trial
from steelviz.protocol.commands.analysis import ReadErrorNames, SweepRun
from steelviz.protocol.state import VariantState, show_value
from steelviz.workbench.panels.background_task import BackgroundTask
from steelviz.workbench.panels.options import is_fixed
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Option, Value


class SweepTask(BackgroundTask[Sweep]):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.errors: tuple[str, ...] = ()  # the names of all that can count as the error

    def read_errors(self) -> None:
        def take(errors: tuple[str, ...]) -> None:
            self.errors = errors

        self.bench.send(ReadErrorNames(self.bench.key)).then(take)

    def start(self, text: str, error: str) -> None:
        """With no `text`, it asks whether to buy more iterations or smaller steps."""
        self._begin(SweepRun(self.bench.key, text, error))

    def apply(self, trial: Trial) -> None:
        if (index := self.index) is not None:
            self.bench.set_focus(index)
            self.bench.editor.use_trial(index, trial.settings)

    def try_as_ghost(self, trial: Trial) -> None:
        if (index := self.index) is not None:
            self.bench.set_focus(index)
            self._fork_as_trial(index, trial.settings)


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
        values = [*(option.choices or (False, True))]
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
