"""The selected row, body and joint in numbers, with those that can be edited."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from steelviz.protocol.answers import Property
from steelviz.protocol.state import VariantState
from steelviz.ui.widgets.basic import (
    Button,
    Scroller,
    Text,
    breakable,
    column,
    padded,
    row,
    set_role,
    tip,
)
from steelviz.ui.widgets.option_editor import NumberInput
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.theme import icon
from steelviz.workbench.panels.selection import Section, describe
from steelviz.workbench.panels.selection_properties import Properties
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Effect

_WIDE = 140
_HINT = (
    "Double-click a body or a row's mark in the viewport, or click in the table of rows or the "
    "model's tree. A joint's gains and limits are edited here."
)


class PropertyEditor(QWidget):
    def __init__(self, bench: Workbench, shown: Property) -> None:
        super().__init__()
        option = shown.option
        self.name = Text(shown.title + (f" ({option.unit})" if option.unit else ""), wrap=True)
        self.input = NumberInput(option, lambda text: bench.editor.type_option(option.name, text))
        self.input.setFixedHeight(22)
        if option.type is str:  # several numbers
            self.input.setFixedWidth(_WIDE)
        self.revert = Button(tooltip="Back to the model's own value")
        self.revert.setIcon(icon("undo-variant", "edited"))
        self.revert.clicked.connect(lambda: bench.editor.set_option(option.name, None))
        restarts = "A change starts the run over." if option.effect is Effect.RESTART else ""
        self.setToolTip(tip(option.name, option.help, restarts))
        self.input.setToolTip(self.toolTip())
        self.setLayout(row(self.name, self.revert, self.input, stretch=self.name))

    def show_property(self, shown: Property, edited: bool) -> None:
        self.input.show_value(shown.value)
        self.revert.setVisible(edited)
        set_role(self.name, "edited" if edited else "")


class SelectionPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.scroller = Scroller()
        self.editors: dict[str, PropertyEditor] = {}  # by the setting's name
        self._properties = Properties(bench)
        self.bind(self._properties)
        self._outline: object = None
        self._values: list[Text] = []
        self.setLayout(column(self.scroller))
        self._build([], [])

    def show_variant(self, variant: VariantState) -> None:
        self._properties.refresh()
        sections, properties = describe(variant, self.bench.selection), self._properties.shown
        facts = [(heading, [name for name, _ in facts]) for heading, facts in sections]
        if (outline := (facts, [shown.option.name for shown in properties])) != self._outline:
            self._outline = outline
            self._build(sections, properties)
        values = (value for _, facts in sections for _, value in facts)
        for label, value in zip(self._values, values, strict=True):
            label.setText(value)
        for shown in properties:
            name = shown.option.name
            self.editors[name].show_property(shown, name in variant.frame.settings)

    def _build(self, sections: list[Section], properties: list[Property]) -> None:
        grid = QGridLayout()
        grid.setColumnStretch(1, 1)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(3)
        self._values, self.editors = [], {}
        if not sections:
            grid.addWidget(Text(_HINT, "muted", wrap=True), 0, 0, 1, 2)
        for heading, facts in sections:
            grid.addWidget(Text(breakable(heading), "heading", wrap=True), grid.rowCount(), 0, 1, 2)
            for name, _ in facts:
                line, value = grid.rowCount(), Text(wrap=True)
                value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
                grid.addWidget(Text(name, "muted"), line, 0, Qt.AlignmentFlag.AlignTop)
                grid.addWidget(value, line, 1)
                self._values.append(value)
            for shown in properties:
                if heading.lower().startswith(shown.part):
                    editor = self.editors[shown.option.name] = PropertyEditor(self.bench, shown)
                    grid.addWidget(editor, grid.rowCount(), 0, 1, 2)
        self.scroller.show_page(padded(column(grid, None), down=6))
