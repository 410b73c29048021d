"""The place in the manual that Help opens for each panel, as a path from the project's root."""

FRONT_PAGE = "README.md"  # the contents follow the order of its links
WINDOW_PAGE = "docs/reference/window.md"  # with no panel in use
JOB_PAGE = "docs/reference/training.md"  # while a recorded job is shown

PANEL_PAGES = {
    "Scenes": "docs/reference/scenes.md#the-gallery",
    "Model": "docs/guides/robot.md#the-model-panel",
    "Lesson": "docs/guides/tour.md",
    "Import report": "docs/guides/robot.md#the-import-report",  # a robot's Lesson
    "Signals": "docs/reference/signals.md#in-the-window",
    "Options": "docs/reference/window.md#changing-settings",
    "Sandbox": "docs/guides/sandbox.md",
    "Selection": "docs/reference/inspector.md",
    "Controller": "docs/reference/controllers.md#in-the-window",
    "Rows": "docs/reference/window.md#looking-inside-one-step",
    "Convergence": "docs/reference/window.md#looking-inside-one-step",
    "Row": "docs/reference/window.md#looking-inside-one-step",
    "Plots": "docs/reference/signals.md#in-the-window",
    "Findings": "docs/guides/debugging.md#finding-what-is-wrong",
    "Sweep": "docs/guides/debugging.md#trying-many-settings",
    "Breakpoints": "docs/guides/debugging.md#stopping-on-a-condition",
    "Capacity": "docs/guides/debugging.md#repairing-an-overflow",
    "Worlds": "docs/reference/worlds.md",
    "Profiler": "docs/reference/window.md#the-profiler",
    "Tune": "docs/reference/tuning.md#in-the-window",
    "Compare": "docs/reference/compare.md#in-the-window",
}
