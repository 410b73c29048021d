"""Conditions on the physics that stop play."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.basic import (
    Button,
    Field,
    Scroller,
    Text,
    breakable,
    button_text,
    column,
    padded,
    row,
    set_role,
)
from steelviz.ui.widgets.buttons import MenuButton, TextButton
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.turning import Turning
from steelviz.workbench.panels.breakpoints import BreakpointEntry, Breakpoints, examples
from steelviz.workbench.workbench import Workbench

_INVITATION = (
    "Play stops on the very step on which a condition becomes true, and shows the row or body. "
    "Break on a residual, an overflow, a penetration, a body's speed, a contact between two "
    "bodies, a metric or any signal, as in joint:knee:force > 80. Right-click one under Signals."
)


class BreakpointLine(QWidget):
    def __init__(self, breakpoints: Breakpoints, text: str) -> None:
        super().__init__()
        self.switch = QCheckBox()
        self.switch.setToolTip("Switch this breakpoint on or off")
        self.switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.switch.clicked.connect(lambda: breakpoints.enable(text, self.switch.isChecked()))
        self.text, self.note = Text(breakable(text), wrap=True), Text(wrap=True)
        self.remove = Button("close", "Remove this breakpoint")
        self.remove.clicked.connect(lambda: breakpoints.remove(text))
        layout = row(self.switch)
        layout.addWidget(self.text, 2)
        layout.addWidget(self.note, 3)
        layout.addWidget(self.remove)
        self.setLayout(layout)

    def show_entry(self, entry: BreakpointEntry, misfit: str) -> None:
        self.switch.setChecked(entry.enabled)
        self.text.setEnabled(entry.enabled)
        if misfit:
            note = misfit
        elif hit := entry.hit:
            note = f"Stopped on step {hit.step:,}: {hit.reason.removeprefix(f'{hit.text}: ')}"
        else:
            note = "Not hit yet" if entry.enabled else "Off"
        self.note.setText(breakable(note))
        set_role(self.note, "alert" if misfit else "edited" if entry.hit else "muted")


class BreakpointsPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.breakpoints = Breakpoints(bench)
        self.bind(self.breakpoints)
        self.lines: dict[str, BreakpointLine] = {}
        self._shown: object = None

        new = make_action(self, "New breakpoint…", "F9", self.begin_typing, "octagon-outline")
        self.menu_actions = {"Run": [new]}
        self.field = Field(
            "Stop when… for example, penetration > 2 mm", "Type a condition, and press Enter (F9)"
        )
        self.add = TextButton("Add", "plus", "Add this breakpoint", "primary")
        self.examples = MenuButton("Examples", "chevron-down", "Start from an example")
        self.menu = self.examples.choices
        self.everywhere = QCheckBox("All variants")
        self.everywhere.setToolTip("Watch every variant, and not only the focused one")
        self.everywhere.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.refusal = Text(role="alert", wrap=True)
        self._hint = Text(_INVITATION, "muted", wrap=True)
        self._page = padded(column(self.refusal, self._hint, None), 4, 0)
        self._page.setSpacing(2)
        self._scroller = Scroller()
        self._scroller.show_page(self._page)
        typing = row(self.field, self.add, stretch=self.field)
        head = Turning(typing, row(self.examples, self.everywhere, None), across=(1, 0))
        self.setLayout(padded(column(head, self._scroller, stretch=self._scroller), 6, 6))

        self.field.returnPressed.connect(self._add)
        self.field.textChanged.connect(self._forget_refusal)
        self.add.clicked.connect(self._add)
        self.menu.aboutToShow.connect(self._list_examples)
        self.everywhere.toggled.connect(self.breakpoints.watch_everywhere)

    def refresh_actions(self) -> None:
        self.setEnabled(self.bench.variant is not None)

    def refresh(self) -> None:
        breakpoints = self.breakpoints
        state = (breakpoints.entries, breakpoints.misfits, breakpoints.refusal)
        if state == self._shown:
            return
        self._shown = state
        texts = [entry.text for entry in breakpoints.entries]
        for text in self.lines.keys() - texts:
            self.lines.pop(text).deleteLater()
        for entry in breakpoints.entries:
            if entry.text not in self.lines:
                self._add_line(entry.text)
            self.lines[entry.text].show_entry(entry, breakpoints.misfits.get(entry.text, ""))
        self._hint.setVisible(not texts and not breakpoints.refusal)
        self.refusal.show_text(breakable(breakpoints.refusal))
        set_role(self.field, "invalid" if breakpoints.refusal else "")
        if breakpoints.refusal:
            self._scroller.verticalScrollBar().setValue(0)
            self.field.setFocus()

    def _add_line(self, text: str) -> None:
        self.lines[text] = BreakpointLine(self.breakpoints, text)
        self._page.insertWidget(self._page.count() - 1, self.lines[text])
        if self.field.text().strip() == text:  # what is refused stays there, to be mended
            self.field.clear()

    def _add(self) -> None:
        text = self.field.text()
        self.breakpoints.add(text)
        self._shown = None
        if text.strip() in self.lines:
            self.field.clear()

    def _forget_refusal(self) -> None:
        self.breakpoints.refusal = ""

    def _list_examples(self) -> None:
        self.menu.clear()
        if variant := self.bench.variant:
            for text in examples(variant, self.bench.selection):
                action = self.menu.addAction(button_text(text))
                action.triggered.connect(lambda _=False, text=text: self.begin_typing(text))

    def begin_typing(self, text: str = "") -> None:
        self.reveal_wanted.emit()
        if text:
            self.field.setText(text)
        self.field.setFocus()
