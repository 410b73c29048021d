"""Which plots the user has set up for a source, in the form that the preferences keep."""

from dataclasses import dataclass
from enum import StrEnum

MOST_PLOTS = 24
MOST_SIGNALS = 16  # in one plot


class PlotMode(StrEnum):
    TIME = "time"
    AGAINST = "against"  # the other signals against the first
    SPECTRUM = "spectrum"


@dataclass(frozen=True)
class Plot:
    signals: tuple[str, ...]  # their names, or the titles of built-in charts
    mode: PlotMode = PlotMode.TIME


Layout = tuple[Plot, ...]


def read_layouts(stored: object) -> dict[str, Layout]:
    """Read the layouts by source from JSON. A plot that is damaged is left out."""
    return {
        source: tuple(filter(None, map(_read_plot, plots[:MOST_PLOTS])))
        for source, plots in (stored.items() if isinstance(stored, dict) else ())
        if isinstance(plots, list)
    }


def _read_plot(stored: object) -> Plot | None:
    if not (isinstance(stored, dict) and isinstance(listed := stored.get("signals"), list)):
        return None
    names = tuple(dict.fromkeys(name for name in listed if isinstance(name, str)))
    mode = next((mode for mode in PlotMode if mode == stored.get("mode")), PlotMode.TIME)
    return Plot(names[:MOST_SIGNALS], mode) if names else None
