"""Play, step, reset and speed, with the step number and the real-time factor."""

from PySide6.QtWidgets import QMenu

from steelviz.protocol.state import SPEEDS, VariantState
from steelviz.ui.panels.timeline.step_field import StepField
from steelviz.ui.widgets.actions import Actions, add_groups, make_action
from steelviz.ui.widgets.basic import Button, Choice, Text, padded, row, set_role
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.panels.timeline.panel import TimelineModel
from steelviz.workbench.text.status import step_name, tempo
from steelviz.workbench.workbench import Workbench

_BEHIND = 0.9  # of the speed asked for


class Transport(Panel):
    def __init__(self, bench: Workbench, travel: TimelineModel, actions: Actions) -> None:
        super().__init__(bench)
        self.play = Button.of(actions.play, "primary")
        self.speed = Choice("Simulated seconds for each second of the clock (− and +)")
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        self.speed.setCurrentIndex(SPEEDS.index(bench.snapshot.speed))
        self.speed.activated.connect(lambda index: bench.set_speed(SPEEDS[index]))
        self.step = StepField(travel)
        go_to = make_action(self, "Go to a step or a time…", "Ctrl+J", self._type_step)
        self.menu_actions = {"Time": [go_to]}
        self.time = _readout("000.000 s", "Simulated time")
        self.tempo = _readout("0.00× real time", "As measured; amber if the machine falls behind")

        overlays = Button("layers-outline", "Choose what is drawn over the bodies").with_text()
        overlays.setText("Overlays")
        overlays.setPopupMode(Button.ToolButtonPopupMode.InstantPopup)
        overlays.setMenu(QMenu(overlays, toolTipsVisible=True))
        overlays.menu().addActions(list(actions.overlays.values()))
        add_groups(overlays.menu(), actions.aids.of_drawing)
        self.overlays = overlays

        layout = row(
            *(
                Button.of(actions.reset),
                Button.of(actions.back),
                self.play,
                Button.of(actions.step),
            ),
            *(self.speed, self.step, self.time, self.tempo, None),
            *(overlays, Button.of(actions.ghosts), Button.of(actions.frame)),
        )
        layout.setSpacing(4)
        self.setLayout(padded(layout, 6, 4))

    def refresh(self) -> None:
        if not self.speed.view().isVisible():
            self.speed.setCurrentIndex(SPEEDS.index(self.bench.snapshot.speed))
        super().refresh()

    def show_variant(self, variant: VariantState) -> None:
        snapshot = self.bench.snapshot
        self.step.show_step(step_name(variant.frame))
        self.time.setText(f"{variant.frame.time:.3f} s")
        self.tempo.setText(tempo(snapshot))
        factor = snapshot.real_time_factor
        behind = factor is not None and factor < _BEHIND * snapshot.speed
        set_role(self.tempo, "edited" if behind else "muted")

    def _type_step(self) -> None:
        self.step.setFocus()
        self.step.selectAll()


def _readout(widest: str, tooltip: str) -> Text:
    """Its size is fixed, so that a changing number moves nothing and needs no new layout."""
    label = Text(widest)
    label.setIndent(8)
    label.setToolTip(tooltip)
    label.ensurePolished()
    label.setFixedSize(label.sizeHint())
    label.clear()
    return label
