"""What the open scene teaches, what to look at and what to try. For a robot, its import report."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout

from steelviz.protocol.state import SessionState, VariantState
from steelviz.ui.panels.import_report import ImportReport
from steelviz.ui.widgets.basic import Scroller, Text, column, padded, row
from steelviz.ui.widgets.markdown_text import prose
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.workbench import Workbench

_WELCOME = "Pick a scene, or drop a URDF, MJCF or USD file on the window."


class LessonPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._scroller, self.report = Scroller(), ImportReport(bench)
        self._scroller.show_page(padded(column(Text(_WELCOME, "muted", wrap=True), None)))
        self.setLayout(column(self._scroller, self.report))
        self.report.hide()

    def refresh_actions(self) -> None:
        scene = self.bench.snapshot.scene
        self.setWindowTitle("Import report" if scene and scene.is_robot else "Lesson")

    def rebuild(self, snapshot: SessionState) -> None:
        if (scene := snapshot.scene) is None:
            return
        is_robot = scene.is_robot
        self._scroller.setVisible(not is_robot)
        self.report.setVisible(is_robot)
        if is_robot:
            return
        page = column(
            Text(scene.title, "title", wrap=True),
            prose(scene.summary),
            Text("Look at", "heading"),
            *map(_bullet, scene.look_at),
            Text("Try", "heading"),
            *map(_bullet, scene.try_this),
            None,
        )
        self._scroller.show_page(padded(page))

    def show_variant(self, variant: VariantState) -> None:
        if (scene := self.bench.snapshot.scene) and scene.is_robot:
            if variant.before_reload:  # the report is on the file as it is now
                variant = self.bench.snapshot.variants[0]
            self.report.show_robot(scene, variant)
            self.work_through(self.report.building)


def _bullet(sentence: str) -> QHBoxLayout:
    mark, text = Text("•", "muted"), prose(sentence)
    mark.setAlignment(Qt.AlignmentFlag.AlignTop)
    return row(mark, text, stretch=text)
