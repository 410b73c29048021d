"""One property's line in the Sandbox panel: a slider, a number, and a die that randomizes it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from steelviz.protocol.answers import SandboxProperty
from steelviz.sim.settings.notations import Draw
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import RANDOM
from steelviz.ui.widgets.basic import Button, Text, column, row, set_role, tip
from steelviz.ui.widgets.option_editor import NumberInput, SliderInput
from steelviz.workbench.panels.sandbox.panel import SandboxModel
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


class NumberRow(QWidget):
    def __init__(self, bench: Workbench, sandboxing: SandboxModel, trait: SandboxProperty) -> None:
        super().__init__()
        self._sandboxing, self._trait = sandboxing, trait
        self._span = trait.scatter
        option, dial = trait.option, partial(Dial, bench)
        title = f"{trait.title} ({option.unit})" if option.unit else trait.title
        self.dial = dial(title, option, trait.slider, partial(bench.editor.set_option, option.name))
        self.die = Button("dice-5-outline", "Give each world its own value, drawn from a range")
        self.die.setCheckable(True)
        self.die.setFixedSize(_HEIGHT, _HEIGHT)
        self.die.clicked.connect(self._randomize)
        self.dial.line.addWidget(self.die)
        self.ends = [
            dial(word, option, trait.slider, partial(self._move_end, end))
            for end, word in enumerate(("from", "to"))
        ]
        for end in self.ends:
            end.name.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            set_role(end.name, "muted")
            end.line.addSpacing(_HEIGHT + end.line.spacing())
        lines = column(self.dial, *self.ends)
        lines.setSpacing(2)
        self.setLayout(lines)

    def show_trait(self, trait: SandboxProperty, settings: Settings) -> None:
        self._trait, drawn = trait, settings.get(RANDOM + trait.option.name)
        self.dial.show_value(trait.value)
        set_role(self.dial.name, "edited" if drawn or trait.option.name in settings else "")
        self.die.setVisible(self._sandboxing.copies > 1 or drawn is not None)
        self.die.setChecked(drawn is not None)
        for part in (self.dial.slider, self.dial.input):
            part.setEnabled(drawn is None)
        self._span = Draw.of(drawn)[:2] if drawn else trait.scatter
        for end, value in zip(self.ends, self._span, strict=True):
            end.setVisible(drawn is not None)
            end.show_value(value)

    def _randomize(self, wanted: bool) -> None:
        self._sandboxing.randomize(self._trait.option.name, self._span if wanted else None)

    def _move_end(self, end: int, value: Value) -> None:
        """One end pushes the other along."""
        low, high = self._span
        number = self._trait.scatter[end] if value is None else float(value)
        self._span = (min(low, number), number) if end else (number, max(high, number))
        self._randomize(True)


class SwitchRow(QCheckBox):
    def __init__(self, bench: Workbench, trait: SandboxProperty) -> None:
        super().__init__(trait.title)
        self.setToolTip(tip(trait.option.name, trait.option.help))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda on: bench.editor.set_option(trait.option.name, on))

    def show_trait(self, trait: SandboxProperty, _settings: Settings) -> None:
        self.setChecked(bool(trait.value))
