"""The attached controller: its controls as sliders, the keys that steer it, and how it fits."""

from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from steelviz.protocol.state import SessionState, VariantState
from steelviz.ui.panels.model.sliders import Bar
from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.basic import Button, Scroller, Text, breakable, column, padded, row, tip
from steelviz.ui.widgets.option_editor import NumberInput, OptionEditor
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.steering import (
    Axis,
    Steering,
    controls_of,
    slider_span,
    velocity_command,
)
from steelviz.workbench.text.quantities import number, quantity
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Option

_NONE = (
    "No controller is attached. Drop a Python file, a policy's deploy.yaml or .onnx, or a CSV of "
    "targets on the window."
)
_KEYS = (
    ("Faster forwards", "Ctrl+Up", Axis.FORWARD, 1),
    ("Faster backwards", "Ctrl+Down", Axis.FORWARD, -1),
    ("Turn left", "Ctrl+Left", Axis.TURN, 1),
    ("Turn right", "Ctrl+Right", Axis.TURN, -1),
    ("Step left", "Ctrl+Shift+Left", Axis.LEFT, 1),
    ("Step right", "Ctrl+Shift+Right", Axis.LEFT, -1),
)
_HINTS = (
    ("Ctrl+↑ ↓", "forwards, backwards"),
    ("Ctrl+← →", "turn; with Shift, sideways"),
    ("X", "stand still"),
)


class ControlLine(QWidget):
    """A slider for one of the controller's numbers, and a field to type it in."""

    def __init__(self, bench: Workbench, option: Option) -> None:
        super().__init__()
        self.option, self._span = option, (0.0, 1.0)
        self.bar = Bar(option.name, option.unit)
        self.bar.moved.connect(partial(bench.editor.set_option, option.name))
        self.field = NumberInput(option, partial(bench.editor.type_option, option.name))
        self.field.setFixedSize(63, self.bar.height())
        line = row(self.bar, self.field, stretch=self.bar)
        line.setSpacing(3)
        self.setLayout(line)

    def show_variant(self, variant: VariantState) -> None:
        option = self.option
        value = cast(float, variant.frame.settings[option.name])
        if self.bar.held is None:  # or the scale would change under the mouse
            self._span = slider_span(option, value)
        self.bar.show_value(value, self._span, "ink")
        self.field.show_rounded(value)
        span = f"From {number(self._span[0])} to {quantity(self._span[1], option.unit)}."
        self.setToolTip(tip(option.name, option.help, span))
        self.field.setToolTip(self.toolTip())


class ControllerPanel(Panel):
    def __init__(self, bench: Workbench, viewer: ViewportController) -> None:
        super().__init__(bench)
        self.steering, self._viewer = Steering(bench), viewer
        self.lines: dict[str, ControlLine | OptionEditor] = {}
        self._controls: list[Option] = []
        self._attached: str | None = None
        self._began_following = False

        self.steer = [
            (make_action(self, text, keys, partial(self.steering.nudge, axis, sign)), axis)
            for text, keys, axis, sign in _KEYS
        ]
        self.stand = make_action(self, "Stand still", "X", self.steering.stop)
        self.name, self.notes = Text(wrap=True), Text(role="note", wrap=True)
        self.notes.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.attach, self.detach = Button(role="chip").with_text(), Button(role="chip").with_text()
        self.follow = QCheckBox("The camera follows (T)")
        self.follow.setToolTip("Keep the robot in the picture as it moves")
        self.follow.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.follow.clicked.connect(viewer.toggle_tracking)
        self.keys = _key_hints()
        self._sliders = column()
        self._sliders.setSpacing(3)
        heading = row(self.name, self.detach, stretch=self.name)
        page = column(
            heading, row(self.attach, None), self._sliders, self.keys, self.follow, self.notes, None
        )
        scroller = Scroller()
        scroller.show_page(padded(page))
        self.setLayout(column(scroller))
        self.bind(viewer)

    @property
    def steering_actions(self) -> list[QAction]:
        return [*(action for action, _ in self.steer), self.stand]

    def offer(self, attach: QAction, detach: QAction) -> None:
        """Give its two buttons the File menu's actions."""
        self.attach.setDefaultAction(attach)
        self.detach.setDefaultAction(detach)

    def refresh_actions(self) -> None:
        """Enable the keys, and come into sight when a controller has been attached."""
        command, request = velocity_command(self.bench), self.bench.request
        for action, axis in self.steer:
            action.setEnabled(axis in command)
        self.stand.setEnabled(bool(command))
        attached = request.controller if request else None
        if attached != self._attached:
            self._attached = attached
            self._follow_the_walker(bool(command))
            if attached:
                self.reveal_wanted.emit()

    def rebuild(self, snapshot: SessionState) -> None:
        notes = snapshot.variants[0].controller_notes if snapshot.variants else ()
        self.notes.show_text("\n\n".join(notes))

    def refresh(self) -> None:
        attached = self._attached
        self.name.setText(breakable(Path(attached).name) if attached else _NONE)
        self.name.setToolTip(tip(attached) if attached else "")
        self.attach.setVisible(not attached)
        for widget in (self.detach, self.follow):
            widget.setVisible(bool(attached))
        self.follow.setChecked(self._viewer.tracking)
        self.keys.setVisible(self.stand.isEnabled())
        if (controls := controls_of(self.bench)) != self._controls:
            self._make_lines(controls)
        if (variant := self.bench.variant) and not self.bench.editor.editing:
            for line in self.lines.values():
                line.show_variant(variant)

    def _make_lines(self, controls: list[Option]) -> None:
        for line in self.lines.values():
            line.hide()
            line.deleteLater()
        self._controls, self.lines = controls, {}
        for option in controls:
            line = (ControlLine if option.type is float else OptionEditor)(self.bench, option)
            if isinstance(line, OptionEditor):
                line.show_help(False)
            self.lines[option.name] = line
            self._sliders.addWidget(line)

    def _follow_the_walker(self, walks: bool) -> None:
        """Follow a robot that can walk out of the picture, and stop once it has gone."""
        if walks != self._viewer.tracking and (walks or self._began_following):
            self._viewer.toggle_tracking()
            self._began_following = walks


def _key_hints() -> QWidget:
    grid, hints = QGridLayout(), QWidget()
    grid.setContentsMargins(0, 2, 0, 2)
    grid.setVerticalSpacing(2)
    grid.setHorizontalSpacing(12)
    grid.setColumnStretch(1, 1)
    for line, (keys, meaning) in enumerate(_HINTS):
        grid.addWidget(Text(keys), line, 0)
        grid.addWidget(Text(meaning, "muted", wrap=True), line, 1)
    hints.setLayout(grid)
    return hints
