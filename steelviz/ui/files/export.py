"""Saving and exporting: the File menu's entries, their dialogs, and their progress."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QProgressBar, QWidget
from superqt import QElidingLabel

from steelviz.formats import replay
from steelviz.formats.suffixes import SAVED_RUN
from steelviz.protocol.state import SessionState
from steelviz.protocol.video_settings import VideoSettings
from steelviz.render.video import find_ffmpeg
from steelviz.sim.errors import InputError
from steelviz.ui.files.export_dialog import ExportDialog, ExportQuestions
from steelviz.ui.files.model_dialog import ModelDialog
from steelviz.ui.widgets.actions import add_groups, make_action
from steelviz.ui.widgets.basic import Cross, row, tip
from steelviz.ui.widgets.file_dialogs import ask_to_save
from steelviz.ui.widgets.refresher import Refresher
from steelviz.workbench.exports import ExportRange
from steelviz.workbench.workbench import Workbench

if TYPE_CHECKING:
    from steelviz.ui.window import Window

_PATIENCE = 0.3  # s of writing that pass without a word


class ExportCommands:
    def __init__(self, window: "Window") -> None:
        self._window, self._bench = window, window.bench
        writer, make = window.bench.writer, partial(make_action, window)
        self.progress = ExportProgress(window.bench)
        window.statusBar().insertPermanentWidget(1, self.progress)
        self.progress.hide()

        def at_once(title: str, suffix: str, write: Callable[[Path], object]) -> Callable[[], None]:
            return partial(self.ask_where, title, suffix, write)

        whole = at_once("Export replay", replay.SUFFIX, writer.export_replay)
        self.save = make("Save run", "Ctrl+S", self.save_run, "content-save-outline")
        self.save_as = make(
            "Save run as…", "Ctrl+Alt+S", at_once("Save run", SAVED_RUN, window.files.save)
        )
        self.model = make("Model, with its edits…", "Ctrl+Shift+S", self._export_model)
        self.replay = make("Replay…", "Ctrl+E", whole, "export-variant")
        self.part = make("Part of the replay…", "Ctrl+Shift+E", self._export_part)
        self.picture = make("Picture of the viewport…", "Ctrl+P", self._export_picture)
        self.video = make("Video of the viewport…", "Ctrl+M", self._export_video)
        self.metrics = make("Metrics as CSV…", "", self._export_metrics)
        self.rows = make(
            "Rows of this step as CSV…", "", at_once("Export rows", ".csv", writer.export_rows)
        )
        self.sweep = make("Sweep as CSV…", "", self._export_sweep)
        self.signals = [
            make(f"Plotted signals as {kind}…", "", partial(self._export_signals, suffix))
            for kind, suffix in (("CSV", ".csv"), ("MCAP", ".mcap"))
        ]
        self.menu = QMenu("Export", window, toolTipsVisible=True)
        add_groups(
            self.menu,
            [self.model],
            [self.replay, self.part],
            [self.picture, self.video],
            self.signals,
            [self.metrics, self.rows, self.sweep],
        )
        models = window.sweep.sweeper, window.plots.model
        Refresher(window, self._refresh, window.bench, *(model.changed for model in models))

    def _refresh(self) -> None:
        snapshot, variant = self._bench.snapshot, self._bench.variant
        for action in (self.replay, self.part, self.picture, self.video):
            action.setEnabled(variant is not None)
        for action in (self.save, self.save_as, self.model):
            action.setEnabled(variant is not None and not snapshot.is_replay)
        self.metrics.setEnabled(any(v.frame.samples.metrics for v in snapshot.variants))
        self.rows.setEnabled(bool(variant and variant.frame.step and not snapshot.is_replay))
        for action in self.signals:
            action.setEnabled(bool(self._window.plots.model.signals))
        self.sweep.setEnabled(self._window.sweep.sweeper.result is not None)

    def save_run(self, save: Callable[[Path], object] | None = None) -> None:
        """Save to the run's own file, or ask for one if it has none."""
        save = save or self._window.files.save
        if (path := self._window.files.own.path) is None:
            self.ask_where("Save run", SAVED_RUN, save)
        else:
            save(path)

    def ask_where(self, title: str, suffix: str, write: Callable[[Path], object]) -> None:
        """`write` is not called if the variants have changed by the time that a file is chosen."""
        window, asked = self._window, self._bench.snapshot
        if asked.scene is None:
            return

        def chosen(name: str) -> None:
            window.folder = Path(name).parent
            if _still_has(self._bench.snapshot, asked):
                write(Path(name))
            else:
                self._bench.tell(f"{name} was not written: what it was to hold has been closed")

        ask_to_save(window, title, window.folder / (Path(asked.scene.id).stem + suffix), chosen)

    def _export_model(self) -> None:
        self._bench.pause()
        ModelDialog(self._window).open()

    def _export_part(self) -> None:
        export = self._bench.writer.export_replay
        self._ask(
            "Export replay",
            replay.SUFFIX,
            ExportQuestions.STEPS,
            lambda to, _, part: export(to, part),
        )

    def _export_metrics(self) -> None:
        export = self._bench.writer.export_metrics
        self._ask(
            "Export metrics", ".csv", ExportQuestions.STEPS, lambda to, _, part: export(to, part)
        )

    def _export_signals(self, suffix: str) -> None:
        export = partial(self._bench.writer.export_signals, names=self._window.plots.model.signals)
        self.ask_where("Export signals", suffix, export)

    def _export_picture(self) -> None:
        self._ask("Export picture", ".png", ExportQuestions.SIZE, self._bench.writer.export_picture)

    def _export_video(self) -> None:
        try:
            find_ffmpeg()
        except InputError as error:
            self._bench.tell(str(error))
        else:
            self._ask(
                "Export video", ".mp4", ExportQuestions.VIDEO, self._bench.writer.export_video
            )

    def _export_sweep(self) -> None:
        if sweep := self._window.sweep.sweeper.result:
            export = partial(self._bench.writer.export_sweep, sweep=sweep)
            self.ask_where("Export sweep", ".csv", export)

    def _ask(
        self,
        title: str,
        suffix: str,
        asks: ExportQuestions,
        write: Callable[[Path, VideoSettings, ExportRange], None],
    ) -> None:
        """Pause, so that what is exported is what the dialog describes."""
        bench, window = self._bench, self._window
        bench.pause()
        dialog = ExportDialog(window, title, asks, bench, window.viewer)
        asked = bench.snapshot

        def accepted() -> None:
            shooting, part = dialog.shooting, dialog.part
            if _still_has(bench.snapshot, asked):
                self.ask_where(title, suffix, lambda path: write(path, shooting, part))

        dialog.accepted.connect(accepted)
        dialog.open()


class ExportProgress(QWidget):
    """The oldest export that is under way."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._writer = bench.writer
        self.what = QElidingLabel()
        self.what.setTextFormat(Qt.TextFormat.PlainText)
        self.what.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.what.setFixedWidth(200)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedWidth(110)
        self.cancel = Cross("Cancel this export. No file is written.")
        self.cancel.clicked.connect(self._cancel)
        self.setLayout(row(self.what, self.bar, self.cancel))
        Refresher(self, self._refresh, None, bench.writer.changed, bench.progressed)

    def _refresh(self) -> None:
        now = time.monotonic()
        exports = self._writer.under_way
        self.setVisible(bool(exports) and now > exports[0].reply.activity.since + _PATIENCE)
        if self.isVisible():
            activity, others = exports[0].reply.activity, len(exports) - 1
            text = f"{activity.what} {exports[0].command.path.name}" + f" (+{others})" * bool(
                others
            )
            if text != self.what.text():
                self.what.setText(text)
                self.what.setToolTip(tip(*(str(export.command.path) for export in exports)))
            self.bar.setMaximum(activity.total)
            self.bar.setValue(activity.done)

    def _cancel(self) -> None:
        for export in self._writer.under_way[:1]:
            export.reply.cancel()


def _still_has(now: SessionState, before: SessionState) -> bool:
    """Whether the variants that there were are all in their places."""
    keys = [variant.key for variant in before.variants]
    return [variant.key for variant in now.variants[: len(keys)]] == keys
