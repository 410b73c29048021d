"""The place in the manual that Help opens for each panel, as a path from the project's root."""

FRONT_PAGE = "README.md"  # the contents follow the order of its links
WINDOW_PAGE = "docs/reference/window.md"  # with no panel in use
JOB_PAGE = "docs/guides/worst-world.md"  # while a recorded job is shown

PANEL_PAGES = {
    "Scenes": "docs/reference/scenes.md#the-gallery",
    "Model": "docs/guides/robot.md#move-it",
    "Lesson": "docs/guides/tour.md",
    "Import report": "docs/guides/robot.md#read-the-import-report",  # a robot's Lesson
    "Signals": "docs/reference/signals.md#in-the-window",
    "Options": "docs/reference/window.md#changing-settings",
    "Sandbox": "docs/guides/sandbox.md",
    "Selection": "docs/reference/inspector.md",
    "Controller": "docs/guides/policy.md#steer-it",
    "Rows": "docs/reference/window.md#looking-inside-one-step",
    "Convergence": "docs/reference/window.md#looking-inside-one-step",
    "Row": "docs/reference/window.md#looking-inside-one-step",
    "Plots": "docs/reference/signals.md#in-the-window",
    "Findings": "docs/guides/debugging.md#run-a-check",
    "Sweep": "docs/guides/debugging.md#try-many-settings",
    "Breakpoints": "docs/guides/debugging.md#stop-when-it-happens",
    "Capacity": "docs/reference/window.md#overflows-and-nan",
    "Worlds": "docs/reference/worlds.md",
    "Profiler": "docs/reference/window.md#the-profiler",
    "Tune": "docs/guides/tuning.md",
    "Compare": "docs/guides/compare.md",
}
