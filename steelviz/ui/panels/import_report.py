"""A robot's import report, under the switches that answer it."""

import html
from collections.abc import Iterator
from itertools import groupby

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFrame, QGridLayout, QWidget

from steelviz.protocol.sources import SceneInfo
from steelviz.protocol.state import VariantState
from steelviz.sources.robots.report import Kind, Note
from steelviz.ui.widgets.basic import Scroller, Text, breakable, column, padded, tip
from steelviz.ui.widgets.buttons import TextButton
from steelviz.ui.widgets.markdown_text import prose
from steelviz.ui.widgets.theme import COLORS, follow_scheme
from steelviz.workbench.files.reloader import is_stale
from steelviz.workbench.panels.model.tree import named
from steelviz.workbench.workbench import Workbench

_SWITCHES = {
    "free_base": "Free the base",
    "hold_pose": "Hold the pose",
    "keep_meshes": "Keep meshes",
    "convex_parts": "Convex parts",
    "floor": "Floor",
    "self_collision": "Self-collision",
}
_HEADINGS = {
    Kind.QUESTIONED: "Check these",
    Kind.LOST: "Not carried over",
    Kind.CHANGED: "Changed",
    Kind.GUESSED: "Guessed",
}
_STALE = "The file as saved does not load. This is the last model that did. F5 shows why."
_FEW = 3  # names that show until the user asks for all


class ImportReport(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._shown: object = None
        self.building: Iterator[None] = iter(())  # the cards that are still to be made
        self.stale = Text(role="alert", wrap=True)
        self.switches: dict[str, QCheckBox] = {}
        grid = QGridLayout()
        grid.setVerticalSpacing(4)
        for index, (name, words) in enumerate(_SWITCHES.items()):
            switch = self.switches[name] = QCheckBox(words)
            switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            switch.clicked.connect(lambda on, name=name: bench.editor.set_option(name, on))
            grid.addWidget(switch, *divmod(index, 2))
        self.arguments = TextButton("", "", "")  # the window gives it the File menu's action
        grid.addWidget(self.arguments, grid.rowCount(), 0, 1, 2, Qt.AlignmentFlag.AlignLeft)
        self._scroller = Scroller()
        page = column(padded(column(self.stale, grid)), self._scroller, stretch=self._scroller)
        page.setSpacing(0)
        self.setLayout(page)

    def show_robot(self, scene: SceneInfo, variant: VariantState) -> None:
        self.stale.show_text(_STALE if is_stale(self._bench) else "")
        self.arguments.setVisible(bool(scene.arguments))
        for name, switch in self.switches.items():
            switch.setVisible(name in variant.options)
            if (option := variant.options.get(name)) and not self._bench.editor.editing:
                switch.setChecked(bool(variant.frame.settings[name]))
                switch.setToolTip(tip(name, option.help, "A change starts the run over."))
        notes = variant.robot.notes if variant.robot else ()
        if (scene.summary, notes) != self._shown:
            self._shown = scene.summary, notes
            self.building = self._build(scene.summary, notes, variant)

    def _build(
        self, summary: str, notes: tuple[Note, ...], variant: VariantState
    ) -> Iterator[None]:
        page = column(Text(breakable(summary), "muted", wrap=True), None)
        self._scroller.show_page(padded(page, down=2))

        def append(widget: QWidget) -> None:
            page.insertWidget(page.count() - 1, widget)  # before the gap at the end
            widget.show()

        for kind, group in groupby(notes, key=lambda note: note.kind):
            members = list(group)
            role = "question" if kind is Kind.QUESTIONED else "heading"
            append(Text(f"{_HEADINGS[kind]} ({len(members)})", role))
            for note in members:
                append(NoteCard(self._bench, variant, note))
                yield


class NoteCard(QFrame):
    """The names of bodies and joints are links that select them."""

    def __init__(self, bench: Workbench, variant: VariantState, note: Note) -> None:
        super().__init__()
        self._bench, self.note = bench, note
        self._selections = [named(variant.frame.geometry, name) for name in note.names]
        self.setProperty("role", "question" if note.kind is Kind.QUESTIONED else "")
        self.names = Text(role="note", wrap=True)
        self.names.setTextFormat(Qt.TextFormat.RichText)
        self.names.linkActivated.connect(self._follow)
        lines = column(prose(note.text), self.names)
        lines.setSpacing(2)
        self.setLayout(padded(lines, 6, 3))
        self._count = _FEW if len(note.names) > _FEW + 1 else len(note.names)
        follow_scheme(self._list)

    def _list(self) -> None:
        link = '<a href="{}" style="color: {}; text-decoration: none">{}</a>'.format
        texts = [html.escape(breakable(name)) for name in self.note.names[: self._count]]
        shown = [
            link(index, COLORS["ink"], text) if self._selections[index] else text
            for index, text in enumerate(texts)
        ]
        if more := len(self.note.names) - self._count:
            shown.append(link("all", COLORS["accent_ink"], f"and&nbsp;{more}&nbsp;more"))
        self.names.show_text(", ".join(shown))

    def _follow(self, target: str) -> None:
        if target == "all":
            self._count = len(self.note.names)
            self._list()
        elif selection := self._selections[int(target)]:
            self._bench.selection = selection
