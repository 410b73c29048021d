"""The Sandbox panel's fields for numbers and choices, and the grid that lines them up."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from steelviz.render.vectors import Array
from steelviz.ui.widgets.basic import Button, Choice, Text, row, tip
from steelviz.ui.widgets.option_editor import NumberInput
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Option

_HEIGHT, _LEAST_WIDTH, _MOST_WIDTH, _TITLE_WIDTH = 22, 44, 200, 76


class Number(NumberInput):
    """A field for one number, whose range is that of `option`."""

    def __init__(self, bench: Workbench, option: Option, change: Callable[[float], None]) -> None:
        super().__init__(option, self._typed)
        self._bench, self._option, self._change = bench, option, change
        self.setMinimumSize(_LEAST_WIDTH, _HEIGHT)
        self.setMaximumSize(_MOST_WIDTH, _HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setToolTip(tip(option.help))

    def show_number(self, value: float | None) -> None:
        """Keep a selection that is about to be typed over, also while the body moves."""
        is_selected = self.hasSelectedText() and self.selectedText() == self.text()
        self.show_rounded(None if value is None else round(float(value), 4))
        if is_selected:
            self.selectAll()

    def _typed(self, text: str) -> None:
        try:
            value = self._option.parse(text)
        except ValueError as error:
            self._bench.tell(str(error))
            self.abandon()
        else:
            self._change(math.inf if value is None else float(value))


class Triple(QWidget):
    """Fields for x, y and z. `option.help` has a place for the axis."""

    def __init__(
        self, bench: Workbench, option: Option, change: Callable[[int, float], None]
    ) -> None:
        super().__init__()
        self.fields = [
            Number(bench, replace(option, help=option.help.format(name)), partial(change, axis))
            for axis, name in enumerate("xyz")
        ]
        line = row(*self.fields)
        line.setSpacing(3)
        self.setLayout(line)

    def show_numbers(self, numbers: Array | None) -> None:
        self.setEnabled(numbers is not None)
        for axis, field in enumerate(self.fields):
            field.show_number(None if numbers is None else numbers[axis])


class Names(Choice):
    """A choice among names, which is no wider than its place."""

    def __init__(self, tooltip: str, choose: Callable[[str], None]) -> None:
        super().__init__(tip(tooltip))
        self._names: Sequence[str] = ()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(_LEAST_WIDTH)
        self.activated.connect(lambda index: choose(self._names[index]))

    def show_names(self, names: Sequence[str], chosen: str) -> None:
        if self.view().isVisible():
            return
        if names != self._names:
            self._names = names
            self.clear()
            self.addItems(names)
        self.setCurrentIndex(names.index(chosen) if chosen in names else -1)


class Form(QWidget):
    """Lines of a title, an editor and perhaps a small button."""

    def __init__(self) -> None:
        super().__init__()
        self._grid, self._lines = QGridLayout(self), dict[QWidget, list[QWidget]]()
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        self._grid.setColumnStretch(1, 1)
        self._grid.setColumnMinimumWidth(0, _TITLE_WIDTH)
        self._grid.setColumnMinimumWidth(2, _HEIGHT)

    def add_line(self, title: str | QWidget, editor: QWidget, button: Button | None = None) -> None:
        parts = [Text(title) if isinstance(title, str) else title, editor]
        if button is not None:
            button.setFixedSize(_HEIGHT, _HEIGHT)
            parts.append(button)
        for place, part in enumerate(parts):
            self._grid.addWidget(part, len(self._lines), place)
        self._lines[editor] = parts

    def show_line(self, editor: QWidget, is_shown: bool) -> None:
        for part in self._lines[editor]:
            part.setVisible(is_shown)


def unit_text(text: str) -> Text:
    """A word between fields, which takes no room from them."""
    label = Text(text, "muted")
    label.setContentsMargins(0, 0, 4, 0)
    label.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    return label


def side_by_side(*parts: QWidget) -> QWidget:
    both, line = QWidget(), row(*parts)
    line.setSpacing(3)
    both.setLayout(line)
    return both
