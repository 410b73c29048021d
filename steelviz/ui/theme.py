"""The window's colours, icons and style sheet."""

from importlib.resources import files
from string import Template

import qtawesome
from PySide6.QtCore import QDir
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from steelviz.render.palette import to_hex, variant_color

COLORS = {
    "frame": "#11151b",
    "panel": "#1a1f28",
    "stripe": "#1e242e",
    "raised": "#242b37",
    "field": "#12161d",
    "line": "#343d4c",
    "glass": "rgba(17, 21, 27, 205)",
    "ink": "#e3e8f0",
    "muted": "#97a3b6",
    "faint": "#667286",
    "accent": "#2f7fe0",
    "accent_ink": "#7db8ff",
    "chosen": "#233c5e",
    "edited": "#ffc061",
    "alert": "#ff8a80",
    "alert_ground": "#7d2323",
}


def apply_theme(app: QApplication) -> None:
    resources = files("steelviz_resources")
    QDir.setSearchPaths("icons", [str(resources / "icons")])
    app.setStyle("Fusion")
    palette = QPalette(QColor(COLORS["raised"]), QColor(COLORS["panel"]))
    palette.setColor(QPalette.ColorRole.Base, QColor(COLORS["field"]))
    palette.setColor(QPalette.ColorRole.Highlight, QColor(COLORS["chosen"]))
    app.setPalette(palette)
    sheet = (resources / "window.qss").read_text(encoding="utf-8")
    app.setStyleSheet(Template(sheet).substitute(COLORS))
    app.setWindowIcon(QIcon("icons:steelviz.svg"))


def icon(name: str, color: str = "ink") -> QIcon:
    """A Material Design icon in one of `COLORS`."""
    made: QIcon = qtawesome.icon(
        f"mdi6.{name}", color=COLORS[color], color_disabled=COLORS["faint"]
    )
    return made


def variant_dot(index: int) -> QIcon:
    made: QIcon = qtawesome.icon("mdi6.circle", color=to_hex(variant_color(index)))
    return made
