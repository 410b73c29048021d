"""What the open scene teaches, what to look at and what to try."""

import html
import re

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout

from steelviz.ui.controls import Scroller, Text, breakable, column, padded, row
from steelviz.ui.panel import Panel
from steelviz.ui.theme import COLORS
from steelviz.workbench.snapshot import Snapshot
from steelviz.workbench.workbench import Workbench

_NAME = re.compile(r"`([^`]+)`")


class LessonPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._scroller = Scroller()
        self._scroller.show_page(padded(column(Text("Pick a scene.", "muted"), None)))
        self.setLayout(column(self._scroller))

    def rebuild(self, snapshot: Snapshot) -> None:
        if (scene := snapshot.scene) is None:
            return
        page = column(
            Text(scene.title, "title", wrap=True),
            _prose(scene.summary),
            Text("Look at", "heading"),
            *map(_bullet, scene.look_at),
            Text("Try", "heading"),
            *map(_bullet, scene.try_this),
            None,
        )
        self._scroller.show_page(padded(page))


def _prose(text: str) -> Text:
    """Names in backticks stand out. All else stays as it is written."""
    color = COLORS["accent_ink"]
    label = Text(wrap=True)
    label.setTextFormat(Qt.TextFormat.RichText)
    label.setText(_NAME.sub(rf'<font color="{color}">\1</font>', html.escape(breakable(text))))
    return label


def _bullet(sentence: str) -> QHBoxLayout:
    mark, text = Text("•", "muted"), _prose(sentence)
    mark.setAlignment(Qt.AlignmentFlag.AlignTop)
    return row(mark, text, stretch=text)
