"""Sentences whose names, in backticks, stand out. All else stays as it is written."""

import html
import re

from PySide6.QtCore import Qt

from steelviz.ui.controls import Text, breakable
from steelviz.ui.theme import COLORS

_NAME = re.compile(r"`([^`]+)`")


def prose(text: str) -> Text:
    color = COLORS["accent_ink"]
    label = Text(wrap=True)
    label.setTextFormat(Qt.TextFormat.RichText)
    label.setText(_NAME.sub(rf'<font color="{color}">\1</font>', html.escape(breakable(text))))
    return label
