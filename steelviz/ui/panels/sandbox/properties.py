"""A line of the Sandbox panel with a slider and a number."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from steelviz.ui.widgets.basic import Text, row, tip
from steelviz.ui.widgets.option_editor import NumberInput, SliderInput
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Option, Value

_NAME_WIDTH, _FIELD_WIDTH, _HEIGHT = 88, 68, 22


class Dial(QWidget):
    """A number that is dragged or typed. `slider` is the option with the slider's range."""

    def __init__(
        self,
        bench: Workbench,
        title: str,
        option: Option,
        slider: Option,
        change: Callable[[Value], None],
    ) -> None:
        super().__init__()
        self._bench, self._option, self._change = bench, option, change
        self.name = Text(title)
        self.name.setFixedWidth(_NAME_WIDTH)
        self.slider = SliderInput(slider, change)
        self.slider.setMinimumWidth(30)
        self.input = NumberInput(option, self._typed)
        self.input.setFixedSize(_FIELD_WIDTH, _HEIGHT)
        self.input.setPlaceholderText("mixed" if option.none_means else "")
        self.line = row(self.name, self.slider, self.input, stretch=self.slider)
        self.setLayout(self.line)
        restores = "Clear the field for the model's own value." if option.none_means else ""
        for part in (self, self.slider, self.input):
            part.setToolTip(tip(option.name, option.help, restores))

    def show_value(self, value: Value) -> None:
        self.slider.show_value(value)
        self.input.show_rounded(value)

    def _typed(self, text: str) -> None:
        try:
            value = self._option.parse("none" if text == self.input.placeholderText() else text)
        except ValueError as error:
            self._bench.tell(str(error))
            self.input.abandon()
        else:
            self._change(value)
