"""The place in the manual that Help opens for each panel, as a path from the project's root."""

FRONT_PAGE = "README.md"  # the contents follow the order of its links
WINDOW_PAGE = "docs/window.md"  # with no panel in use
JOB_PAGE = "docs/training.md"  # while a recorded job is shown

PANEL_PAGES = {
    "Scenes": "docs/scenes.md#the-gallery",
    "Model": "docs/robot-panels.md#the-model-panel",
    "Lesson": "docs/tour.md",
    "Import report": "docs/robot-panels.md#the-import-report",  # a robot's Lesson
    "Signals": "docs/signals.md#in-the-window",
    "Options": "docs/window.md#changing-settings",
    "Sandbox": "docs/sandbox.md",
    "Selection": "docs/inspector.md",
    "Controller": "docs/controllers.md#in-the-window",
    "Rows": "docs/window.md#looking-inside-one-step",
    "Convergence": "docs/window.md#looking-inside-one-step",
    "Row": "docs/window.md#looking-inside-one-step",
    "Plots": "docs/signals.md#in-the-window",
    "Findings": "docs/debugging.md#finding-what-is-wrong",
    "Sweep": "docs/debugging.md#trying-many-settings",
    "Breakpoints": "docs/debugging.md#stopping-on-a-condition",
    "Capacity": "docs/debugging.md#repairing-an-overflow",
    "Worlds": "docs/worlds.md",
    "Profiler": "docs/window.md#the-profiler",
    "Tune": "docs/tuning.md#in-the-window",
    "Compare": "docs/compare.md#in-the-window",
}
