"""The window's colours, icons and style sheet, light or dark."""

from collections.abc import Callable
from enum import StrEnum
from functools import cache
from importlib.resources import files
from string import Template

import qtawesome
from PySide6.QtCore import QDir, QObject, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QTreeWidgetItem

from steelviz.render.palette import DARK, LIGHT, Theme, on_light, to_hex, variant_color

_SHADES = {  # dark, light
    "frame": ("#11151b", "#dfe4eb"),
    "panel": ("#1a1f28", "#f7f8fa"),
    "stripe": ("#1e242e", "#eff2f6"),
    "raised": ("#242b37", "#eaedf2"),
    "field": ("#12161d", "#ffffff"),
    "line": ("#343d4c", "#c8cfda"),
    "glass": ("#cd11151b", "#dcffffff"),  # the opacity comes first
    "ink": ("#e3e8f0", "#1b222c"),
    "muted": ("#97a3b6", "#525e70"),
    "faint": ("#667286", "#8691a2"),
    "accent": ("#2f7fe0", "#1f6fd0"),
    "accent_ink": ("#7db8ff", "#1459b0"),
    "primary": ("#2f7fe0", "#a3c9fa"),  # a button's ground, under icons in ink
    "primary_ink": ("#ffffff", "#10233d"),
    "chosen": ("#233c5e", "#cde0f9"),
    "edited": ("#ffc061", "#965400"),
    "edited_ground": ("#1effc061", "#30ffb02e"),
    "alert": ("#ff8a80", "#b81f1a"),
    "alert_ground": ("#7d2323", "#fbd9d6"),
    "selection": (to_hex(DARK.selection), "#b87400"),
}
_GREY = "#748094"  # stands out as much from a light panel as from a dark one
_Role = QPalette.ColorRole
_PALETTE = {
    _Role.Base: "field",
    _Role.Highlight: "chosen",
    _Role.HighlightedText: "ink",
    _Role.Link: "accent_ink",
    _Role.PlaceholderText: "faint",
}

COLORS = {name: dark for name, (dark, _) in _SHADES.items()}
"""Those of the present scheme. They change in place, so read them when painting."""


class Scheme(StrEnum):
    SYSTEM = "system"
    LIGHT = "light"
    DARK = "dark"


class _Look(QObject):
    changed = Signal()
    scheme = Scheme.SYSTEM
    light = False


_look = _Look()
_inks: dict[str, QColor] = {}  # icons paint with these very objects, and so follow the scheme


def apply_theme(app: QApplication, scheme: Scheme = Scheme.SYSTEM) -> None:
    QDir.setSearchPaths("icons", [str(files("steelviz_resources") / "icons")])
    app.setStyle("Fusion")
    app.setWindowIcon(QIcon("icons:steelviz.svg"))
    app.styleHints().colorSchemeChanged.connect(_follow_system)
    choose_scheme(scheme)


def choose_scheme(scheme: Scheme) -> None:
    _look.scheme = scheme
    hints = QApplication.styleHints()
    forced = {Scheme.LIGHT: Qt.ColorScheme.Light, Scheme.DARK: Qt.ColorScheme.Dark}
    hints.setColorScheme(forced.get(scheme, Qt.ColorScheme.Unknown))  # for the title bar
    _recolor(forced.get(scheme, hints.colorScheme()))


def follow_scheme(recolor: Callable[[], object]) -> None:
    """Call a QObject's method now, and after each change of the colours for as long as it lives."""
    _look.changed.connect(recolor)
    recolor()


def scene_theme() -> Theme:
    """The viewport's sky, ground and marks."""
    return LIGHT if _look.light else DARK


def legible(color: str) -> str:
    """A colour that was chosen for a dark ground, as the present panels need it."""
    return on_light(color) if _look.light else color


def mute(item: QTreeWidgetItem, column: int = 0) -> None:
    item.setForeground(column, QColor(_GREY))


@cache
def icon(name: str, color: str = "ink") -> QIcon:
    """A Material Design icon, in one of `COLORS` or in "#rrggbb"."""
    made: QIcon = qtawesome.icon(f"mdi6.{name}", color=_ink(color), color_disabled=_ink("faint"))
    return made


def variant_dot(index: int) -> QIcon:
    return icon("circle", to_hex(variant_color(index)))


def _ink(color: str) -> QColor:
    return _inks.setdefault(color, QColor(COLORS.get(color) or legible(color)))


def _follow_system(system: Qt.ColorScheme) -> None:
    if _look.scheme is Scheme.SYSTEM:
        _recolor(system)


def _recolor(scheme: Qt.ColorScheme) -> None:
    """Where the system does not say, the window is dark."""
    app, light = QApplication.instance(), scheme is Qt.ColorScheme.Light
    assert isinstance(app, QApplication)
    if light == _look.light and app.styleSheet():
        return
    _look.light = light
    COLORS.update({name: shades[light] for name, shades in _SHADES.items()})
    for color, ink in _inks.items():
        ink.setRgba(QColor(COLORS.get(color) or legible(color)).rgba())
    palette = QPalette(QColor(COLORS["raised"]), QColor(COLORS["panel"]))
    for role, name in _PALETTE.items():
        palette.setColor(role, QColor(COLORS[name]))
    app.setStyleSheet("")  # from one sheet straight to another, Qt takes twice as long
    app.setPalette(palette)
    sheet = (files("steelviz_resources") / "window.qss").read_text(encoding="utf-8")
    app.setStyleSheet(Template(sheet).substitute(COLORS))
    _look.changed.emit()
