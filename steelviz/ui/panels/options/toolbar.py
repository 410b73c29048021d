"""What can be done with the options as a whole: undo, presets, and copying them as Python."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from steelviz.analysis.outcomes import Snippet
from steelviz.protocol.commands.questions import WriteSnippet
from steelviz.protocol.state import NoticeLevel
from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.basic import Button, Field, Text, breakable, button_text, column, row, tip
from steelviz.ui.widgets.buttons import MenuButton, TextButton
from steelviz.ui.widgets.refresher import Refresher
from steelviz.workbench.files.presets import PresetsModel
from steelviz.workbench.undo import UndoStack
from steelviz.workbench.workbench import Workbench


class CopyWarnings(QWidget):
    """They stay until they are dismissed: a notice would go before it is read."""

    def __init__(self) -> None:
        super().__init__()
        self.text = Text(role="edited", wrap=True)
        self.dismiss = Button("close", "Dismiss")
        self.dismiss.clicked.connect(self.hide)
        self.setLayout(row(self.text, column(self.dismiss, None), stretch=self.text))
        self.hide()

    def show_warnings(self, warnings: tuple[str, ...]) -> None:
        lines = ["Copied. This would not carry over to Newton's solver:"]
        self.text.setText(breakable("\n".join(lines + [f"• {text}" for text in warnings])))
        self.setVisible(bool(warnings))


class PresetNamer(QWidget):
    """The line that asks for a new preset's name."""

    def __init__(self, shelf: PresetsModel) -> None:
        super().__init__()
        self._shelf = shelf
        self._taken: set[str] = set()
        self.field = Field("Name of the preset", "Enter saves the options, and Esc does not")
        self.save = TextButton("Save", "", "Keep these options under this name", "primary")
        self.setLayout(row(self.field, self.save, stretch=self.field))
        self.field.textChanged.connect(self._warn)
        self.field.returnPressed.connect(self._save)
        self.save.clicked.connect(self._save)
        app, leaving = QApplication.instance(), Refresher(self, self._hide_if_left)
        assert isinstance(app, QApplication)
        app.focusChanged.connect(leaving.soon)
        self.field.textChanged.connect(leaving.soon)
        self.hide()

    def begin(self) -> None:
        self._taken = set(self._shelf.summaries())
        self.field.clear()
        self.show()
        self.field.setFocus()

    def _hide_if_left(self) -> None:
        if self.isVisible() and not (self.field.hasFocus() or self.field.text()):
            self.hide()

    def _warn(self, name: str) -> None:
        self.save.setText("Replace" if name.strip() in self._taken else "Save")

    def _save(self) -> None:
        if self.field.text().strip():
            self._shelf.save(self.field.text())
        self.field.clear()
        self.field.clearFocus()


class OptionTools(QWidget):
    def __init__(self, bench: Workbench, show_warnings: Callable[[tuple[str, ...]], None]) -> None:
        super().__init__()
        self._bench, self._show_warnings = bench, show_warnings
        self._stack, self._shelf = UndoStack(bench), PresetsModel(bench)
        make = partial(make_action, self)
        self._undo = make("Undo the edit", "Ctrl+Z", self._stack.undo, "undo")
        self._redo = make("Redo the edit", "Ctrl+Shift+Z; Ctrl+Y", self._stack.redo, "redo")
        self._copy = make("Copy as Python", "Ctrl+Shift+C", self._ask_for_code, "language-python")
        self.presets = MenuButton(
            "Presets", "bookmark-outline", "Save, apply or delete a named set of options", ""
        )
        self.menu = self.presets.choices
        self.menu.aboutToShow.connect(self._list_presets)
        self._deleting = QMenu("Delete", self, toolTipsVisible=True)
        self.namer = PresetNamer(self._shelf)
        self.save_preset = make("Save these options as…", "", self.namer.begin)
        self.history = [self._undo, self._redo]
        self.menu_actions = [*self.history, self._copy, self.menu.menuAction()]

        self.undo, self.redo = Button("undo"), Button("redo")
        self.copy = TextButton(
            "Copy as Python",
            "language-python",
            "Put code on the clipboard that builds a solver with these options (Ctrl+Shift+C)",
            "",
        )
        for button, action in (
            (self.undo, self._undo),
            (self.redo, self._redo),
            (self.copy, self._copy),
        ):
            button.clicked.connect(action.trigger)
        buttons = row(self.undo, self.redo, None, self.presets, self.copy)
        buttons.setSpacing(2)
        self.setLayout(column(buttons, self.namer))
        Refresher(self, self._refresh, None, self._stack.changed)

    def _refresh(self) -> None:
        stack = self._stack
        _offer(self._undo, self.undo, stack.can_undo, "Undo (Ctrl+Z)", stack.undo_text)
        _offer(self._redo, self.redo, stack.can_redo, "Redo (Ctrl+Shift+Z)", stack.redo_text)
        for action in (self._copy, self.menu.menuAction()):
            action.setEnabled(self._bench.variant is not None)

    def _list_presets(self) -> None:
        self.menu.clear()
        self._deleting.clear()
        presets = self._shelf.summaries()
        for name, summary in presets.items():
            for menu, use in ((self.menu, self._shelf.apply), (self._deleting, self._shelf.delete)):
                action = menu.addAction(button_text(name))
                action.setToolTip(tip(summary))
                action.triggered.connect(lambda _=False, use=use, name=name: use(name))
        self.menu.addSeparator()
        self.menu.addAction(self.save_preset)
        self.menu.addMenu(self._deleting).setEnabled(bool(presets))

    def _ask_for_code(self) -> None:
        self._bench.dismiss_notices()
        self._bench.send(WriteSnippet(self._bench.key)).then(self._hand_over)

    def _hand_over(self, snippet: Snippet) -> None:
        QApplication.clipboard().setText(snippet.code)
        self._show_warnings(snippet.warnings)
        carried = "Options lists what does not carry" if snippet.warnings else "All of it carries"
        self._bench.tell(f"Copied as Python. {carried} over to Newton's solver.", NoticeLevel.INFO)


def _offer(action: QAction, button: Button, possible: bool, title: str, outcome: str) -> None:
    action.setEnabled(possible)
    button.setEnabled(possible)
    if (text := tip(title, outcome)) != button.toolTip():
        button.setToolTip(text)
