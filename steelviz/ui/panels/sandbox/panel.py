"""Builds an experiment: adds and deletes bodies."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QSizePolicy

from steelviz.protocol.sources import EMPTY_WORLD
from steelviz.protocol.state import VariantState
from steelviz.sim.settings.sandbox import SIZE
from steelviz.ui.panels.sandbox.properties import Dial
from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.basic import Button, Text, column, padded, row, tip
from steelviz.ui.widgets.file_dialogs import Chosen
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.panels.sandbox.panel import SandboxModel
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Value

_SOLIDS = {
    "box": ("cube-outline", "Shift+B"),
    "sphere": ("sphere", "Shift+S"),
    "capsule": ("pill", "Shift+C"),
}
_HINT = "Add a body, or double-click one in the viewport, to move it."


class SandboxPanel(Panel):
    """While it is in sight, the gizmo moves any body. `history` has the undo and redo actions."""

    def __init__(
        self,
        bench: Workbench,
        viewer: ViewportController,
        history: Sequence[QAction],
        ask_for_robot: Callable[[Chosen], None],
    ) -> None:
        super().__init__(bench)
        self.sandboxing = sandboxing = SandboxModel(bench, viewer)
        self._viewer, self._ask = viewer, ask_for_robot

        make = partial(make_action, self)
        self.new = make("New empty world", "Ctrl+N", sandboxing.open_empty_world, "file-outline")
        adds = {
            kind: make(f"Add a {kind}", keys, partial(sandboxing.add, kind), picture)
            for kind, (picture, keys) in _SOLIDS.items()
        }
        adds["robot"] = make("Add a robot…", "Shift+R", self._ask_for_robot, "robot-industrial")
        self._adds = list(adds.values())
        self._delete = make("Delete the selected body", "Del", sandboxing.delete, "delete-outline")
        self.menu_actions = {"Sandbox": [*self._adds, self._delete]}
        self.add = {kind: _tool(kind, action) for kind, action in adds.items()}
        for action in self._adds:
            action.triggered.connect(self.reveal_wanted)

        sliding = replace(SIZE, low=0.02, high=2.0)
        self.size_dial = Dial(bench, "Next size (m)", SIZE, sliding, self._resize)
        self.size_dial.show_value(sandboxing.size)
        self.undo, self.redo, self.delete = map(_small, (*history, self._delete))
        self.heading = Text(role="heading")
        self.heading.setMinimumWidth(1)
        self.note = Text(role="muted", wrap=True)

        head = QFrame()
        head.setObjectName("edit_target")
        tools = row(*self.add.values())
        tools.setSpacing(2)
        head.setLayout(padded(column(tools, self.size_dial), down=5))
        title = row(self.heading, self.delete, self.undo, self.redo, stretch=self.heading)
        lines = column(head, padded(title, down=0), padded(row(self.note), down=0), None)
        lines.setSpacing(2)
        self.setLayout(lines)
        self.bind(sandboxing)
        self.sight_changed.connect(self._offer_gizmo)
        bench.opened.connect(self._reveal_if_empty)

    def refresh_actions(self) -> None:
        sandboxing = self.sandboxing
        for action in self._adds:
            action.setEnabled(not sandboxing.why_not)
        self._delete.setEnabled(not sandboxing.why_not and sandboxing.selected is not None)

    def _offer_gizmo(self, in_sight: bool) -> None:
        self._viewer.building = in_sight

    def _reveal_if_empty(self) -> None:
        if self.bench.request and self.bench.request.source == EMPTY_WORLD:
            self.reveal_wanted.emit()

    def show_variant(self, variant: VariantState) -> None:
        label, reason = self.sandboxing.selected, self.sandboxing.why_not
        everywhere = ", in every world" if self.sandboxing.copies > 1 else ""
        self.heading.setText("World" if label is None else label + everywhere)
        self.heading.setToolTip(tip(self.heading.text()))
        self.note.show_text(
            f"No bodies can be added: {reason}." if reason else "" if label else _HINT
        )

    def _resize(self, size: Value) -> None:
        self.sandboxing.size = float(size or 0.0)
        self.size_dial.show_value(size)

    def _ask_for_robot(self) -> None:
        def add(name: str) -> None:
            self.sandboxing.add_robot(Path(name))

        self._ask(add)


def _tool(kind: str, action: QAction) -> Button:
    action.setIconText(kind.capitalize())
    button = Button.of(action)
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
    button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return button


def _small(action: QAction) -> Button:
    button = Button.of(action)
    button.setIconSize(QSize(16, 16))
    return button
