"""The lines of the Sandbox panel that make a joint, and those that change one."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSizePolicy, QWidget

from steelviz.sim.settings.notations import FARTHEST
from steelviz.sim.settings.sandbox import JOINTS
from steelviz.ui.panels.sandbox.fields import Form, Names, Triple, side_by_side, unit_text
from steelviz.ui.widgets.basic import Button, Text, column, row
from steelviz.ui.widgets.buttons import TextButton
from steelviz.workbench.panels.sandbox.joints import JointsModel
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Option

_PLACE = Option(
    "place", 0.0, "The joint's {} in the frame of its body.", "m", low=-FARTHEST, high=FARTHEST
)
_AXES = dict(
    zip(("x", "y", "z", "−x", "−y", "−z"), np.vstack([np.eye(3), 0.0 - np.eye(3)]), strict=True)
)
_CLOSES = "It closes a loop, and so has no limits, spring or drive."


class JointsForm(QWidget):
    def __init__(
        self,
        bench: Workbench,
        viewer: ViewportController,
        model: JointsModel,
        joins: Mapping[str, QAction],
    ) -> None:
        super().__init__()
        self._model, self._viewer = model, viewer
        self.partner = Names("What the next joint joins this body to", model.choose_partner)
        self.join = {kind: Button.of(action, "chip") for kind, action in joins.items()}
        for button in self.join.values():
            button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        making = Form()
        making.add_line("Join to", self.partner)

        self.chosen = Names("The joint of this body to change", model.select)
        self.kind = Names("Change it into another kind of joint", model.set_kind)
        self.to = Names("What it joins its body to", model.set_partner)
        self.place = Triple(bench, _PLACE, model.set_place)
        self.axis = Names("Its axis, among those of its body", lambda n: model.set_axis(_AXES[n]))
        self.axis.setPlaceholderText("another")
        self.remove = Button("link-variant-off", "Remove this joint")
        self.remove.clicked.connect(model.remove)
        self.pick = Button("crosshairs-gps", "Click its place in the viewport")
        self.pick.setCheckable(True)
        self.pick.clicked.connect(model.toggle_picking)
        self.inspect = Button("tune-variant", "Show its limits, spring and drive in the Inspector")
        self.inspect.clicked.connect(lambda: model.select(self.chosen.currentText()))
        self.holds = Text()
        self.holds.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.note = Text(role="note", wrap=True)
        self.reopen = TextButton("Close it elsewhere", "", "Let another joint close this loop")
        self.reopen.clicked.connect(model.move_into_the_tree)

        self.form = form = Form()
        form.add_line("Joint", side_by_side(self.chosen, self.kind), self.remove)
        form.add_line("Joins", side_by_side(self.holds, unit_text("to"), self.to), self.inspect)
        form.add_line("Place (m)", self.place, self.pick)
        form.add_line("Axis", self.axis)
        buttons = side_by_side(*self.join.values())
        lines = column(making, buttons, form, row(self.note, self.reopen, stretch=self.note))
        lines.setSpacing(4)
        self.setLayout(lines)

    def refresh(self) -> None:
        model = self._model
        self.partner.show_names(model.partners_of(model.body), model.partner)
        joint = model.joint
        self.form.setVisible(joint is not None)
        self.reopen.setVisible(joint is not None and joint.closes_loop)
        if joint is None:
            self.note.hide()
            return
        self.chosen.show_names([each.label for each in model.own], joint.label)
        self.kind.show_names(JOINTS, joint.kind)
        self.holds.setText(joint.body)
        self.to.show_names(model.partners_of(joint.body), joint.to)
        self.place.show_numbers(np.array(joint.at))
        self.pick.setChecked(self._viewer.picking is not None)
        named = (name for name, axis in _AXES.items() if np.allclose(axis, joint.axis))
        self.axis.show_names(list(_AXES), next(named, ""))
        self.form.show_line(self.place, joint.kind != "weld")
        self.form.show_line(self.axis, joint.kind in ("hinge", "slide"))
        self.note.show_text(_CLOSES if joint.closes_loop else "")
