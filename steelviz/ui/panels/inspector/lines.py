"""The lines of the inspector that show a figure, a contact, a remark or a body's partners."""

import re
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QWidget

from steelviz.protocol.inspection import Partners, Reading, Remark, Subject, Touch
from steelviz.sim.settings.overrides import WORLD
from steelviz.ui.widgets.basic import Text, button_text, column, padded, row, set_role, tip
from steelviz.ui.widgets.buttons import MenuButton, TextButton
from steelviz.workbench.panels.inspector import text_of
from steelviz.workbench.text.quantities import number, quantity
from steelviz.workbench.workbench import Workbench

HEIGHT = 22
_TITLE_WIDTH, _LEAST_TITLE_WIDTH = 92, 52
_LONG_WORD = re.compile(r"\S{13,}")
_JOIN = re.compile(r"[_/:]|[^_/:]{12}")


def wrapping(text: str) -> str:
    """Let a long name wrap, best after an underscore or a slash."""
    return _LONG_WORD.sub(lambda word: _JOIN.sub("\\g<0>\N{ZERO WIDTH SPACE}", word[0]), text)


class Title(Text):
    """The name of a line. All are equally wide, but for one whose line lacks the room."""

    def __init__(self, title: str) -> None:
        super().__init__(wrapping(title), "muted", wrap=True)
        self.setMinimumWidth(_LEAST_TITLE_WIDTH)
        self.setMaximumWidth(_TITLE_WIDTH)

    def sizeHint(self) -> QSize:
        return QSize(_TITLE_WIDTH, self.heightForWidth(_TITLE_WIDTH))


class Link(Text):
    """A name that selects its thing, if it has one."""

    followed = Signal(object)

    def __init__(self) -> None:
        super().__init__(wrap=True)
        self.subject: Subject | None = None

    def show_link(self, text: str, subject: Subject | None, role: str = "") -> None:
        self.subject = subject
        self.setText(text)
        set_role(self, "authored" if subject else role)
        self.setCursor(Qt.CursorShape.PointingHandCursor if subject else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if self.subject and event.button() == Qt.MouseButton.LeftButton:
            self.followed.emit(self.subject)


class ReadingLine(QWidget):
    def __init__(self, shown: Reading, select: Callable[[Subject], None]) -> None:
        super().__init__()
        self.name, self.value = Title(shown.title), Link()
        self.value.followed.connect(select)
        if shown.link is None:
            self.value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        line = padded(row(self.name, self.value, stretch=self.value), 0, 1)
        line.setSpacing(4)
        self.setLayout(line)

    def show_line(self, shown: Reading) -> None:
        text = wrapping(text_of(shown)) if isinstance(shown.value, str) else text_of(shown)
        self.value.show_link(text, shown.link, "edited" if shown.is_alarming else "")
        self.setToolTip(tip(shown.help) if shown.help else "")


class TouchLine(QWidget):
    def __init__(self, select: Callable[[Subject], None]) -> None:
        super().__init__()
        self.name, self.force, self.mu, self.state = Link(), Text(), Text(), Text()
        self.name.followed.connect(select)
        for label, width in ((self.force, 50), (self.mu, 46), (self.state, 42)):
            label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            label.setProperty("least", width)
        self.setLayout(
            padded(row(self.name, self.force, self.mu, self.state, stretch=self.name), 0, 1)
        )
        self.setToolTip(tip("Its normal force and its μ. Click the name to inspect this contact."))

    def show_line(self, shown: Touch) -> None:
        self.name.show_link(wrapping(shown.title), shown.link)
        self.force.setText(quantity(shown.force, "N"))
        self.mu.setText(f"μ {number(shown.mu)}")
        self.state.setText(shown.state)
        set_role(self.state, "muted" if shown.state in ("holds", "no load") else "edited")
        for label in (self.force, self.mu, self.state):  # in columns, unless one needs more room
            needed = label.fontMetrics().horizontalAdvance(label.text()) + 2
            label.setFixedWidth(max(label.property("least"), needed))


class RemarkLine(QFrame):
    def __init__(self, bench: Workbench, shown: Remark) -> None:
        super().__init__()
        self._shown = shown
        self.text = Text(role="" if shown.is_warning else "note", wrap=True)
        self.offer = TextButton("", "check", "")
        self.offer.setFixedHeight(HEIGHT + 2)
        self.offer.clicked.connect(lambda: bench.editor.edit(self._shown.changes))
        lines = column(self.text)
        lines.addWidget(self.offer, 0, Qt.AlignmentFlag.AlignLeft)
        self.setLayout(padded(lines, 8, 6) if shown.is_warning else padded(lines, 0, 2))
        set_role(self, "warning" if shown.is_warning else "")

    def show_line(self, shown: Remark) -> None:
        self._shown = shown
        self.text.setText(wrapping(shown.text))
        self.offer.setVisible(bool(shown.action))
        self.offer.setText(button_text(shown.action))
        self.offer.setToolTip(tip(*(f"{name}={value}" for name, value in shown.changes.items())))


class PartnersLine(QWidget):
    def __init__(self, bench: Workbench, shown: Partners) -> None:
        super().__init__()
        self._bench, self._shown = bench, shown
        self.button = MenuButton("", "chevron-down", "Choose the bodies that this one can touch")
        self.button.setFixedHeight(HEIGHT)
        self.button.choices.aboutToShow.connect(self._list)
        line = row(Title(shown.title), self.button, None)
        line.setSpacing(4)
        self.setLayout(line)

    def show_line(self, shown: Partners) -> None:
        self._shown = shown
        self.button.setText(f"{sum(each.collides for each in shown.bodies)} of {len(shown.bodies)}")
        self.button.setEnabled(bool(shown.bodies))

    def _list(self) -> None:
        menu = self.button.choices
        menu.clear()
        for label, setting, collides in self._shown.bodies:
            action = menu.addAction("Ground and fixtures" if label == WORLD else button_text(label))
            action.setToolTip(tip(setting))
            action.setCheckable(True)
            action.setChecked(collides)
            action.toggled.connect(partial(self._bench.editor.set_option, setting))
