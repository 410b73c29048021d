"""One option's line in the Options panel, made from its description."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, QSignalBlocker, Qt
from PySide6.QtGui import QFocusEvent, QMouseEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from steelviz.protocol.state import VariantState, show_value
from steelviz.ui.widgets.basic import (
    Button,
    Choice,
    Field,
    Slider,
    Text,
    breakable,
    column,
    row,
    set_role,
    tip,
)
from steelviz.ui.widgets.theme import icon
from steelviz.workbench.panels.options import (
    SLIDER_TICKS,
    explain,
    explain_unavailable,
    has_slider,
    is_fixed,
    slider_tick,
    slider_value,
)
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Effect, Option, Value

_WIDTH = 90  # of a number's field
_PADDING = 16  # pixels of that which its frame and margins take


class SwitchInput(QCheckBox):
    def __init__(self, change: Callable[[Value], None]) -> None:
        super().__init__()
        self.setFixedSize(_WIDTH, 22)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(change)

    def hitButton(self, position: QPoint) -> bool:
        return self.rect().contains(position)

    def show_value(self, value: Value) -> None:
        self.setChecked(bool(value))


class ChoiceInput(Choice):
    def __init__(self, option: Option, change: Callable[[Value], None]) -> None:
        super().__init__("")
        self._values: list[Value] = [None] if option.none_means else []
        self._values += option.choices or (False, True)
        self.addItems([show_value(value) for value in self._values])
        self.setFixedWidth(_WIDTH + 24)
        self.activated.connect(lambda index: change(self._values[index]))

    def show_value(self, value: Value) -> None:
        if not self.view().isVisible():
            self.setCurrentIndex(self._values.index(value))


class NumberInput(Field):
    """Text, so that it takes what `--set` takes: 1e-6, inf, None."""

    def __init__(self, option: Option, submit: Callable[[str], None]) -> None:
        super().__init__("None" if option.none_means else "", "")
        self._submit = submit
        self._shown = ""
        self._just_focused = False
        self.setFixedWidth(_WIDTH)
        self.editingFinished.connect(self._finish)

    def show_value(self, value: Value) -> None:
        self._shown = "" if value is None else show_value(value)
        if not self.isModified() and self.text() != self._shown:
            self.abandon()

    def show_rounded(self, value: Value) -> None:
        """To four digits, or to as many as there is room for."""
        if isinstance(value, float):
            room, measure = self.width() - _PADDING, self.fontMetrics().horizontalAdvance
            roundings = [float(f"{value + 0.0:.{digits}g}") for digits in (4, 3, 2, 1)]
            value = next((r for r in roundings if measure(show_value(r)) <= room), roundings[0])
        self.show_value(value)

    def abandon(self) -> None:
        self.setText(self._shown)
        self.setCursorPosition(0)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self._just_focused = event.reason() == Qt.FocusReason.MouseFocusReason

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """The first click selects the number, so that typing replaces it."""
        if self._just_focused:
            self.selectAll()
        else:
            super().mousePressEvent(event)
        self._just_focused = False

    def _finish(self) -> None:
        if self.isModified():
            self.setModified(False)
            self._submit(self.text().strip() or self.placeholderText())


class SliderInput(Slider):
    def __init__(self, option: Option, change: Callable[[Value], None]) -> None:
        super().__init__()
        self._option = option
        self.setRange(0, SLIDER_TICKS)
        self.setPageStep(SLIDER_TICKS // 10)
        self.setTracking(option.effect is not Effect.RESTART)  # one rebuild, at the release
        self.valueChanged.connect(lambda tick: change(slider_value(option, tick)))

    def show_value(self, value: Value) -> None:
        if not self.isSliderDown() and isinstance(value, int | float):
            with QSignalBlocker(self):
                self.setValue(slider_tick(self._option, value))


class OptionEditor(QWidget):
    def __init__(self, bench: Workbench, option: Option, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.option = option
        self.stands_out = False  # edited, or set by the scene

        def change(value: Value) -> None:
            bench.editor.set_option(option.name, value)

        self.input: SwitchInput | ChoiceInput | NumberInput
        if option.choices or (option.type is bool and option.none_means):
            self.input = ChoiceInput(option, change)
        elif option.type is bool:
            self.input = SwitchInput(change)
        else:
            self.input = NumberInput(
                option, lambda text: bench.editor.type_option(option.name, text)
            )
        self.slider = SliderInput(option, change) if has_slider(option) else None

        label = breakable(option.name).replace(":", ":\N{ZERO WIDTH SPACE}")
        unit = f"({option.unit})".replace(" ", "\N{NO-BREAK SPACE}") if option.unit else ""
        self.name = Text(f"{label} {unit}".strip(), wrap=True)
        self.revert = Button()
        self.revert.setIcon(icon("undo-variant", "edited"))
        self.revert.clicked.connect(lambda: bench.editor.revert(option.name))
        self.help = Text(role="note", wrap=True)
        self._unavailable = ""
        self._describe()

        lines = column(row(self.name, self.revert, self.input, stretch=self.name), self.help)
        lines.setSpacing(2)
        if self.slider:
            lines.insertWidget(1, self.slider)
        self.setLayout(lines)
        self.revert.hide()

    def show_help(self, wanted: bool) -> None:
        """The reason why a value cannot be chosen always shows."""
        self.help.setVisible(wanted or not self._can_change)

    def show_variant(self, variant: VariantState) -> None:
        name = self.option.name
        value, authored = variant.frame.settings.get(name), variant.authored.get(name)
        if (reason := variant.unavailable.get(name, "")) != self._unavailable:
            self._unavailable = reason
            self._describe()
        edited = name in variant.edits
        self.stands_out = edited or value != self.option.default
        self.input.show_value(value)
        if self.slider:
            self.slider.show_value(value)
        set_role(self.name, "edited" if edited else "authored" if self.stands_out else "")
        self.revert.setVisible(edited)
        own = self.option.none_means if authored is None else show_value(authored)
        self.revert.setToolTip(tip(f"Revert: {own}"))

    @property
    def _can_change(self) -> bool:
        return not (self._unavailable or is_fixed(self.option))

    def _describe(self) -> None:
        option, reason = self.option, self._unavailable
        sentences = explain_unavailable(option, reason) if reason else explain(option)
        self.help.setText(breakable(" ".join(sentences[:1] if reason else sentences)))
        self.setToolTip(tip(option.name, *sentences))
        for part in filter(None, (self.name, self.input, self.slider)):
            part.setToolTip(self.toolTip())
            part.setEnabled(self._can_change)
