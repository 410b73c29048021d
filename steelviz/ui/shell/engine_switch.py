"""Which solver steps the variants, and another one as a ghost."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QMessageBox

from steelviz.sim.engines.registry import ENGINES
from steelviz.ui.widgets.actions import add_groups, make_action
from steelviz.ui.widgets.basic import set_role, tip
from steelviz.ui.widgets.buttons import ListButton
from steelviz.workbench.workbench import Workbench

_HELP = (
    "The solver: steelviz's own, newton.solvers.SolverSteel, or MuJoCo. "
    "Another takes over at the step that is shown, on a new branch."
)
_LOSS = (
    "It takes over at the step that is shown. All other steps and branches are lost, unless you "
    "save the run first. A ghost on that engine loses nothing."
)


class EngineSwitch(ListButton):
    def __init__(self, bench: Workbench) -> None:
        super().__init__("engine-outline", _HELP, self._fill)
        self.with_text()
        self._bench = bench
        self._shown: object = None
        self.engines: dict[str, QAction] = {}
        self.ghosts: dict[str, QAction] = {}
        for engine, (title, *_) in ENGINES.items():
            switch = partial(self._switch, engine)
            self.engines[engine] = make_action(self, f"Run on {title}", "", switch)
            self.engines[engine].setCheckable(True)
            fork = partial(self._add_ghost, engine)
            self.ghosts[engine] = make_action(self, f"Fork onto {title}, as a ghost", "", fork)
        self.ghost = make_action(
            self, "The next engine as a ghost", "Ctrl+B", lambda: self._add_ghost(self._next())
        )
        self.compare = QAction("Compare with another engine…", self)
        self.compare.setToolTip("Find where this run and one on another engine part, and why")
        self.entries = [*self.engines.values(), *self.ghosts.values(), self.ghost, self.compare]
        self.setStyleSheet("QToolButton { padding: 1px 4px; }")  # or the status bar would grow

    def refresh(self) -> None:
        variant = self._bench.variant
        for engine, action in self.engines.items():
            action.setChecked(engine == self._bench.engine)
        shown = variant and (self._bench.engine, variant.engine, variant.notes)
        if variant and shown != self._shown:
            self._shown = shown
            notes = f" · {len(variant.notes)} note{'s' * (len(variant.notes) > 1)}"
            title = ENGINES[variant.engine].title  # the notes and the legend are the focused one's
            title += "" if variant.engine == self._bench.engine else " ghost"
            self.setText(title + (notes if variant.notes else ""))
            self.setToolTip(tip(_HELP, *variant.notes))
            set_role(self, "chip" if variant.notes else "")
            for engine, action in self.ghosts.items():
                action.setVisible(engine != variant.engine)
        self.setEnabled(variant is not None)
        for action in self.entries:
            action.setEnabled(variant is not None)

    def _next(self) -> str:
        """The first engine that no variant is on, or else any but the focused variant's."""
        variant, used = self._bench.variant, {v.engine for v in self._bench.snapshot.variants}
        others = (name for name in ENGINES if variant is None or name != variant.engine)
        return min(others, key=used.__contains__)

    def _switch(self, engine: str) -> None:
        """Ask first if there is history to lose, which only a script's run does."""
        bench = self._bench
        if engine == bench.engine:
            return
        moving = (
            v for v in bench.snapshot.variants if v.fork is None and v.capabilities.follows_script
        )
        if not any(v.reach or len(v.frame.timeline.branches) > 1 for v in moving):
            bench.switch_engine(engine)
            return
        box, role = QMessageBox(self.window()), QMessageBox.ButtonRole
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setWindowTitle("Switch the engine")
        box.setText(f"Run on {ENGINES[engine].title}, and lose the history?")
        box.setInformativeText(_LOSS)
        switch = box.addButton("Switch", role.DestructiveRole)
        switch.clicked.connect(lambda: bench.switch_engine(engine))
        ghost = box.addButton("Add a ghost", role.AcceptRole)
        ghost.clicked.connect(lambda: bench.fork(engine=engine))
        box.setDefaultButton(box.addButton("Cancel", role.RejectRole))
        box.open()

    def _add_ghost(self, engine: str) -> None:
        self._bench.fork(engine=engine)

    def _fill(self, menu: QMenu) -> None:
        add_groups(menu, list(self.engines.values()), list(self.ghosts.values()), [self.compare])
