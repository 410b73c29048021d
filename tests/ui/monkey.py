"""Works the window at random. It finds what to work by walking the widgets and the menus."""

import random
from contextlib import contextmanager

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QDockWidget,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMenu,
    QMessageBox,
    QScrollArea,
    QTabBar,
    QWidget,
)
from shiboken6 import isValid

from ui.user import CTRL, LEFT, PLAIN, RIGHT

TEXTS = (
    *("", "0", "1", "2", "3", "7", "-1", "0.5", "0.01", "1e-9", "1e30", "-1e30", "0,5", "1 2 3"),
    *("nan", "inf", "None", "true", "<b>&", "'", "a", "residual > 0.1", "iterations=1,2", "(("),
)
SIZES = ((1280, 720), (1500, 900), (900, 600))


def menu_entries(menu):
    """All that a menu and its submenus hold when they open."""
    if isinstance(menu, QMenu):
        menu.aboutToShow.emit()
    for action in menu.actions():
        if not action.isSeparator():
            yield action
            yield from menu_entries(action.menu()) if action.menu() else ()


class Monkey:
    """It never quits, and it reads and writes no file outside `folder`."""

    def __init__(self, user, seed, folder):
        self.moves = []
        self._user, self._window, self._folder = user, user.window, folder
        self._random = random.Random(seed)
        self._answering = []

    def play(self, count):
        weights = {
            self._click: 10,
            self._drag: 3,
            self._drag_in_the_viewport: 3,
            self._seek: 2,
            self._type: 5,
            self._use_a_menu: 8,
            self._scroll: 1,
            self._point: 1,
            self._resize: 0.2,
        }
        with self._answering_what_pops_up():
            for _ in range(count):
                self._random.choices(list(weights), list(weights.values()))[0]()
                self._user.qtbot.wait(self._random.choice((0, 0, 1, 20)))
                self._user.until(lambda: self._popped_up() is None)
                if self._random.random() < 0.3:  # else the next move races this one
                    self._user.settle()
                if not self._window.isActiveWindow():
                    self._user.activate()

    # Moves

    def _click(self):
        widget = self._pick()
        double = self._random.random() < 0.15
        self._note("double-click" if double else "click", widget)
        self._user.click(widget, self._spot(widget), double)

    def _drag(self, widget=None, button=LEFT, modifier=PLAIN):
        widget = widget or self._pick()
        self._note(f"drag with {button.name} and {modifier.name}", widget)
        path = [self._spot(widget, overshoot) for overshoot in (0, 0, 30)]
        self._user.drag(path, button, modifier, over=widget)

    def _drag_in_the_viewport(self):
        viewport, choice = self._window.viewport, self._random.choice
        if variant := self._user.bench.variant:
            poses = variant.frame.poses
            if len(poses) and choice((True, False)):
                self._user.bench.select_body(self._random.randrange(len(poses)))
        self._drag(viewport, choice((LEFT, RIGHT)), choice((PLAIN, CTRL)))

    def _seek(self):
        if self._window.timeline.strip.isVisible():
            self._drag(self._window.timeline.strip)

    def _type(self):
        field, text = self._pick(QLineEdit), self._random.choice(TEXTS)
        if field:
            self._note(f"type {text!r}", field)
            self._user.click(field)
            if isValid(field) and field.hasFocus():
                field.selectAll()
                QTest.keyClicks(field, text)
                self._press(self._random.choice(("Return", "Return", "Tab", "Esc")))

    def _use_a_menu(self):
        entries = [a for a in menu_entries(self._window.menuBar()) if _may_pick(a) and not a.menu()]
        action = self._random.choice(entries)
        self.moves.append(f"menu entry {action.text()!r}")
        if action.shortcut().isEmpty():
            action.trigger()
        else:
            self._press(action.shortcut().toString())

    def _scroll(self):
        widget = self._pick()
        self._note("scroll", widget)
        self._user.scroll(widget, self._random.choice((-30, -1, 1, 30)))

    def _point(self):
        widget = self._pick()
        self._note("point at", widget)
        self._user.tooltip(widget, self._spot(widget).toTuple())

    def _resize(self):
        size = self._random.choice(SIZES)
        self.moves.append(f"resize to {size}")
        self._window.resize(*size)

    # Menus and dialogs

    @contextmanager
    def _answering_what_pops_up(self):
        """From timers, since some keep the move that opened them from returning."""

        def look():
            if running:
                QTimer.singleShot(10, look)
                if (widget := self._popped_up()) and widget not in self._answering:
                    self._answering.append(widget)
                    try:
                        self._answer(widget)
                    finally:
                        self._answering.pop()

        running = True
        look()
        try:
            yield
        finally:
            running = False

    def _popped_up(self):
        return QApplication.activePopupWidget() or QApplication.activeModalWidget()

    def _answer(self, widget):
        choice = self._random.choice
        self._note("answer", widget)
        if self._random.random() < 0.2:
            widget.close()
        elif isinstance(widget, QMenu):
            if entries := [action for action in widget.actions() if _may_pick(action)]:
                action = choice(entries)
                self.moves.append(f"menu entry {action.text()!r}")
                QTest.mouseClick(widget, LEFT, PLAIN, widget.actionGeometry(action).center())
            else:
                widget.close()
        elif isinstance(widget, QFileDialog):
            self._name_a_file(widget)
        elif isinstance(widget, QMessageBox):
            choice(widget.buttons()).click()
        else:  # the list of a choice, or a dialog with fields
            target = choice([w for w in widget.findChildren(QWidget) if w.isVisible()] or [widget])
            QTest.mouseClick(target, LEFT, PLAIN, self._spot(target))
            if isValid(widget) and (focus := widget.focusWidget()):
                QTest.keyClick(focus, choice((Qt.Key.Key_Down, Qt.Key.Key_2, Qt.Key.Key_Return)))

    def _name_a_file(self, dialog):
        if dialog.acceptMode() is QFileDialog.AcceptMode.AcceptSave:
            path = self._folder / f"written {len(self.moves)}"
        else:
            path = self._random.choice(sorted(self._folder.glob("[!.]*.*")))
        self.moves.append(f"name {path.name!r}")
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    # Finding widgets

    def _pick(self, kind=QWidget):
        """First a part of the window, or the part with the most controls would get every move."""
        window = self._window
        docks = [dock for dock in window.findChildren(QDockWidget) if dock.panel.on_screen]
        parts = [*docks, *window.findChildren(QTabBar), window.centralWidget(), window.status]
        parts.append(window.rail)
        found = [
            [w for w in (part, *part.findChildren(QWidget)) if isinstance(w, kind) and _is_live(w)]
            for part in parts
        ]
        if not any(found):
            return None
        widget = parent = self._random.choice(self._random.choice(list(filter(None, found))))
        while parent := parent.parentWidget():
            if isinstance(parent, QScrollArea):
                parent.ensureWidgetVisible(widget)
        return widget

    def _spot(self, widget, overshoot=0):
        x, y = (
            self._random.uniform(-overshoot, side - 1 + overshoot)
            for side in widget.size().toTuple()
        )
        return QPoint(round(x), round(y))

    def _press(self, keys):
        if QApplication.activeWindow():
            self._user.press(keys)

    def _note(self, move, widget):
        self.moves.append(f"{move}: {type(widget).__name__} {widget.toolTip()[:60]!r}")


def _may_pick(action):
    leads_out = action.text() in ("Quit", "Find anything…")  # the palette lists Quit too
    return action.isEnabled() and not (action.isSeparator() or leads_out)


def _is_live(widget):
    """A control, or a view that paints itself; not a label or a mere container."""
    inert = isinstance(widget, QLabel) or widget.layout() is not None
    in_sight = widget.isVisible() and not widget.window().inherits("QMenu")
    return in_sight and widget.isEnabled() and not (inert or widget.size().isEmpty())
