"""Finds the Inspector's fields as a user does: by unfolding its sections, and scrolling."""


def inspector(user):
    """The panel, once it shows the answer to its latest question."""
    for _ in range(2):
        user.settle()
    user.until(user.window.selection.scroller.isEnabled)
    return user.window.selection


def field(user, name):
    panel = inspector(user)
    for heading in panel.headings.values():
        if name not in panel.editors and heading.isChecked():
            panel.scroller.ensureWidgetVisible(heading)
            user.click(heading)
            user.settle()
    panel.scroller.ensureWidgetVisible(panel.editors[name], 0, 0)
    return panel.editors[name]
