"""Shows all of the selected thing, and edits it."""

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from steelviz.protocol.inspection import (
    Inspection,
    Line,
    Partners,
    Property,
    Reading,
    Remark,
    Section,
    Touch,
)
from steelviz.protocol.state import VariantState
from steelviz.sim.data.world_labels import copies_of
from steelviz.ui.panels.inspector.fields import PropertyLine, Randomize
from steelviz.ui.panels.inspector.lines import (
    HEIGHT,
    PartnersLine,
    ReadingLine,
    RemarkLine,
    TouchLine,
    wrapping,
)
from steelviz.ui.widgets.basic import Button, Scroller, Text, column, padded, row
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.theme import icon
from steelviz.workbench.panels.inspector import InspectorModel
from steelviz.workbench.workbench import Workbench

_HINT = (
    "Double-click a body or a contact's mark in the viewport, or a line of the tree or of Rows, "
    "to inspect and edit it here."
)


class InspectorPanel(Panel):
    """A line keeps its widget while others come and go, so that play does not end any typing."""

    def __init__(self, bench: Workbench, randomize: Randomize) -> None:
        super().__init__(bench)
        self.model, self._randomize = InspectorModel(bench), randomize
        self.bind(self.model)
        self.setWindowTitle("Inspector")
        self.kind, self.title = Text(role="muted"), Text(role="title", wrap=True)
        self.hint = Text(_HINT, "note", wrap=True)
        self.every_world = QCheckBox("Edit every world")
        self.every_world.setToolTip("Untick it to edit only the world of the selected thing")
        self.every_world.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.every_world.setChecked(self.model.every_world)
        self.every_world.toggled.connect(lambda on: setattr(self.model, "every_world", on))
        self.scroller, self._lines = Scroller(), column()
        self._lines.setSpacing(2)
        self._widgets: dict[Hashable, QWidget] = {}
        self._subject: object = None
        self.scroller.show_page(padded(column(self._lines, None), down=0))
        head = column(row(self.title, self.kind, stretch=self.title), self.hint, self.every_world)
        lines = column(padded(head, down=6), self.scroller, stretch=self.scroller)
        lines.setSpacing(0)
        self.setLayout(lines)
        self.every_world.hide()
        bench.inspector_wanted.connect(self._reveal)

    @property
    def editors(self) -> dict[str, PropertyLine]:
        """The fields that are not folded away, by their settings' names."""
        return {w.setting: w for w in self._widgets.values() if isinstance(w, PropertyLine)}

    @property
    def headings(self) -> dict[str, Button]:
        return {w.text(): w for w in self._widgets.values() if isinstance(w, Button)}

    def show_variant(self, variant: VariantState) -> None:
        self.model.read()
        if (inspection := self.model.inspection) is None:
            self.scroller.setEnabled(False)  # its lines are still another thing's
        if inspection is None or self.bench.editor.editing:
            return
        is_world = inspection.kind == "World"
        self.title.setText(wrapping(inspection.title) or inspection.kind)
        self.kind.setText(inspection.kind if inspection.title else "")
        self.hint.setVisible(is_world)
        self.every_world.setVisible(not is_world and copies_of(variant.frame.geometry) > 1)
        self._show_lines(inspection, variant)
        self.scroller.setEnabled(True)
        if (subject := (inspection.kind, inspection.title)) != self._subject:
            self._subject = subject
            self.scroller.verticalScrollBar().setValue(0)

    def _reveal(self) -> None:
        self.reveal_wanted.emit()

    def _show_lines(self, inspection: Inspection, variant: VariantState) -> None:
        wanted = dict(self._keyed(inspection))
        for key in self._widgets.keys() - wanted.keys():
            gone = self._widgets.pop(key)
            self._lines.removeWidget(gone)
            gone.hide()
            gone.deleteLater()
        for place, (key, item) in enumerate(wanted.items()):
            if key not in self._widgets:
                self._widgets[key] = self._make(item)
            widget = self._widgets[key]
            if self._lines.indexOf(widget) != place:
                self._lines.removeWidget(widget)
                self._lines.insertWidget(place, widget)
            self._update(widget, item, variant)

    def _keyed(self, inspection: Inspection) -> Iterator[tuple[Hashable, Section | Line]]:
        seen: Counter[Hashable] = Counter()
        for section in inspection.sections:
            if section.lines and section.title:
                yield section.title, section
            for line in () if self.model.is_folded(section) else section.lines:
                key = section.title, _identity(line)
                seen[key] += 1
                yield (key, seen[key]), line

    def _make(self, item: Section | Line) -> QWidget:
        match item:
            case Section():
                heading = Button(tooltip="Fold or unfold", role="group").with_text()
                heading.setText(item.title)
                heading.setCheckable(True)
                heading.setFixedHeight(HEIGHT + 4)
                heading.clicked.connect(lambda folded: self.model.fold(item.title, folded))
                return heading
            case Property():
                change = partial(self.model.change, item)
                return PropertyLine(self.bench, item, change, self._randomize)
            case Reading():
                return ReadingLine(item, self.model.select)
            case Touch():
                return TouchLine(self.model.select)
            case Remark():
                return RemarkLine(self.bench, item)
            case Partners():
                return PartnersLine(self.bench, item)

    def _update(self, widget: QWidget, item: Section | Line, variant: VariantState) -> None:
        match widget, item:
            case Button(), Section():
                widget.setChecked(is_folded := self.model.is_folded(item))
                widget.setIcon(icon("chevron-right" if is_folded else "chevron-down", "muted"))
            case PropertyLine(), Property():
                widget.show_line(item, variant)
            case ReadingLine(), Reading():
                widget.show_line(item)
            case TouchLine(), Touch():
                widget.show_line(item)
            case RemarkLine(), Remark():
                widget.show_line(item)
            case PartnersLine(), Partners():
                widget.show_line(item)


def _identity(line: Line) -> Hashable:
    """All that a line's widget cannot change once it is made."""
    match line:
        case Property():
            return line.title, line.option, line.place
        case Reading():
            return Reading, line.title, line.link is None
        case Remark():
            return Remark, line.is_warning
    return type(line).__name__
