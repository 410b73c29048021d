"""Small widgets with the window's habits: text stays plain, and the wheel only ever scrolls."""

import html
import re
from typing import TypeVar

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QScrollArea,
    QSlider,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from steelviz.ui.widgets.theme import follow_scheme, icon, legible

Box = TypeVar("Box", bound=QBoxLayout)

_LONG_NAME = re.compile(r"\w{18,}")


def tip(*lines: str) -> str:
    """A tooltip that wraps. Qt reads tooltips as HTML, so the text is escaped."""
    return "<qt>" + "<br>".join(html.escape(line) for line in lines if line) + "</qt>"


def breakable(text: str) -> str:
    """Let long names wrap after their underscores."""
    return _LONG_NAME.sub(lambda name: name[0].replace("_", "_\N{ZERO WIDTH SPACE}"), text)


def button_text(text: str) -> str:
    """Buttons and menus would take an ampersand for the mark of a shortcut."""
    return text.replace("&", "&&")


def set_role(widget: QWidget, role: str) -> None:
    """Pick the widget's look in the style sheet."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)
        widget.update()


def row(*parts: QWidget | QLayout | None, stretch: QWidget | None = None) -> QHBoxLayout:
    """Parts from left to right. None is a gap that grows, as the part `stretch` does."""
    return _fill(QHBoxLayout(), parts, stretch)


def column(*parts: QWidget | QLayout | None, stretch: QWidget | None = None) -> QVBoxLayout:
    return _fill(QVBoxLayout(), parts, stretch)


def padded(layout: QBoxLayout, across: int = 10, down: int = 8) -> QBoxLayout:
    layout.setContentsMargins(across, down, across, down)
    return layout


def _fill(box: Box, parts: tuple[QWidget | QLayout | None, ...], stretch: QWidget | None) -> Box:
    box.setContentsMargins(0, 0, 0, 0)
    box.setSpacing(6)
    for part in parts:
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QLayout):
            box.addLayout(part)
        else:
            box.addWidget(part, int(part is stretch))
    return box


class Text(QLabel):
    """A label that never reads its text as markup."""

    def __init__(self, text: str = "", role: str = "", wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        if wrap:
            self.setMinimumWidth(1)  # or one long word would widen the whole panel

    def show_text(self, text: str) -> None:
        """Take no room while there is nothing to say."""
        self.setText(text)
        self.setVisible(bool(text))


class Tinted(Text):
    """A small label in the colour of the curve or the mark that it names."""

    def __init__(self, text: str, color: str) -> None:
        super().__init__(text)
        self._color = color
        follow_scheme(self._recolor)

    def _recolor(self) -> None:
        self.setStyleSheet(f"Tinted {{ color: {legible(self._color)}; font-size: 11px; }}")


class Field(QLineEdit):
    """Enter and Escape leave the field, so that Space plays and pauses again."""

    def __init__(self, placeholder: str, tooltip: str) -> None:
        super().__init__()
        self.setPlaceholderText(placeholder)
        self.setToolTip(tooltip)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            if event.type() == QEvent.Type.KeyPress:
                self.abandon()
                self.clearFocus()
            event.accept()  # as a shortcut override, this keeps the key from the window's action
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.clearFocus()

    def abandon(self) -> None:
        self.clear()


class SearchField(Field):
    def __init__(self, placeholder: str, tooltip: str) -> None:
        super().__init__(placeholder, tooltip)
        lens = self.addAction(icon("magnify", "muted"), QLineEdit.ActionPosition.LeadingPosition)
        lens.setToolTip(tooltip)
        clear = self.addAction(icon("close", "muted"), QLineEdit.ActionPosition.TrailingPosition)
        clear.setToolTip("Clear")
        clear.setVisible(False)
        clear.triggered.connect(self.clear)
        self.textChanged.connect(lambda text: clear.setVisible(bool(text)))


class Choice(QComboBox):
    def __init__(self, tooltip: str) -> None:
        super().__init__()
        self.setToolTip(tooltip)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setItemDelegate(QStyledItemDelegate(self))  # the one that obeys the style sheet
        self.setMaxVisibleItems(16)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Qt would cut a long text in the middle of a letter."""
        look = QStyleOptionComboBox()
        self.initStyleOption(look)
        combo = QStyle.ComplexControl.CC_ComboBox
        field = self.style().subControlRect(
            combo, look, QStyle.SubControl.SC_ComboBoxEditField, self
        )
        room = field.width() - (0 if look.currentIcon.isNull() else look.iconSize.width() + 4)
        look.currentText = look.fontMetrics.elidedText(
            look.currentText or self.placeholderText(), Qt.TextElideMode.ElideRight, room
        )
        painter = QStylePainter(self)
        painter.drawComplexControl(combo, look)
        painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, look)
        painter.end()

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 16)
        super().showPopup()


class Slider(QSlider):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Button(QToolButton):
    def __init__(self, icon_name: str = "", tooltip: str = "", role: str = "") -> None:
        super().__init__()
        if icon_name:
            self.setIcon(icon(icon_name))
        self.setIconSize(QSize(16, 16))
        self.setToolTip(tooltip)
        self.setProperty("role", role)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    @classmethod
    def of(cls, action: QAction, role: str = "") -> "Button":
        button = cls(role=role)
        button.setDefaultAction(action)
        button.setIconSize(QSize(20, 20))
        return button

    def with_text(self) -> "Button":
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        return self


class Cross(Button):
    """A small button that closes something, and is no higher than a line of text."""

    def __init__(self, tooltip: str) -> None:
        super().__init__("close", tooltip, role="cross")
        self.setFixedSize(16, 16)


class Scroller(QScrollArea):
    """Scrolls a page up and down."""

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def show_page(self, layout: QLayout) -> None:
        """The page before is deleted."""
        page = QWidget()
        page.setObjectName("page")
        page.setLayout(layout)
        self.setWidget(page)


class Card(QFrame):
    """A rounded ground for what floats over the viewport."""

    def fit(self, most_width: int) -> None:
        """Take the size of the contents, and wrap their text only if it is wider than this."""
        layout = self.layout()
        assert layout is not None
        layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        for wrap in (False, True):
            for text in self.findChildren(Text):
                text.setWordWrap(wrap)
            layout.invalidate()
            layout.activate()
            if wrap:
                self.resize(most_width, self.heightForWidth(most_width))
            elif self.sizeHint().width() <= most_width:
                self.resize(self.sizeHint())
                return
