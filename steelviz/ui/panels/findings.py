"""What is wrong with a run, where and when, and what cures it."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QWidget

from steelviz.analysis.findings import Finding, Severity
from steelviz.protocol.answers import CheckResult
from steelviz.protocol.state import show_value
from steelviz.sim.settings.options import Settings
from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.basic import Scroller, Text, breakable, column, padded, row, set_role
from steelviz.ui.widgets.buttons import TextButton
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.table import Heading, Index, LiveModel, Role, Table
from steelviz.ui.widgets.task_bar import TaskBar
from steelviz.ui.widgets.theme import icon
from steelviz.ui.widgets.turning import Turning
from steelviz.workbench.panels.findings import CheckTask
from steelviz.workbench.text.quantities import quantity
from steelviz.workbench.workbench import Workbench

_HEADINGS = (
    Heading("Finding", "Causes come first, and what follows from one is indented"),
    Heading("From", "When it first shows", 62, numeric=True),
    Heading("", "Whether a fix has been found", 24),
)
_LOOKS = {
    Severity.ERROR: ("alert-octagon", "alert"),
    Severity.WARNING: ("alert", "edited"),
    Severity.INFO: ("information-outline", "accent_ink"),
}
_LEAST_LIST = 66  # px, for its headings and two findings
_INVITATION = (
    "A check says what is wrong with the focused variant, where and when. It looks at all of its "
    "history, and ahead to the end of the scene. Then it tries cures, and offers those that work."
)


class FindingsModel(LiveModel):
    def __init__(self) -> None:
        super().__init__(_HEADINGS)
        self.findings: Sequence[Finding] = ()
        self._icons = {severity: icon(*look) for severity, look in _LOOKS.items()}
        self._cured = icon("wrench", "muted")

    def cell(self, line: int, column: int, role: int) -> object:
        if line >= len(self.findings):
            return None
        finding = self.findings[line]
        if role == Role.DecorationRole:
            return (self._icons[finding.severity], None, finding.fix and self._cured)[column]
        title = f"  ↳ {finding.title}" if finding.cause else finding.title
        texts = (title, quantity(round(finding.time, 3), "s"), "")
        return texts[column] if role == Role.DisplayRole else None


class FindingDetail(QWidget):
    """One finding in words. The buttons of its fix stay in sight however long they are."""

    def __init__(self) -> None:
        super().__init__()
        self.heading, self.message = Text(wrap=True), Text(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.fix = Text(wrap=True)
        self.apply = TextButton(
            "Apply", "check", "Run the variant again from its start with these settings"
        )
        self.ghost = TextButton(
            "Try as ghost", "ghost-outline", "Fork the variant at its start with these settings"
        )
        self.rerun = TextButton(
            "Run again to confirm",
            "replay",
            "Run the script again in new processes: with no change, and then with each remedy. "
            "Each time, it writes its files again",
        )
        self.words = Scroller()
        page = column(self.heading, self.message, self.fix, None)
        page.setSpacing(4)
        self.words.show_page(page)
        self.words.setMinimumHeight(1)
        buttons = row(self.apply, self.ghost, self.rerun, None)
        self.setLayout(column(self.words, buttons, stretch=self.words))

    def show_finding(self, finding: Finding, outcome: CheckResult, searching: bool) -> None:
        cause = outcome.cause_of(finding)
        because = f" It follows from “{cause.title}”." if cause else ""
        self.heading.setText(
            f"{finding.title} ({finding.severity}), worst on step {finding.worst_step:,}.{because}"
        )
        set_role(self.heading, _LOOKS[finding.severity][1].replace("accent_ink", "muted"))
        self.message.setText(breakable(finding.message))
        tried = f" It was tried on {finding.tried_on}." if finding.tried_on else ""
        tried += f" It was judged only from {outcome.times}." if outcome.times else ""
        if fix := finding.fix:
            self.fix.show_text(breakable(f"Fix: {_settings(fix.settings)} {fix.effect}.{tried}"))
        elif finding.suggestion:
            text = f"Suggestion, not confirmed: {_settings(finding.suggestion)}.{tried}"
            self.fix.show_text(breakable(text))
        elif finding.severity is Severity.INFO:
            self.fix.show_text("")
        elif outcome.tried and outcome.can_rerun:
            self.fix.show_text("Nothing helps in a replay of the script's controls.")
        elif outcome.tried:
            self.fix.show_text("No fix was found that holds to the end of the run.")
        else:
            self.fix.show_text("Trying fixes…" if searching else "The search for fixes was ended.")
        set_role(self.fix, "authored" if fix else "muted")
        self.apply.setVisible(fix is not None)
        self.ghost.setVisible(bool(fix or finding.suggestion))
        self.rerun.setVisible(outcome.can_rerun and finding.severity is not Severity.INFO)
        self.rerun.setEnabled(not searching)


def _settings(settings: Settings) -> str:
    return ", ".join(f"{name}={show_value(value)}" for name, value in settings.items())


class FindingsPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.checkup = CheckTask(bench)
        self.bind(self.checkup)
        self._line = 0
        self._shown: object = None

        self._check = make_action(self, "Check the run", "F7", self._start, "stethoscope")
        self._check_loop = make_action(self, "Check the loop", "Shift+F7", self._start_on_loop)
        self.menu_actions = {"Run": [self._check, self._check_loop]}
        self.check_loop = TextButton(
            "Check loop", "repeat", "Judge only the range that the timeline loops (Shift+F7)"
        )
        self.check_loop.clicked.connect(self._start_on_loop)
        self.check = TextButton("Check", "stethoscope", "Check the focused variant (F7)", "primary")
        self.bar = TaskBar(self.checkup)
        self.model = FindingsModel()
        self.view = Table(self.model)
        self.view.setIconSize(self.check.iconSize())
        self.view.setAutoScroll(True)
        self.view.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.view.setToolTip(
            "Click a finding to go to its worst step, or double-click to inspect it"
        )
        self.view.horizontalHeader().setMinimumSectionSize(1)
        self.detail = FindingDetail()
        self.hint = Text(role="muted", wrap=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)

        self.view.setMinimumHeight(_LEAST_LIST)
        body = Turning(self.view, self.detail, self.hint, across=(4, 7, 1), down=(1, 3, 1))
        top = row(self.check, self.check_loop, self.bar, stretch=self.bar)
        layout = padded(column(top), 6, 6)
        layout.addWidget(body, 1)
        self.setLayout(layout)

        self.check.clicked.connect(self._start)
        self.view.selectionModel().currentRowChanged.connect(self._pick)
        self.view.clicked.connect(self._pick)
        self.view.doubleClicked.connect(lambda _index: bench.inspector_wanted.emit())
        self.detail.apply.clicked.connect(lambda: self.checkup.apply(self._finding))
        self.detail.rerun.clicked.connect(self.checkup.rerun)
        self.detail.ghost.clicked.connect(lambda: self.checkup.try_as_ghost(self._finding))

    def refresh_actions(self) -> None:
        for control in (self._check, self.check):
            control.setEnabled(self.bench.variant is not None)
        self._check_loop.setEnabled(self.bench.snapshot.loop is not None)
        self.check_loop.setVisible(self._check_loop.isEnabled() and not self.checkup.activity)

    def refresh(self) -> None:
        checkup = self.checkup
        if checkup.stale:
            self.bar.show_state(
                f"The run has changed since this check. {checkup.summary}", "edited"
            )
        else:
            self.bar.show_state(checkup.summary)
        state = (checkup.result, checkup.activity is None, checkup.failure, checkup.cancelled)
        if (state, self.bench.world) != self._shown:
            self._shown = state, self.bench.world
            self._show_outcome()

    def _show_outcome(self) -> None:
        checkup = self.checkup
        outcome = checkup.result
        findings = self.model.findings = checkup.findings
        with QSignalBlocker(self.view.selectionModel()):  # showing must not move the run
            self.model.show_lines(len(findings))
            self._line = min(self._line, max(len(findings) - 1, 0))
            self.view.setCurrentIndex(self.model.index(self._line, 0))
        self.view.viewport().update()
        self.view.setVisible(bool(findings))
        self.detail.setVisible(bool(findings))
        if outcome and findings:
            self.detail.show_finding(findings[self._line], outcome, checkup.activity is not None)
        where = "" if self.bench.world is None else f" in world {self.bench.world}"
        where += f" from {outcome.times}" if outcome and outcome.times else ""
        quiet = f"No fault was found{where}." if outcome else _INVITATION
        self.hint.show_text(checkup.failure or ("" if findings else quiet))
        set_role(self.hint, "alert" if checkup.failure else "muted")

    def _start(self) -> None:
        self.reveal_wanted.emit()
        self.checkup.start()

    def _start_on_loop(self) -> None:
        self.reveal_wanted.emit()
        self.checkup.start(self.bench.snapshot.loop)

    def _pick(self, index: Index) -> None:
        if 0 <= index.row() < len(self.model.findings):
            self._line, self._shown = index.row(), None
            self.refresher.soon()
            self.checkup.go_to(self._finding)

    @property
    def _finding(self) -> Finding:
        return self.model.findings[self._line]
