"""Shows what an export of the model would change, and then writes a copy or the original."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontDatabase, QGuiApplication, QSyntaxHighlighter
from PySide6.QtWidgets import QDialog, QMessageBox, QPlainTextEdit, QPushButton, QTabWidget

from steelviz.export.results import ExportReport
from steelviz.ui.widgets.basic import Choice, Text, column, padded, row, set_role, tip
from steelviz.ui.widgets.file_dialogs import ask_to_save
from steelviz.ui.widgets.refresher import Refresher
from steelviz.ui.widgets.task_bar import TaskBar
from steelviz.ui.widgets.theme import COLORS, legible
from steelviz.workbench.panels.model_export import ModelExport

if TYPE_CHECKING:
    from steelviz.ui.window import Window

_ADDED = "#4cc38a"
_MOST_NOTES = 3  # under the difference; the rest are with what is left out


class ModelDialog(QDialog):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self.model = window, ModelExport(window.bench)
        self._shown: ExportReport | None = None
        self.setWindowTitle("Export the model")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(min(900, window.width() - 60), min(600, window.height() - 60))

        scene = window.bench.snapshot.scene
        self.what = Choice("What the file is to hold")
        if scene is not None and scene.is_robot:
            self.what.addItem(f"The edits, in {Path(scene.id).name}", False)
        self.what.addItem("The whole scene, as a new MJCF", True)
        self.what.activated.connect(lambda _: self.model.start(self.what.currentData()))
        self.bar = TaskBar(self.model)
        self.difference = _page("The lines that change")
        self.left_out = _page("What the file cannot hold, and the Python that sets it")
        self.difference.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self._colors = _DiffColors(self.difference.document())
        self.pages = QTabWidget()
        self.pages.addTab(self.difference, "Difference")
        self.pages.addTab(self.left_out, "Not in the file")
        self.notes, self.verdict = Text(role="note", wrap=True), Text(wrap=True)

        self.copy = _button("Copy the Python", "Copy the lines that set what the file cannot hold")
        self.replace = _button("Replace the original…", "")
        self.save = _button("Save a copy…", "Write a new file, and leave the original as it is")
        self.leave = _button("Close", "Write nothing")
        self.save.setDefault(True)
        self.copy.clicked.connect(self._copy_python)
        self.replace.clicked.connect(self._ask_to_replace)
        self.save.clicked.connect(self._ask_where)
        self.leave.clicked.connect(self.reject)
        self.rejected.connect(self.model.cancel)
        top = row(self.what, self.bar, stretch=self.bar)
        buttons = row(self.copy, None, self.replace, self.save, self.leave)
        parts = top, self.pages, self.notes, self.verdict, buttons
        self.setLayout(padded(column(*parts, stretch=self.pages), 12, 12))
        Refresher(self, self._refresh, None, self.model.changed)
        self.model.start()
        self._refresh()

    def _refresh(self) -> None:
        model, report = self.model, self.model.report
        self.bar.show_state(_summary(report) if report else "")
        why = model.why_not_replace
        self.replace.setEnabled(not why)
        self.replace.setToolTip(
            tip(f"Not possible: {why}" if why else "Write these lines into the robot's own files")
        )
        self.save.setEnabled(report is not None)
        self.copy.setEnabled(bool(report and report.left_out))
        is_over = report is None and model.activity is None
        gone = "Cancelled." if model.cancelled else "That variant has been closed or reloaded."
        failure = model.failure[:1].upper() + model.failure[1:]
        self.verdict.show_text(report.check.text if report else (failure or gone) * is_over)
        set_role(self.verdict, "" if report and report.check.passed else "alert")
        if report is not self._shown:
            self._show(report)
        self.notes.setVisible(bool(self.notes.text()))

    def _show(self, report: ExportReport | None) -> None:
        self._shown = report
        if report is None or self.model.result is None:
            for page in (self.difference, self.left_out, self.notes):
                page.clear()
            return
        self.what.setCurrentIndex(self.what.findData(self.model.result.is_whole_scene))
        self.difference.setPlainText(report.difference or "No line of the file changes.")
        later = report.notes[_MOST_NOTES:]
        blocks = ["\n".join(each.text for each in report.left_out), report.python, "\n".join(later)]
        text = "\n\n".join(block.rstrip() for block in blocks if block)
        self.left_out.setPlainText(text or "The file holds every setting.")
        count = len(report.left_out) + len(later)
        self.pages.setTabText(1, f"Not in the file ({count})" if count else "Not in the file")
        self.pages.setCurrentIndex(int(bool(count) and not report.difference))
        self.notes.setText("\n".join(report.notes[:_MOST_NOTES]))

    def _copy_python(self) -> None:
        if report := self.model.report:
            QGuiApplication.clipboard().setText(report.python)

    def _ask_where(self) -> None:
        def chosen(name: str) -> None:
            self._window.folder = Path(name).parent
            self.model.save_copy(Path(name))
            self.accept()

        if report := self.model.report:
            name = Path(report.file_name).name.lstrip(".")  # another machine may have proposed it
            ask_to_save(self, "Export the model", self._first_folder / name, chosen)

    @property
    def _first_folder(self) -> Path:
        """A copy beside the robot's file needs no other paths for its meshes and includes."""
        bench = self._window.bench
        if (scene := bench.snapshot.scene) and scene.is_robot and bench.link.host is None:
            return bench.absolute(scene.id).parent
        return self._window.folder

    def _ask_to_replace(self) -> None:
        if (report := self.model.report) is None:
            return
        host = self._window.bench.link.host
        box = QMessageBox(self)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setWindowTitle("Replace")
        question = "Change these files" if report.replaces[1:] else "Change this file"
        where = "?" if host is None else " on the machine that simulates?"
        box.setText("\n".join([question + where, "", *report.replaces, "", "No copy is kept."]))
        replace = box.addButton("Replace", QMessageBox.ButtonRole.DestructiveRole)
        box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
        replace.clicked.connect(self.model.replace_original)
        replace.clicked.connect(self.accept)
        box.open()


class _DiffColors(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        colors = {"+": legible(_ADDED), "-": COLORS["alert"], "@": COLORS["faint"]}
        color = COLORS["accent_ink"] if text.startswith(("--- ", "+++ ")) else colors.get(text[:1])
        self.setFormat(0, self.currentBlock().length(), QColor(color or COLORS["muted"]))


def _summary(report: ExportReport) -> str:
    if not (report.written or report.left_out):
        return "This variant has no edits."
    held, left = len(report.written), len(report.left_out)
    text = f"The {report.format} holds {held} changed setting{'s' * (held != 1)}"
    return f"{text}, and cannot hold {left}." if left else f"{text}."


def _page(tooltip: str) -> QPlainTextEdit:
    page = QPlainTextEdit()
    page.setReadOnly(True)
    page.setToolTip(tooltip)
    page.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    page.setTabStopDistance(4 * page.fontMetrics().horizontalAdvance(" "))
    return page


def _button(text: str, tooltip: str) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tooltip)
    button.setAutoDefault(False)
    return button
