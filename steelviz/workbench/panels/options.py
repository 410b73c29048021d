"""How an option is offered: its help, whether it can change, and its slider."""

import math
from dataclasses import replace

from steelviz.protocol.state import VariantState, show_value
from steelviz.sim.model.override_targets import edit_option_in
from steelviz.sim.settings.options import RUN_OPTIONS
from steelviz.sources.robots.groups import ACTUATORS, IMPORT, POSITIONS
from steelviz.workbench.observable import Observable
from steelviz.workbench.text.search import option_matches
from steelviz_solver import OPTIONS, Effect, Option

MODEL_EDITS = "Model edits"  # their group
SLIDER_TICKS = 200
_WIDEST_LINEAR_RATIO = 100.0  # a positive range that is wider gets a logarithmic slider


class OptionFilter(Observable):
    """Which options the panel shows."""

    def __init__(self) -> None:
        self.query = ""
        self.only_changed = False
        self.with_help = False

    @property
    def searching(self) -> bool:
        """A search looks into folded groups too."""
        return bool(self.query.strip()) or self.only_changed

    def admits(self, option: Option, stands_out: bool) -> bool:
        """An option `stands_out` if it has been edited, or is set by the scene."""
        return option_matches(self.query, option) and (stands_out or not self.only_changed)


def is_fixed(option: Option) -> bool:
    """Whether there is nothing to choose: it has no effect, or only one value."""
    return option.effect is Effect.IGNORED or len(option.choices) == 1


def explain(option: Option) -> list[str]:
    """The sentences of an option's help."""
    if option.effect is Effect.IGNORED:
        return ["No effect here.", option.help]
    sentences = [option.help]
    if option.type in (int, float):
        values = option.describe_values()
        sentences.append(f"{values[0].upper()}{values[1:]}.")
    if option.none_means:
        sentences.append(f"None means {option.none_means}.")
    if option.effect is Effect.RESTART:
        sentences.append("A change starts the run over.")
    return [*sentences, f"Default: {show_value(option.default)}."]


def explain_unavailable(option: Option, reason: str) -> list[str]:
    return [f"Not available here: {reason}.", option.help]


def shown_options(variant: VariantState) -> dict[str, Option]:
    """Edits of the model and joints' positions are made elsewhere, and listed only while set."""
    settings, edits = variant.frame.settings, variant.edits
    idle = {option.name for option in RUN_OPTIONS} & variant.unavailable.keys()
    return {
        name: variant.options.get(name)
        or replace(edit_option_in(variant.frame.geometry, name), group=MODEL_EDITS)
        for name in {**variant.options, **settings, **edits}
        if name not in idle
        if (name in variant.options and variant.options[name].group != POSITIONS)
        or settings.get(name) is not None
        or name in edits
    }


def starts_folded(option: Option) -> bool:
    """Whether its group is one that few look for: a robot's has sliders of its own."""
    return option.group in (IMPORT, ACTUATORS, OPTIONS["solve_mode"].group)


def has_slider(option: Option) -> bool:
    """Only a scene's ranges are chosen for playing with; the solver's are limits of validity."""
    bounded = math.isfinite(option.high - option.low) and option.high > option.low
    return option.group == "Scene" and option.type in (int, float) and bounded


def slider_value(option: Option, tick: int) -> int | float:
    share, low, high = tick / SLIDER_TICKS, option.low, option.high
    value: float = low * (high / low) ** share if _is_wide(option) else low + share * (high - low)
    if option.type is int:
        return round(value)
    return float(min(max(float(f"{value:.3g}"), low), high))


def slider_tick(option: Option, value: float) -> int:
    low, high = option.low, option.high
    if _is_wide(option):
        return round(SLIDER_TICKS * math.log(value / low) / math.log(high / low))
    return round(SLIDER_TICKS * (value - low) / (high - low))


def _is_wide(option: Option) -> bool:
    return option.low > 0.0 and option.high / option.low > _WIDEST_LINEAR_RATIO
