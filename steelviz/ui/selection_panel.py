"""The selected row, body and joint in numbers."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout

from steelviz.ui.controls import Scroller, Text, breakable, column, padded
from steelviz.ui.panel import Panel
from steelviz.workbench.details import Section, describe
from steelviz.workbench.snapshot import VariantState
from steelviz.workbench.workbench import Workbench

_HINT = "Double-click a body or a row's mark in the viewport, or click a row in the table."


class SelectionPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._scroller = Scroller()
        self._outline: list[tuple[str, list[str]]] = []
        self._values: list[Text] = []
        self.setLayout(column(self._scroller))
        self._build([])

    def show_variant(self, variant: VariantState) -> None:
        sections = describe(variant, self.bench.selection)
        outline = [(heading, [name for name, _ in facts]) for heading, facts in sections]
        if outline != self._outline:
            self._outline = outline
            self._build(sections)
        values = (value for _, facts in sections for _, value in facts)
        for label, value in zip(self._values, values, strict=True):
            label.setText(value)

    def _build(self, sections: list[Section]) -> None:
        grid = QGridLayout()
        grid.setColumnStretch(1, 1)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(3)
        self._values = []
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
        self._scroller.show_page(padded(column(grid, None), down=6))
