"""A list of sliders, one line each, so that a whole robot fits beside the viewport."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from steelviz.protocol.state import VariantState
from steelviz.ui.widgets.basic import Button, Scroller, Text, column, row, tip
from steelviz.ui.widgets.option_editor import NumberInput
from steelviz.ui.widgets.theme import COLORS, icon
from steelviz.workbench.panels.model.sliders import (
    ActuatorControl,
    JointControl,
    SliderControl,
    type_value,
)
from steelviz.workbench.text.quantities import number, quantity
from steelviz.workbench.text.search import matches
from steelviz.workbench.workbench import Workbench

_MOST = 100  # lines; a search finds the rest
_HEIGHT = 22
_MARGIN = 6  # pixels at each end of a bar, where the value is its span's end


class Bar(QWidget):
    """A slider that bears its name, and is filled from zero to its value."""

    moved = Signal(float)

    def __init__(self, name: str, unit: str) -> None:
        super().__init__()
        self.name, self.unit = name, unit
        self.held: float | None = None  # the value under the mouse, while it is down
        self._span, self._value, self._ink = (0.0, 1.0), 0.0, "ink"
        self.setFixedHeight(_HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setCursor(Qt.CursorShape.SizeHorCursor)

    def show_value(self, value: float, span: tuple[float, float], ink: str) -> None:
        if (value, span, ink) != (self._value, self._span, self._ink):
            self._value, self._span, self._ink = value, span, ink
            self.update()

    def pixel_of(self, value: float) -> float:
        low, high = self._span
        share = (value - low) / (high - low) if high > low and math.isfinite(value) else 0.0
        return _MARGIN + min(max(share, 0.0), 1.0) * (self.width() - 2 * _MARGIN)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            low, high = self._span
            x = event.position().x()
            share = (x - _MARGIN) / (self.width() - 2 * _MARGIN)
            value = 0.0 if abs(x - self.pixel_of(0.0)) <= 1.0 else low + share * (high - low)
            self.held = min(max(float(f"{value:.3g}"), low), high)
            self.moved.emit(self.held)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.held = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        x = self.pixel_of(self._value if self.held is None else self.held)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(COLORS["line"]))
            painter.setBrush(QColor(COLORS["field"]))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
            zero = self.pixel_of(0.0)
            filled = QRectF(min(x, zero), 1, abs(x - zero), _HEIGHT - 2)
            painter.fillRect(filled, QColor(COLORS["chosen"]))
            for top in (1, _HEIGHT - 5):  # a whole line would cut through the name
                painter.fillRect(QRectF(x - 1.5, top, 3, 4), QColor(COLORS["accent_ink"]))

            inside, metrics = self.rect().adjusted(_MARGIN, 0, -_MARGIN, 0), self.fontMetrics()
            middle = Qt.AlignmentFlag.AlignVCenter
            room = inside.width() - metrics.horizontalAdvance(f" {self.unit}")
            name = metrics.elidedText(self.name, Qt.TextElideMode.ElideMiddle, room)
            painter.setPen(QColor(COLORS["muted"]))
            painter.drawText(inside, middle | Qt.AlignmentFlag.AlignRight, self.unit)
            painter.setPen(QColor(COLORS[self._ink]))
            painter.drawText(inside, middle, name)


class SliderLine(QWidget):
    def __init__(self, bench: Workbench, slider: SliderControl) -> None:
        super().__init__()
        self._bench, self.slider = bench, slider
        option = slider.option
        self.bar = Bar(option.name, option.unit)
        self.bar.moved.connect(lambda value: slider.move(bench, value))
        self.field = NumberInput(option, lambda text: type_value(bench, slider, text))
        self.field.setFixedSize(63, _HEIGHT)
        self.revert = Button(tooltip=tip(f"Let go: {option.none_means}"))
        self.revert.setIcon(icon("undo-variant", "edited"))
        self.revert.clicked.connect(lambda: bench.editor.set_option(option.name, None))
        line = row(self.bar, self.field, self.revert, stretch=self.bar)
        line.setSpacing(3)
        self.setLayout(line)
        # The button keeps its room, or the bar would shrink under the mouse.
        policy = self.revert.sizePolicy()
        policy.setRetainSizeWhenHidden(isinstance(slider, ActuatorControl))
        self.revert.setSizePolicy(policy)
        self.revert.hide()

    def show_variant(self, variant: VariantState) -> None:
        slider, option = self.slider, self.slider.option
        value, (low, high) = slider.value(variant), slider.span(variant)
        is_off = isinstance(slider, ActuatorControl) and slider.is_off(variant)
        if isinstance(slider, JointControl):
            ink = "accent_ink" if slider.selection.joint == self._bench.selection.joint else "ink"
        else:
            is_set = variant.frame.settings[option.name] is not None
            ink = "edited" if is_set else "muted" if is_off else "ink"
            self.revert.setVisible(is_set)
        self.bar.show_value(value, (low, high), ink)
        self.field.show_rounded("off" if is_off else round(value, 4 if abs(value) < 0.1 else 3))
        span = f"From {number(low)} to {quantity(high, option.unit)}."
        self.setToolTip(tip(option.name, option.help, span))
        self.field.setToolTip(self.toolTip())


class SliderList(Scroller):
    def __init__(self, bench: Workbench, if_none: str) -> None:
        super().__init__()
        self._bench, self._if_none = bench, if_none
        self.lines: dict[str, SliderLine] = {}
        self._shown: object = None

    def show_sliders(self, sliders: Sequence[SliderControl], query: str) -> None:
        if (sliders, query) == self._shown:
            return
        self._shown = sliders, query
        found = [slider for slider in sliders if matches(query, slider.option.name)]
        self.lines = {
            slider.option.name: SliderLine(self._bench, slider) for slider in found[:_MOST]
        }
        page = column(*self.lines.values())
        page.setSpacing(2)
        if len(found) > _MOST:
            page.addWidget(Text(f"{len(found) - _MOST} more: search to find them.", "muted"))
        elif not found:
            page.addWidget(Text("No name matches." if sliders else self._if_none, "muted", True))
        page.addStretch(1)
        self.show_page(page)

    def show_variant(self, variant: VariantState) -> None:
        for line in self.lines.values():
            line.show_variant(variant)

    def keep_holding(self) -> None:
        """A joint whose slider is held still would otherwise fall away from under the mouse."""
        for line in self.lines.values():
            if line.bar.held is not None and self._bench.settled:
                line.slider.move(self._bench, line.bar.held)
