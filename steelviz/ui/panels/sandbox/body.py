"""The lines of the Sandbox panel for the selected body's size and pose, and for snapping."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox

from steelviz.sim.data.solids import LARGEST, SMALLEST
from steelviz.sim.settings.notations import FARTHEST
from steelviz.ui.panels.sandbox.fields import Form, Number, Triple, side_by_side, unit_text
from steelviz.ui.widgets.basic import Button, tip
from steelviz.workbench.panels.sandbox.body import BodyModel
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.viewport.snapping import Snap
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Option

_SIZE = Option("size", 1.0, "Its length along its own {}.", "m", low=SMALLEST, high=LARGEST)
_POSITION = Option("position", 0.0, "Its {} in the world.", "m", low=-FARTHEST, high=FARTHEST)
_ROTATION = Option(
    "rotation",
    0.0,
    "Its turn about the world's {}. It is turned about x, then y, then z.",
    "°",
    low=-360.0,
    high=360.0,
)
_STEP = replace(_SIZE, name="step", help="The gizmo moves a body on a grid of this step.")
_ANGLE = replace(_ROTATION, name="angle", help="The gizmo turns a body by this much.", low=0.01)


class BodyForm(Form):
    def __init__(self, bench: Workbench, viewer: ViewportController) -> None:
        super().__init__()
        self.model = model = BodyModel(bench, viewer)
        self._viewer, self._snap = viewer, Snap()
        self.sides = Triple(bench, _SIZE, model.set_size)
        self.position = Triple(bench, _POSITION, model.set_position)
        self.rotation = Triple(bench, _ROTATION, model.set_angle)
        self.lock = Button("link-variant", "Keep its proportions when one length is changed")
        self.lock.setCheckable(True)
        self.lock.toggled.connect(lambda on: setattr(model, "keeps_proportions", on))
        self.ground = Button("arrow-collapse-down", "Set it down on what is below it")
        self.ground.clicked.connect(model.set_down)

        self.snaps = QCheckBox("Snap")
        self.snaps.setToolTip(tip("Round the gizmo's moves and turns to these steps."))
        self.snaps.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.snaps.toggled.connect(lambda _: self._use(self._snap))
        self.step = Number(bench, _STEP, lambda step: self._use(self._snap._replace(step=step)))
        self.angle = Number(bench, _ANGLE, lambda by: self._use(self._snap._replace(angle=by)))

        self.add_line("Size (m)", self.sides, self.lock)
        self.add_line("Position (m)", self.position, self.ground)
        self.add_line("Rotation (°)", self.rotation)
        steps = side_by_side(self.step, unit_text("m"), self.angle, unit_text("°"))
        self.add_line(self.snaps, steps)

    def refresh(self, can_build: bool) -> None:
        solid = self.model.solid if can_build else None
        self.show_line(self.sides, solid is not None)
        self.sides.show_numbers(solid.size if solid else None)
        self.position.show_numbers(self.model.position)
        self.rotation.show_numbers(self.model.angles)
        self.step.show_number(self._snap.step)
        self.angle.show_number(self._snap.angle)

    def _use(self, snap: Snap) -> None:
        self._snap = snap
        self._viewer.snap = snap if self.snaps.isChecked() else None
