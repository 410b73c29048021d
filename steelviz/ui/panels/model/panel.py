"""The open model: its tree, sliders for its joints and actuators, and its keyframes."""

from collections.abc import Iterator

from PySide6.QtWidgets import QButtonGroup, QStackedWidget, QWidget

from steelviz.protocol.state import VariantState
from steelviz.ui.panels.model.sliders import SliderList
from steelviz.ui.panels.model.tree import ModelTree
from steelviz.ui.widgets.basic import Button, Choice, Field, Text, column, padded, row
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.panels.model.panel import ModelParts
from steelviz.workbench.panels.model.sliders import (
    KEYFRAME,
    load_keyframe,
)
from steelviz.workbench.workbench import Workbench

_PAGES = {
    "Tree": "The bodies, joints and shapes. Click one to edit it in the Inspector.",
    "Joints": "Pose the joints, while paused too",
    "Actuators": "Set what the actuators drive towards. They act while the run plays.",
}


class ModelPanel(Panel):
    INTERVAL = 0.1

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.parts = ModelParts(bench)
        self.bind(self.parts)
        self._describing: Iterator[None] = iter(())

        self.tree = ModelTree(bench)
        self.joints = SliderList(bench, "This model has no hinge or slide.")
        self.actuators = SliderList(bench, "No actuators. A scene's controls are under Options.")
        self.search = Field(
            "Find", "Find bodies, joints, shapes and actuators by name (Esc clears it)"
        )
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
        self.search.textChanged.connect(lambda text: setattr(self.parts, "query", text))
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
        parts, keyframe = self.parts, variant.frame.settings.get(KEYFRAME)
        if (entries := parts.describe(variant)) is not None:
            self._describing = self.tree.take(entries)
            self.keyframes.clear()
            self.keyframes.addItems(parts.keyframes)
            self._keyframe_line.setVisible(bool(parts.keyframes))
        if not self.work_through(self._describing):
            return
        if not self.keyframes.view().isVisible():
            self.keyframes.setCurrentText(str(keyframe))
        page, query = self._pages.currentWidget(), parts.query
        if isinstance(page, SliderList):
            page.show_sliders(parts.joints if page is self.joints else parts.actuators, query)
            page.show_variant(variant)
        else:
            self.tree.show_matches(query)
            self.tree.show_selection()
