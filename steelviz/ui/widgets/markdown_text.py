"""Sentences whose names, in backticks, stand out. All else stays as it is written."""

import html
import re

from PySide6.QtCore import Qt

from steelviz.ui.widgets.basic import Text, breakable
from steelviz.ui.widgets.theme import COLORS, follow_scheme

_NAME = re.compile(r"`([^`]+)`")


class _Prose(Text):
    def __init__(self, text: str) -> None:
        super().__init__(wrap=True)
        self._escaped = html.escape(breakable(text))
        self.setTextFormat(Qt.TextFormat.RichText)
        follow_scheme(self._recolor)

    def _recolor(self) -> None:
        self.setText(_NAME.sub(rf'<font color="{COLORS["accent_ink"]}">\1</font>', self._escaped))


def prose(text: str) -> Text:
    return _Prose(text)
