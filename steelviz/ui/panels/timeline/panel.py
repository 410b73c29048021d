"""The timeline, with the ways to its worst steps, its branches and a fork."""

from functools import partial

from PySide6.QtWidgets import QMenu

from steelviz.protocol.state import VariantState
from steelviz.ui.panels.timeline.strip import TimelineStrip
from steelviz.ui.widgets.actions import Actions, make_action
from steelviz.ui.widgets.basic import Button, button_text, padded, row
from steelviz.ui.widgets.buttons import ListButton
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.panels.timeline.panel import MEASURES, TimelineModel
from steelviz.workbench.panels.timeline.strip import describe_branch
from steelviz.workbench.workbench import Workbench

_MOST_BRANCHES = 24  # the newest; more would not fit the screen


class TimelinePanel(Panel):
    INTERVAL = 0.125

    def __init__(self, bench: Workbench, travel: TimelineModel, actions: Actions) -> None:
        super().__init__(bench)
        self._travel = travel
        self.strip = TimelineStrip(bench, travel)
        self.branches = ListButton(
            "source-branch",
            "Branches. Playing or editing in the past starts one, and keeps the old future.",
            self._list_branches,
        )
        self.branches.with_text()
        self.worst = Button.of(actions.worst).with_text()
        self.worst_list = ListButton("chevron-down", "List the worst steps", self._list_worst)
        self.fork = Button.of(actions.fork).with_text()
        self.whole, self.loop = Button.of(actions.whole), Button.of(actions.loop)
        buttons = self.whole, self.loop, self.branches, self.worst, self.worst_list, self.fork
        layout = row(self.strip, *buttons, stretch=self.strip)
        layout.setSpacing(2)
        self.setLayout(padded(layout, 6, 0))
        self.branches.hide()
        self.bind(travel.zoom)

    def show_variant(self, variant: VariantState) -> None:
        ids = [branch.id for branch in variant.frame.timeline.branches]
        self.branches.setText(f"{ids.index(variant.frame.timeline.branch) + 1} of {len(ids)}")
        self.branches.setVisible(len(ids) > 1)
        self.strip.refresh()

    def _list_branches(self, menu: QMenu) -> None:
        if (variant := self.bench.variant) is None:
            return
        timeline = variant.frame.timeline
        for branch in timeline.branches[-_MOST_BRANCHES:]:
            switch = partial(self._travel.switch_branch, branch.id)
            action = make_action(menu, button_text(describe_branch(branch)), "", switch)
            action.setCheckable(True)
            action.setChecked(branch.id == timeline.branch)
            menu.addAction(action)

    def _list_worst(self, menu: QMenu) -> None:
        for measure in MEASURES:
            steps = self._travel.worst_steps(measure)
            menu.addSeparator()
            menu.addAction(f"By {measure}" if steps else f"No {measure} so far").setEnabled(False)
            for worst in steps:
                go = partial(self._travel.go_to_worst, worst)
                menu.addAction(make_action(menu, worst.text, "", go))
