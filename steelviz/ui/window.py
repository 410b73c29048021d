"""The main window: the panels around the viewport, and the menus."""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path

from PySide6.QtGui import QAction, QCloseEvent
from PySide6.QtWidgets import QLineEdit, QMainWindow, QMessageBox, QWidget

from steelviz.formats.suffixes import ROBOTS, SAVED_RUN
from steelviz.protocol.sources import EMPTY_WORLD
from steelviz.ui.files.export import ExportCommands
from steelviz.ui.files.open import FileCommands
from steelviz.ui.files.recovery_bar import RecoveryBar
from steelviz.ui.files.replay_overlays import ReplayGhosts
from steelviz.ui.files.unsaved_prompt import UnsavedPrompt
from steelviz.ui.job.commands import JobCommands
from steelviz.ui.panels.breakpoints import BreakpointsPanel
from steelviz.ui.panels.capacity import CapacityPanel
from steelviz.ui.panels.compare import ComparePanel
from steelviz.ui.panels.controller import ControllerPanel
from steelviz.ui.panels.findings import FindingsPanel
from steelviz.ui.panels.inspector.panel import InspectorPanel
from steelviz.ui.panels.lesson import LessonPanel
from steelviz.ui.panels.model.panel import ModelPanel
from steelviz.ui.panels.options.panel import OptionsPanel
from steelviz.ui.panels.plots.panel import PlotsPanel
from steelviz.ui.panels.plots.signals import SignalsPanel
from steelviz.ui.panels.profiler import ProfilerPanel
from steelviz.ui.panels.rows.convergence import ConvergencePanel
from steelviz.ui.panels.rows.inspector import RowPanel
from steelviz.ui.panels.rows.table import RowsPanel
from steelviz.ui.panels.sandbox.panel import SandboxPanel
from steelviz.ui.panels.scenes import ScenesPanel
from steelviz.ui.panels.sweep.panel import SweepPanel
from steelviz.ui.panels.timeline.panel import TimelinePanel
from steelviz.ui.panels.tune import TunePanel
from steelviz.ui.panels.worlds.panel import WorldsPanel
from steelviz.ui.shell.appearance import Appearance
from steelviz.ui.shell.dock import Dock
from steelviz.ui.shell.docks import Docks
from steelviz.ui.shell.help import ManualWindow
from steelviz.ui.shell.layouts import Layouts
from steelviz.ui.shell.palette import Palette
from steelviz.ui.shell.rail import Rail
from steelviz.ui.shell.replay_mode import ReplayMode
from steelviz.ui.shell.shortcuts_dialog import ShortcutsDialog
from steelviz.ui.shell.status_bar import StatusBar
from steelviz.ui.shell.transport import Transport
from steelviz.ui.shell.wiring import Wiring
from steelviz.ui.viewport.viewport import Viewport
from steelviz.ui.widgets.actions import Actions, add_groups, make_action
from steelviz.ui.widgets.basic import Button, column, row
from steelviz.ui.widgets.file_dialogs import Chosen
from steelviz.ui.widgets.link_bar import LinkBar
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.refresher import Refresher
from steelviz.workbench.files.preferences import Preferences
from steelviz.workbench.files.recovery import Recovery
from steelviz.workbench.panels.timeline.panel import TimelineModel
from steelviz.workbench.shell.help_pages import PANEL_PAGES, WINDOW_PAGE
from steelviz.workbench.shell.panel_list import PANELS
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.workbench import Workbench

_MENUS = ("File", "Edit", "Run", "Time", "Sandbox", "View", "Panels", "Help")
_COMPARABLE = {"Robots": ROBOTS, "Saved runs": (SAVED_RUN,)}
_ABOUT = (
    "steelviz {}\n\nA debugger and sandbox for Steel, a rigid-body solver for Newton and Warp.\n\n"
    "Steel's method and tutorials are the work of Skild AI."
)


class Window(QMainWindow):
    def __init__(
        self,
        bench: Workbench,
        preferences: Preferences | None = None,
        of_host: Preferences | None = None,
    ) -> None:
        """Another machine's recent files and plots are kept in `of_host`, apart from this one's."""
        super().__init__()
        self.bench, self.preferences = bench, preferences or Preferences()
        self.of_sources = (of_host or Preferences()) if bench.link.host else self.preferences
        self.recovery = Recovery(bench)
        self.viewer = ViewportController(bench)
        self.travel = TimelineModel(bench)
        self.appearance = Appearance(self, self.viewer, self.preferences)
        self.commands = Actions(self, bench, self.viewer, self.travel)
        self.folder = Path.cwd()  # of this machine, where the dialogs begin

        self.viewport = Viewport(bench, self.viewer, self.travel, self.commands)
        self.timeline, self.row = TimelinePanel(bench, self.travel, self.commands), RowPanel(bench)
        self.transport = Transport(bench, self.travel, self.commands)
        self.scenes, self.lesson = ScenesPanel(bench), LessonPanel(bench)
        self.options = OptionsPanel(bench)
        self.rows, self.convergence = RowsPanel(bench), ConvergencePanel(bench)
        self.capacity, self.plots = CapacityPanel(bench), PlotsPanel(bench, self.of_sources)
        self.model, self.findings = ModelPanel(bench), FindingsPanel(bench)
        self.sweep, self.breakpoints = SweepPanel(bench), BreakpointsPanel(bench)
        self.travel.mark_findings(self.findings.checkup)
        self.tune = TunePanel(bench)
        self.compare = ComparePanel(
            bench,
            lambda chosen: self.files.ask_which("Compare with", _COMPARABLE, chosen),
            self._export_model,
        )
        self.signals = SignalsPanel(bench, self.plots)
        self.signals.break_wanted.connect(self.breakpoints.begin_typing)
        self.signals.sweep_wanted.connect(self.sweep.use_signal)
        self.viewport.menu_wanted.connect(self.plots.offer_signals)
        history = self.options.tools.history
        self.sandbox = SandboxPanel(bench, self.viewer, history, self._ask_which)
        self.selection = InspectorPanel(bench, self.sandbox.sandboxing.randomize)
        self.worlds = WorldsPanel(bench, self.sandbox.sandboxing)
        self.signals.sort_wanted.connect(self.worlds.sort_by)
        self.controller = ControllerPanel(bench, self.viewer)
        self.profiler = ProfilerPanel(bench, self.viewport.render_thread.seconds)

        self.offer, self.link_bar = RecoveryBar(self.recovery), LinkBar(bench)
        centre = QWidget()
        stack = self.link_bar, self.offer, self.viewport, self.transport, self.timeline
        layout = column(*stack, stretch=self.viewport)
        layout.setSpacing(0)
        centre.setLayout(layout)
        self.setCentralWidget(centre)
        self.docks = Docks(
            self,
            self.viewport,
            {
                "Scenes": self.scenes,
                "Model": self.model,
                "Lesson": self.lesson,
                "Signals": self.signals,
                "Options": self.options,
                "Sandbox": self.sandbox,
                "Selection": self.selection,
                "Controller": self.controller,
                "Rows": self.rows,
                "Convergence": self.convergence,
                "Row": self.row,
                "Plots": self.plots,
                "Findings": self.findings,
                "Sweep": self.sweep,
                "Breakpoints": self.breakpoints,
                "Capacity": self.capacity,
                "Worlds": self.worlds,
                "Profiler": self.profiler,
                "Tune": self.tune,
                "Compare": self.compare,
            },
        )
        self.rail, self.layouts = Rail(self, self.docks), Layouts(self)
        self.help_page = WINDOW_PAGE  # of what is shown in place of a panel
        for dock in self.docks.all:
            dock.help_wanted.connect(partial(self._show_help_on, dock))
        self.status = StatusBar(bench, self.viewer, partial(self.docks.reveal, self.capacity))
        self.setStatusBar(self.status)
        self._panels = self.findChildren(Panel)
        self.files, self.jobs = FileCommands(self), JobCommands(self)
        self.controller.offer(self.files.attach, self.files.detach)
        self.lesson.report.arguments.setDefaultAction(self.files.arguments)
        self.exports, self.replay_ghosts = ExportCommands(self), ReplayGhosts(self)
        self.replay_mode = ReplayMode(self)
        self.leaving, self._may_close = UnsavedPrompt(self), False
        self._add_menus()
        self.setWindowTitle("steelviz")
        self.viewport.setFocus()

        self._wiring = Wiring(self, bench)
        Refresher(self, self._show_title, None, bench.changed)

    @cached_property
    def help(self) -> ManualWindow:
        return ManualWindow(self)

    @cached_property
    def finder(self) -> Palette:
        return Palette(self)

    def start(self, width: int, height: int) -> None:
        self.resize(width, height)
        self.appearance.restore_geometry()
        self.show()
        self.layouts.load()  # only now do the bars have their sizes
        self.windowHandle().installEventFilter(self._wiring)

    def _show_title(self) -> None:
        scene = self.bench.snapshot.scene
        if scene and (request := self.bench.request):
            built_in = (EMPTY_WORLD, *(known.id for known in self.bench.gallery))
            name = scene.title if request.source in built_in else Path(request.source).name
            name += f" on {host.name}" if (host := self.bench.link.host) else ""
            self.setWindowTitle(f"{name} – steelviz".replace("[*]", "[*][*]"))  # Qt's placeholder

    def _ask_which(self, title: str, kinds: Mapping[str, Iterable[str]], chosen: Chosen) -> None:
        self.files.ask_which(title, kinds, chosen)

    def _export_model(self) -> None:
        self.exports.model.trigger()

    def close_without_asking(self) -> None:
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.bench.editor.unsaved and not self._may_close:
            event.ignore()
            self.leaving.ask(self.close_without_asking)
            return
        self.appearance.store_geometry()
        self.layouts.store()
        self.preferences.finish()
        self.of_sources.finish()
        self.viewport.release_graphics()
        for dock in self.docks.all:
            if dock.isFloating():  # it is a window of its own, and would stay in sight
                dock.hide()
        super().closeEvent(event)

    def _add_menus(self) -> None:
        make = partial(make_action, self)
        menus = {title: self.menuBar().addMenu(f"&{title}") for title in _MENUS}
        for menu in menus.values():
            menu.setToolTipsVisible(True)
        file, edit, run, time_menu, _, view, panels, help_menu = menus.values()
        add_groups(
            file,
            [self.sandbox.new, *self.files.actions, self.offer.menu.menuAction()],
            [
                make(
                    "Find a scene", "Ctrl+K", partial(self._search, self.scenes, self.scenes.search)
                )
            ],
            [self.files.attach, self.files.detach, self.jobs.attach],
            self.replay_ghosts.actions,
            [self.exports.save, self.exports.save_as, self.exports.menu.menuAction()],
        )
        self.commands.fill_run_menu(run)
        steer = run.addMenu("Steer")
        steer.setToolTipsVisible(True)
        steer.menuAction().setToolTip("Change the velocity command of the attached controller")
        steer.addActions(self.controller.steering_actions)
        engine = self.status.engine
        engine.compare.triggered.connect(self._begin_comparing)
        add_groups(run, engine.entries)
        self.commands.fill_time_menu(time_menu)
        self.commands.fill_view_menu(view)
        for panel in self._panels:
            for title, actions in panel.menu_actions.items():
                add_groups(menus[title], actions)
        add_groups(view, [self.appearance.menu.menuAction()])
        add_groups(edit, [self.commands.revert])
        add_groups(file, [make("Quit", "Ctrl+Q", self.close)])
        find_option = partial(self._search, self.options, self.options.search)
        self.panel_actions = [self._panel_action(dock) for dock in self.docks.all]
        fill = make("Fill the window", "F11", lambda: self.docks.toggle_filling(self.docks.in_use))
        fill.setToolTip("Give the window to the panel in use or to the viewport, or take it back")
        add_groups(
            panels,
            [self.layouts.menu.menuAction(), fill],
            self.panel_actions,
            [make("Find an option", "Ctrl+F", find_option)],
        )
        self.search = make("Find anything…", "Ctrl+Shift+P", self._open_palette, "magnify")
        self.search.setIconText("Find anything")
        manual = make(
            "Manual", "F1", lambda: self._show_help_on(self.docks.in_use), "book-open-outline"
        )
        manual.setToolTip("Open the manual at the page of the panel in use")
        keys = make("Keys and mouse", "Shift+F1", self._show_keys, "keyboard-outline")
        add_groups(
            help_menu, [manual, keys, self.search], [make("About steelviz", "", self._about)]
        )
        search, corner = Button(role="corner").with_text(), QWidget(self.menuBar())
        search.setDefaultAction(self.search)
        corner.setLayout(row(search, self.layouts.button))
        self.menuBar().setCornerWidget(corner)
        self.keys = ShortcutsDialog(self, menus.values())

    def _panel_action(self, dock: Dock) -> QAction:
        info = PANELS[dock.objectName()]
        show = partial(self.docks.use, dock)
        action = make_action(self, dock.windowTitle(), info.keys, show, info.icon)
        action.setToolTip("Show this panel")
        dock.windowTitleChanged.connect(action.setText)
        return action

    def _begin_comparing(self) -> None:
        if self.layouts.follow.isChecked():
            self.layouts.use("compare")
        self.docks.use(self.docks["Compare"])
        self.compare.offer_an_engine()

    def _open_palette(self) -> None:
        self.finder.pop_up()

    def _show_help_on(self, dock: Dock | None) -> None:
        if dock is None:
            self.help.show_place(self.help_page)
        else:
            page = PANEL_PAGES.get(dock.windowTitle()) or PANEL_PAGES[dock.objectName()]
            self.help.show_place(page)

    def _show_keys(self) -> None:
        self.keys.show()
        self.keys.raise_()

    def _search(self, panel: Panel, field: QLineEdit) -> None:
        self.docks.reveal(panel)
        field.setFocus()
        field.selectAll()

    def _about(self) -> None:
        QMessageBox.about(self, "About steelviz", _ABOUT.format(version("steelviz")))
