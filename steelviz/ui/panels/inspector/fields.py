"""A line of the inspector that edits a setting. In many worlds, a die randomizes it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from steelviz.protocol.inspection import Property
from steelviz.protocol.state import VariantState
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.settings.notations import Draw
from steelviz.sim.settings.overrides import RANDOM
from steelviz.ui.panels.inspector.lines import HEIGHT, Title
from steelviz.ui.widgets.basic import Button, Text, column, row, set_role, tip
from steelviz.ui.widgets.option_editor import ChoiceInput, NumberInput, SliderInput
from steelviz.ui.widgets.theme import icon
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Effect, Option, Value

Randomize = Callable[[str, tuple[float, float] | None], None]

_WIDTH, _WIDE = 72, 128  # of a field for one number, and for several


class NumberField(NumberInput):
    """It takes what `--set` takes. Emptied, it gives None."""

    def __init__(self, bench: Workbench, option: Option, change: Callable[[Value], None]) -> None:
        super().__init__(option, self._typed)
        self._bench, self._option, self._change = bench, option, change
        self.setFixedSize(_WIDE if option.type is str else _WIDTH, HEIGHT)

    def show_rounded(self, value: Value) -> None:
        """In play, a new value must not undo the selection of the text that is to be replaced."""
        if not (self.hasFocus() and self.hasSelectedText()):
            super().show_rounded(value)

    def _typed(self, text: str) -> None:
        try:
            value = None if text == self.placeholderText() else self._option.parse(text)
        except ValueError as error:
            self._bench.tell(str(error))
            self.abandon()
        else:
            self._change(value)


class PropertyLine(QWidget):
    def __init__(
        self,
        bench: Workbench,
        shown: Property,
        change: Callable[[Value], None],
        randomize: Randomize,
    ) -> None:
        super().__init__()
        option = shown.option
        self._bench, self._shown, self._randomize = bench, shown, randomize
        self.setting, self._span = option.name, shown.scatter or (0.0, 0.0)
        self.name, self.unit = Title(shown.title), Text(option.unit, "muted")
        self.input: NumberField | ChoiceInput | QCheckBox
        if option.choices:
            self.input = ChoiceInput(option, change)
        elif option.type is bool:
            self.input = QCheckBox()
            self.input.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self.input.clicked.connect(lambda on: change(bool(on)))
        else:
            self.input = NumberField(bench, option, change)
        self.input.setFixedHeight(HEIGHT)
        self.slider = None
        if shown.slider:
            low, high = shown.slider
            self.slider = SliderInput(replace(option, low=low, high=high), change)
            self.slider.setMinimumWidth(20)
        self.revert = _small(Button(tooltip="Back to the value that it had before your edit"))
        self.revert.setIcon(icon("undo-variant", "edited"))
        self.revert.clicked.connect(lambda: bench.editor.revert(option.name))
        self.die = _small(Button("dice-5-outline", "Give each world its own value from a range"))
        self.die.setCheckable(True)
        self.die.clicked.connect(lambda on: randomize(option.name, self._span if on else None))
        self.ends: list[NumberField] = []  # made when a range is first shown
        self._range = QWidget()

        line = row(self.name, self.input, self.unit, self.slider, self.revert, self.die)
        line.setSpacing(4)
        line.setStretch(3, 1)
        lines = column(line, self._range)
        lines.setSpacing(2)
        self.setLayout(lines)
        self.unit.setVisible(bool(option.unit))
        # The slider keeps its length when a drag makes the arrow appear.
        policy = self.revert.sizePolicy()
        policy.setRetainSizeWhenHidden(self.slider is not None)
        self.revert.setSizePolicy(policy)
        restarts = "A change starts the run over." if option.effect is Effect.RESTART else ""
        words = tip("" if shown.place else option.name, option.help, restarts)
        for part in filter(None, (self, self.input, self.slider)):
            part.setToolTip(words)

    def show_line(self, shown: Property, variant: VariantState) -> None:
        self._shown, name = shown, shown.option.name
        drawn = variant.frame.settings.get(RANDOM + name)
        if isinstance(self.input, NumberField):
            self.input.setPlaceholderText(shown.blank)
            self.input.show_rounded(shown.value)
        elif isinstance(self.input, ChoiceInput):
            self.input.show_value(shown.value)
        else:
            self.input.setChecked(bool(shown.value))
        if self.slider:
            self.slider.show_value(shown.value)
        is_edited = shown.place is None and name in variant.edits
        self.revert.setVisible(is_edited)
        set_role(self.name, "edited" if is_edited or drawn else "muted")
        self.unit.show_text("unused" if shown.is_unused else shown.option.unit)
        can_draw = shown.scatter is not None and copies_of(variant.frame.geometry) > 1
        self.die.setVisible(can_draw or drawn is not None)
        self.die.setChecked(drawn is not None)
        for part in filter(None, (self.input, self.slider)):
            part.setEnabled(drawn is None)
        self._span = Draw.of(drawn)[:2] if drawn else shown.scatter or self._span
        if drawn and not self.ends:
            self._add_range()
        self._range.setVisible(drawn is not None)
        for end, value in zip(self.ends, self._span, strict=False):
            end.show_rounded(value)

    def _add_range(self) -> None:
        option = self._shown.option
        self.ends = [NumberField(self._bench, option, partial(self._move, end)) for end in (0, 1)]
        for end, words in zip(self.ends, ("The least value", "The greatest value"), strict=True):
            end.setToolTip(words)
        start, until = Text("from", "muted"), Text("to", "muted")
        self._range.setLayout(row(None, start, self.ends[0], until, self.ends[1]))

    def _move(self, end: int, value: Value) -> None:
        """One end pushes the other along."""
        low, high = self._span
        number = (self._shown.scatter or self._span)[end] if value is None else float(value)
        self._span = (min(low, number), number) if end else (number, max(high, number))
        self._randomize(self._shown.option.name, self._span)


def _small(button: Button) -> Button:
    button.setFixedSize(HEIGHT - 2, HEIGHT)
    return button
