"""A job's worlds and its incidents, side by side."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QSplitter, QWidget

from steelviz.formats.jobs.news import JobNews, JobState, RecordedSolver
from steelviz.formats.jobs.status import NO_FAULTS, RECENT
from steelviz.protocol.state import NoticeLevel
from steelviz.sim.data.world_table import FIGURES, SCALES, TROUBLE
from steelviz.ui.job.incidents import IncidentList
from steelviz.ui.widgets.basic import Choice, Text, breakable, column, padded, row, set_role
from steelviz.ui.widgets.buttons import TextButton
from steelviz.ui.widgets.link_bar import LinkBar
from steelviz.ui.widgets.refresher import Refresher
from steelviz.ui.widgets.world_table import WorldTableView
from steelviz.workbench.panels.job import JobModel
from steelviz.workbench.text.quantities import quantity
from steelviz.workbench.workbench import Workbench

_MOST_NOTES = 4
_TROUBLE = 1  # the place of that column
_UNITS = ", ".join(f"a {name} of {quantity(SCALES[name], FIGURES[name])}" for name in SCALES)
_RANKING = f"NaN is the worst trouble, and an overflow comes next. ×1 stands for {_UNITS}."
_ITS_INCIDENT = "Open its incident"


class JobPage(QWidget):
    def __init__(self, parent: QWidget, bench: Workbench, model: JobModel) -> None:
        super().__init__(parent)
        self._bench, self._model = bench, model
        self.setObjectName("page")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.title, self.state = Text(role="title"), Text()
        self.place = Text(role="muted", wrap=True)
        self.solvers = Choice("The process, and its solver, whose worlds are listed")
        self.solvers.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.reconnect = TextButton("Connect again", "", "Start the simulation's process anew")
        self.to_run = TextButton("Back to the open run", "arrow-right", "It is as you left it")
        self.alert, self.notes = Text(role="alert", wrap=True), Text(role="muted", wrap=True)

        self.span = Choice("Whether the table has the worst and the totals of the job, or of late")
        self.span.addItems(["Whole job", f"Last {RECENT:g} s"])
        self.summary, self.hint = Text(role="muted"), Text(role="muted", wrap=True)
        self.view = WorldTableView()
        self.view.setToolTip("Click a line to choose its world, or double-click to open it")
        self.save = TextButton(
            "Save this world now",
            "open-in-app",
            "The job writes this world's last seconds to a file, which then opens with its rows",
            "primary",
        )
        self.its_incident = TextButton(
            _ITS_INCIDENT, "", "Open this world's file, at the step where it went wrong or ended"
        )
        self.worlds = QWidget()
        heading = row(Text("Worlds", "title"), self.summary, None, self.span)
        buttons = row(self.hint, self.its_incident, self.save, stretch=self.hint)
        lines = heading, Text(_RANKING, "note", wrap=True), self.view, buttons
        self.worlds.setLayout(padded(column(*lines, stretch=self.view), 6, 0))

        self.count, self.incidents = Text(role="muted"), IncidentList()
        self.open = TextButton(
            "Open", "open-in-app", "Open the chosen incident's world at that step", "primary"
        )
        right = QWidget()
        heading = row(Text("Incidents", "title"), self.count, None)
        heading.addStrut(self.span.sizeHint().height())
        parts = heading, self.incidents, row(None, self.open)
        right.setLayout(padded(column(*parts, stretch=self.incidents), 6, 0))
        body = QSplitter()
        for part in (self.worlds, right):
            body.addWidget(part)
        body.setChildrenCollapsible(False)
        body.setSizes([1000, 1000])
        top = row(self.title, self.state, None, self.reconnect, self.solvers, self.to_run)
        top.setSpacing(12)
        head = padded(column(top, self.place, self.notes, self.alert), 6, 2)
        self.setLayout(padded(column(LinkBar(bench), head, body, stretch=body), 6, 8))

        self.solvers.activated.connect(lambda _: model.choose_solver(self.solvers.currentData()))
        self.span.activated.connect(lambda index: model.choose_span(recent=index == 1))
        self.reconnect.clicked.connect(self._reconnect)
        self.to_run.clicked.connect(lambda: setattr(model, "is_shown", False))
        self.view.chosen.connect(model.choose_world)
        self.view.activated.connect(self._open_world)
        self.save.clicked.connect(model.save_world)
        self.its_incident.clicked.connect(self._open_its_incident)
        self.incidents.open_wanted.connect(model.open)
        self.open.clicked.connect(self.incidents.open_chosen)
        self._refresher = Refresher(self, self.refresh, None, model.changed, bench.changed)
        self.incidents.itemSelectionChanged.connect(self._refresher.soon)

    def refresh(self) -> None:
        model, bench = self._model, self._bench
        if not model.is_shown:
            return
        news, solver = model.news, model.solver
        self.title.setText(solver.script if solver else model.folder)
        self.state.setText(model.headline)
        set_role(self.state, "alert" if solver and solver.state is JobState.DIED else "")
        self.place.show_text(breakable(_place(solver)) if solver else "")
        self.to_run.setVisible(bench.variant is not None)
        self.reconnect.setVisible(not (bench.link.is_alive or bench.link.host))
        failure = model.failure and f"{model.failure[0].upper()}{model.failure[1:]}."
        told = (notice.text for notice in bench.notices if notice.severity is NoticeLevel.ERROR)
        failure = next(told, failure)  # the page hides the viewport, where these are shown
        self.alert.show_text(breakable("\n".join(filter(None, [failure, model.refusal]))))
        notes = (*(solver.notes if solver else ()), *(news.unreadable if news else ()))
        self.notes.show_text(breakable("\n".join(notes[:_MOST_NOTES])))
        self.solvers.setVisible(news is not None and len(news.solvers) > 1)
        self.worlds.setVisible(news is None or solver is not None or not news.groups)
        if news is not None:
            self._show_news(news)
        self.open.setEnabled(self.incidents.chosen is not None)
        self.save.setEnabled(model.can_save)
        incident = model.incident
        is_plain = incident is not None and incident.fault.cause in NO_FAULTS
        self.its_incident.setText("Open its last seconds" if is_plain else _ITS_INCIDENT)
        self.its_incident.setEnabled(incident is not None)
        self.hint.setText(self._hint())

    def _show_news(self, news: JobNews) -> None:
        while self.solvers.count() > len(news.solvers):
            self.solvers.removeItem(0)
        for place, solver in enumerate(news.solvers):
            if place == self.solvers.count():
                self.solvers.addItem("")
            self.solvers.setItemText(place, f"{solver.name} ({solver.state})")
            self.solvers.setItemData(place, solver.name)
        if news.chosen and not self.solvers.view().isVisible():
            self.solvers.setCurrentIndex(self.solvers.findData(news.chosen.name))
        self.view.setVisible(news.table is not None or self.view.lines is None)
        if news.table is not None:
            self.view.show_table(news.table, self._model.world)
            header = self.view.horizontalHeader()
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
            header.setSectionResizeMode(_TROUBLE, QHeaderView.ResizeMode.Fixed)  # the widest
            header.resizeSection(_TROUBLE, self.view.width_of(TROUBLE))
            self.summary.setText(self.view.lines.summary if self.view.lines else "")
        self.count.setText(news.summary)
        solvers = {file.solver for group in news.groups for file in group.files}
        self.incidents.show_groups(news.groups, len(solvers) > 1 or len(news.solvers) > 1)

    def _hint(self) -> str:
        model = self._model
        if model.solver is None:
            return ""
        if model.saving is not None:
            return f"Saving world {model.saving}, after the job's next step…"
        if model.solver.state is not JobState.RUNNING:
            return f"The job has {model.solver.state}, so only its files can be opened."
        return "Double-click a world to open it." if model.world is None else f"World {model.world}"

    def _open_world(self) -> None:
        """A world's incident says more than its present, which may have been reset since."""
        if self._model.incident is None:
            self._model.save_world()
        self._open_its_incident()

    def _open_its_incident(self) -> None:
        if (incident := self._model.incident) is not None:
            self._model.open(incident.path)

    def _reconnect(self) -> None:
        self._bench.reconnect()
        self._model.read()


def _place(solver: RecordedSolver) -> str:
    engine = "Newton's" if solver.engine == "newton" else "steelviz's"
    where = f"Process {solver.pid} on {solver.host}, with {engine} solver on {solver.device}"
    return f"{where}, records into {solver.folder}. {solver.ending}".strip()
