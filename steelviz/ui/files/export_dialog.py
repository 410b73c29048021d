"""Asks what an export is to hold: which variants, which steps, and a picture's size."""

from enum import Flag, auto

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QWidget,
)

from steelviz.protocol.state import SPEEDS
from steelviz.protocol.video_settings import VideoSettings
from steelviz.render.still import SIDES
from steelviz.render.video import RATES
from steelviz.ui.widgets.basic import Choice, Text, column, padded, row, set_role, tip
from steelviz.ui.widgets.theme import variant_dot
from steelviz.workbench.exports import ExportRange
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.workbench import Workbench

_MOST_LINES = 6  # of the list of variants, before it scrolls


class ExportQuestions(Flag):
    STEPS = auto()
    SIZE = auto()
    VIDEO = STEPS | SIZE


class ExportDialog(QDialog):
    """Its ranges are those of the moment at which it opens."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        asks: ExportQuestions,
        bench: Workbench,
        viewer: ViewportController,
    ) -> None:
        super().__init__(parent)
        self._asks, self._viewer, self._states = asks, viewer, bench.snapshot.variants
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(440)

        self.variants = self._list_variants()
        self.first = _number(self, "The first step, counted in the first of the ticked variants")
        self.last = _number(self, "The last step")
        self.across, self.down = (
            _number(self, f"The picture's {side}", SIDES, " px") for side in ("width", "height")
        )
        for box, side in zip((self.across, self.down), viewer.size, strict=True):
            box.setValue(2 * round(side * max(parent.devicePixelRatio(), 1.5) / 2))
        self.fps = _number(self, "The pictures in a second of video", RATES, " frames/s")
        self.fps.setValue(30)
        self.speed = Choice("Simulated seconds in a second of video")
        self.speed.addItems([f"{speed:g}× real time" for speed in SPEEDS])
        self.speed.setCurrentIndex(SPEEDS.index(bench.snapshot.speed))
        self.summary = Text(role="muted", wrap=True)
        buttons = QDialogButtonBox()
        self.export = buttons.addButton("Export…", QDialogButtonBox.ButtonRole.AcceptRole)
        self.export.setToolTip("Choose the file")
        self.export.setDefault(True)
        buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole).setToolTip("Esc")

        form = QFormLayout()
        form.addRow("Variants", self.variants)
        form.addRow("Steps", steps := row(self.first, Text("to"), self.last, None))
        form.addRow("Size", size := row(self.across, Text("×"), self.down, None))
        form.addRow("Video", video := row(self.fps, self.speed, None))
        for line, wanted in (
            (steps, ExportQuestions.STEPS),
            (size, ExportQuestions.SIZE),
            (video, ExportQuestions.VIDEO),
        ):
            form.setRowVisible(line, wanted in asks)
        layout = padded(column(form, self.summary, None, buttons), 14, 12)
        layout.setSpacing(10)
        self.setLayout(layout)

        self._offer_steps()
        self.variants.itemChanged.connect(self._offer_steps)
        for changed in (self.first.valueChanged, self.last.valueChanged, self.speed.activated):
            changed.connect(self._summarize)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)

    @property
    def part(self) -> ExportRange:
        steps = range(self.first.value(), self.last.value() + 1)
        whole = steps == range(self.first.minimum(), self.last.maximum() + 1)
        return ExportRange(self._ticked(), None if whole else steps)

    @property
    def shooting(self) -> VideoSettings:
        size, speed = (self.across.value(), self.down.value()), SPEEDS[self.speed.currentIndex()]
        return VideoSettings(
            self._viewer.view(), *size, self.fps.value(), speed, self._viewer.tracking
        )

    def _list_variants(self) -> QListWidget:
        variants = QListWidget()
        variants.setToolTip("Tick the variants to export. Their ghosts go with them.")
        variants.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        variants.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for index, state in enumerate(self._states):
            item = QListWidgetItem(variant_dot(index), state.title, variants)
            item.setToolTip(tip(state.title))
            item.setCheckState(Qt.CheckState.Checked)
        variants.ensurePolished()
        lines = min(variants.count(), _MOST_LINES)
        variants.setFixedHeight(lines * variants.sizeHintForRow(0) + 2 * variants.frameWidth() + 4)
        return variants

    def _ticked(self) -> list[int]:
        states = (self.variants.item(i).checkState() for i in range(self.variants.count()))
        return [index for index, state in enumerate(states) if state is Qt.CheckState.Checked]

    def _offer_steps(self) -> None:
        """A video is of the steps that history keeps. Samples reach further back."""
        if ticked := self._ticked():
            timeline = self._states[ticked[0]].frame.timeline
            first = timeline.first if self._asks is ExportQuestions.VIDEO else 0
            to_the_end = self.last.value() == self.last.maximum()
            for box in (self.first, self.last):
                box.setRange(first, max(timeline.last - 1, first))
            if to_the_end:
                self.last.setValue(self.last.maximum())
        self._summarize()

    def _summarize(self) -> None:
        ticked, first, last = self._ticked(), self.first.value(), self.last.value()
        fault = "" if ticked else "Tick a variant."
        fault = fault or ("The last step comes before the first." if last < first else "")
        self.summary.setText(fault or self._describe(ticked[0], first, last))
        set_role(self.summary, "alert" if fault else "muted")
        self.export.setEnabled(not fault)

    def _describe(self, variant: int, first: int, last: int) -> str:
        if ExportQuestions.STEPS not in self._asks:
            return "The step that is shown, with the viewport's camera and overlays."
        frame = self._states[variant].frame
        ends = frame.timeline.time
        start = ends[first - 1] if 0 < first <= len(ends) else frame.samples.time[:1].sum()
        stop = ends[last] if last < len(ends) else start
        span = f"From {start:.3f} s to {stop:.3f} s"
        if self._asks is not ExportQuestions.VIDEO:
            return f"{span}, at {frame.samples.fps} samples in a second."
        seconds = (stop - start) / SPEEDS[self.speed.currentIndex()]
        return f"{span}: {seconds:.1f} s of video, with the viewport's camera and overlays."


def _number(parent: QWidget, tooltip: str, values: range = range(1), unit: str = "") -> QSpinBox:
    box = QSpinBox(parent, minimum=values[0], maximum=values[-1], suffix=unit)
    box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    box.setToolTip(tooltip)
    box.setMinimumWidth(100)
    return box
