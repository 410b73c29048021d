"""Builds an experiment: adds, sizes, places, joins and deletes bodies."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QGridLayout, QSizePolicy

from steelviz.formats.suffixes import MESHES, ROBOTS
from steelviz.protocol.sources import EMPTY_WORLD
from steelviz.protocol.state import VariantState
from steelviz.ui.panels.sandbox.body import BodyForm
from steelviz.ui.panels.sandbox.joints import JointsForm
from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.basic import Button, Scroller, Text, column, padded, row, tip
from steelviz.ui.widgets.file_dialogs import Chosen
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.panels.sandbox.joints import JointsModel
from steelviz.workbench.panels.sandbox.panel import SandboxModel
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.workbench import Workbench

AskWhich = Callable[[str, Mapping[str, Iterable[str]], Chosen], None]

_SOLIDS = {
    "box": ("cube-outline", "Shift+B"),
    "sphere": ("sphere", "Shift+S"),
    "capsule": ("pill", "Shift+C"),
    "cylinder": ("cylinder", ""),
}
_JOINTS = {
    "hinge": ("a hinge", "Shift+H"),
    "slide": ("a slide", "Shift+L"),
    "ball": ("a ball joint", "Shift+O"),
    "weld": ("a weld", "Shift+F"),
}
_TOOLS_IN_A_ROW = 3
_HINT = "Add a body, or double-click one in the viewport, to size, place and join it."


class SandboxPanel(Panel):
    """While it is in sight, the gizmo moves any body. `history` has the undo and redo actions."""

    def __init__(
        self,
        bench: Workbench,
        viewer: ViewportController,
        history: Sequence[QAction],
        ask_which: AskWhich,
    ) -> None:
        super().__init__(bench)
        self.sandboxing = sandboxing = SandboxModel(bench, viewer)
        self.joining = joining = JointsModel(bench, viewer)
        self._viewer = viewer

        def from_file(kind: str, ends: Sequence[str], add: Callable[[Path], None]) -> None:
            ask_which(f"Add a {kind}", {f"{kind.capitalize()} files": ends}, lambda n: add(Path(n)))

        make = partial(make_action, self)
        self.new = make("New empty world", "Ctrl+N", sandboxing.open_empty_world, "file-outline")
        adds = {
            kind: make(f"Add a {kind}", keys, partial(sandboxing.add, kind), picture)
            for kind, (picture, keys) in _SOLIDS.items()
        }
        for kind, keys, picture, ends, add in (
            ("mesh", "Shift+M", "vector-triangle", MESHES, sandboxing.add_mesh),
            ("robot", "Shift+R", "robot-industrial", ROBOTS, sandboxing.add_robot),
        ):
            adds[kind] = make(f"Add a {kind}…", keys, partial(from_file, kind, ends, add), picture)
        joins = {
            kind: make(f"Join with {words}", keys, partial(joining.join, kind))
            for kind, (words, keys) in _JOINTS.items()
        }
        twin = make("Duplicate the selected body", "Ctrl+D", sandboxing.duplicate, "content-copy")
        delete = make("Delete the selected body", "Del", sandboxing.delete, "delete-outline")
        self._adds, self._of_a_body = list(adds.values()), [*joins.values(), twin, delete]
        self.menu_actions = {"Sandbox": [*self._adds, *self._of_a_body]}
        for kind, action in (adds | joins).items():
            action.setIconText(kind.capitalize())
            action.triggered.connect(self.reveal_wanted)

        self.add = {kind: _tool(action) for kind, action in adds.items()}
        self.undo, self.redo, self.duplicate, self.delete = map(_small, (*history, twin, delete))
        self.heading = Text(role="heading")
        self.heading.setMinimumWidth(1)
        self.note = Text(role="muted", wrap=True)
        self.body, self.joints = BodyForm(bench, viewer), JointsForm(bench, viewer, joining, joins)
        self.scroller = Scroller()
        self.scroller.show_page(padded(column(self.note, self.body, self.joints, None), down=2))

        head = QFrame()
        head.setObjectName("edit_target")
        tools = QGridLayout(head)
        tools.setContentsMargins(8, 3, 8, 3)
        tools.setSpacing(0)
        for place, button in enumerate(self.add.values()):
            tools.addWidget(button, *divmod(place, _TOOLS_IN_A_ROW))
        buttons = self.duplicate, self.delete, self.undo, self.redo
        title = row(self.heading, *buttons, stretch=self.heading)
        lines = column(head, padded(title, down=0), self.scroller)
        lines.setSpacing(2)
        self.setLayout(lines)
        for model in (sandboxing, joining):
            self.bind(model)
        self.sight_changed.connect(self._offer_gizmo)
        bench.opened.connect(self._reveal_if_empty)

    def refresh_actions(self) -> None:
        can_build = not self.sandboxing.why_not
        for action in self._adds:
            action.setEnabled(can_build)
        for action in self._of_a_body:
            action.setEnabled(can_build and self.sandboxing.selected is not None)

    def show_variant(self, variant: VariantState) -> None:
        label, reason = self.sandboxing.selected, self.sandboxing.why_not
        everywhere = ", in every world" if self.sandboxing.copies > 1 else ""
        self.heading.setText("World" if label is None else label + everywhere)
        self.heading.setToolTip(tip(self.heading.text()))
        self.note.show_text(
            f"No bodies can be added: {reason}." if reason else "" if label else _HINT
        )
        self.body.setVisible(label is not None)
        self.joints.setVisible(label is not None and not reason)
        if not reason:
            self.joining.read()
        if label is not None and not self.bench.editor.editing:  # or a typed number would flicker
            self.body.refresh(not reason)
            self.joints.refresh()

    def _offer_gizmo(self, in_sight: bool) -> None:
        self._viewer.building = in_sight
        if not in_sight:
            self._viewer.picking = None

    def _reveal_if_empty(self) -> None:
        if self.bench.request and self.bench.request.source == EMPTY_WORLD:
            self.reveal_wanted.emit()


def _tool(action: QAction) -> Button:
    button = _small(action).with_text()
    button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return button


def _small(action: QAction) -> Button:
    button = Button.of(action)
    button.setIconSize(QSize(16, 16))
    return button
