"""The window's panels, in the order of the Panels menu and of the rail."""

from enum import Enum, auto
from typing import NamedTuple


class Home(Enum):
    """Where a panel opens in a layout that does not place it."""

    LISTS = auto()  # left of the viewport
    EDITORS = auto()  # right of it
    TOOLS = auto()  # with Rows


class PanelInfo(NamedTuple):
    home: Home
    icon: str
    keys: str = ""


# Stored layouts know a panel by its name, so change its window title to rename it.
PANELS = {
    "Scenes": PanelInfo(Home.LISTS, "view-grid-outline", "Alt+1"),
    "Model": PanelInfo(Home.LISTS, "file-tree-outline", "Alt+2"),
    "Lesson": PanelInfo(Home.LISTS, "text-box-outline", "Alt+3"),
    "Signals": PanelInfo(Home.LISTS, "sine-wave", "Alt+7"),
    "Options": PanelInfo(Home.EDITORS, "tune-variant", "Alt+4"),
    "Sandbox": PanelInfo(Home.EDITORS, "shape-outline", "Alt+5"),
    "Selection": PanelInfo(Home.EDITORS, "cursor-default-click-outline", "Alt+6"),
    "Controller": PanelInfo(Home.EDITORS, "gamepad-variant-outline", "Alt+8"),
    "Rows": PanelInfo(Home.TOOLS, "table", "Ctrl+1"),
    "Convergence": PanelInfo(Home.TOOLS, "gradient-horizontal", "Ctrl+2"),
    "Row": PanelInfo(Home.TOOLS, "function-variant", "Ctrl+3"),
    "Plots": PanelInfo(Home.TOOLS, "chart-line", "Ctrl+4"),
    "Findings": PanelInfo(Home.TOOLS, "stethoscope", "Ctrl+5"),
    "Sweep": PanelInfo(Home.TOOLS, "chart-scatter-plot", "Ctrl+6"),
    "Breakpoints": PanelInfo(Home.TOOLS, "pause-octagon-outline", "Ctrl+7"),
    "Capacity": PanelInfo(Home.TOOLS, "gauge", "Ctrl+8"),
    "Worlds": PanelInfo(Home.TOOLS, "earth", "Ctrl+9"),
    "Profiler": PanelInfo(Home.TOOLS, "timer-outline", "Ctrl+0"),
    "Tune": PanelInfo(Home.TOOLS, "chart-bell-curve-cumulative"),
    "Compare": PanelInfo(Home.TOOLS, "compare-horizontal"),
}
