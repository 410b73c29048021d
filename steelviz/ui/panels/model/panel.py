"""The open model: its tree, sliders for its joints and actuators, and its keyframes."""

from collections.abc import Iterator
from dataclasses import replace

from PySide6.QtWidgets import QButtonGroup, QStackedWidget, QWidget

from steelviz.protocol.state import VariantState
from steelviz.sim.data.world_labels import copies_of, one_copy
from steelviz.ui.panels.model.sliders import SliderList
from steelviz.ui.panels.model.tree import ModelTree
from steelviz.ui.widgets.basic import Button, Choice, Field, Text, column, padded, row
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.panels.model.sliders import (
    KEYFRAME,
    ActuatorControl,
    JointControl,
    actuator_sliders,
    joint_sliders,
    load_keyframe,
)
from steelviz.workbench.panels.model.tree import outline
from steelviz.workbench.workbench import Workbench

_PAGES = {
    "Tree": "The bodies and their joints. Click one to select it, and edit it under Selection.",
    "Joints": "Pose the joints, while paused too",
    "Actuators": "Set what the actuators drive towards. They act while the run plays.",
}


class ModelPanel(Panel):
    INTERVAL = 0.1

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._model: object = None
        self._describing: Iterator[None] = iter(())
        self._joints: list[JointControl] = []
        self._actuators: list[ActuatorControl] = []

        self.tree = ModelTree(bench)
        self.joints = SliderList(bench, "This model has no hinge or slide.")
        self.actuators = SliderList(bench, "No actuators. A scene's controls are under Options.")
        self.search = Field("Find", "Find bodies, joints and actuators by name (Esc clears it)")
        self.keyframes = Choice("Start over from one of the file's keyframes, with its controls")
        self._keyframe_line = QWidget()
        self._keyframe_line.setLayout(
            row(Text("Keyframe", "muted"), self.keyframes, stretch=self.keyframes)
        )
        self._keyframe_line.hide()
        self._pages, group = QStackedWidget(), QButtonGroup(self)
        self.tabs = {title: Button(tooltip=words) for title, words in _PAGES.items()}
        pages = self.tree, self.joints, self.actuators
        for index, ((title, tab), page) in enumerate(zip(self.tabs.items(), pages, strict=True)):
            tab.setText(title)
            tab.setCheckable(True)
            tab.setChecked(index == 0)
            group.addButton(tab, index)
            self._pages.addWidget(page)
        head = row(*self.tabs.values(), self.search, stretch=self.search)
        head.setSpacing(1)
        lines = column(head, self._keyframe_line, self._pages, stretch=self._pages)
        self.setLayout(padded(lines, 6, 6))

        group.idClicked.connect(self._pages.setCurrentIndex)
        group.idClicked.connect(lambda _: self.refresh())
        self.search.textChanged.connect(lambda _: self.refresh())
        self.keyframes.textActivated.connect(lambda name: load_keyframe(bench, name))
        bench.opened.connect(self._start_over)
        bench.updated.connect(self._keep_holding)

    def _start_over(self) -> None:
        snapshot = self.bench.snapshot
        if not snapshot.reopened:
            self.search.clear()
            if snapshot.scene and snapshot.scene.is_robot:
                self.reveal_wanted.emit()

    def _keep_holding(self) -> None:
        if self.bench.snapshot.playing:
            self.joints.keep_holding()

    def show_variant(self, variant: VariantState) -> None:
        keyframe = variant.frame.settings.get(KEYFRAME)
        geometry, body = variant.frame.geometry, self.bench.selection.find_body(variant)
        world = 0 if body is None or copies_of(geometry) == 1 else int(geometry.bodies.world[body])
        if (model := (geometry, keyframe, world)) != self._model:
            self._model, self._describing = model, self._describe(variant, world)
        if not self.work_through(self._describing):
            return
        if not self.keyframes.view().isVisible():
            self.keyframes.setCurrentText(str(keyframe))
        page, query = self._pages.currentWidget(), self.search.text()
        if isinstance(page, SliderList):
            page.show_sliders(self._joints if page is self.joints else self._actuators, query)
            page.show_variant(variant)
        else:
            self.tree.show_matches(query)
            self.tree.show_selection()

    def _describe(self, variant: VariantState, world: int) -> Iterator[None]:
        """Of copies, the tree shows the selected body's world, and the sliders pose the first."""
        frame = variant.frame
        robot = None if variant.before_reload else variant.robot
        helpers = robot.helpers if robot else frozenset()
        self._joints = joint_sliders(replace(frame, geometry=one_copy(frame.geometry)), helpers)
        self._actuators = actuator_sliders(variant) if robot else []
        keyframes = variant.options.get(KEYFRAME) if robot else None
        self.keyframes.clear()
        self.keyframes.addItems(keyframes.choices if keyframes else ())
        self._keyframe_line.setVisible(self.keyframes.count() > 0)
        yield from self.tree.take(outline(one_copy(frame.geometry, world), helpers))
