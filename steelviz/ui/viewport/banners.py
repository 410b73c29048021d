"""Messages and progress. They float over the viewport, and block nothing."""

import time

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from steelviz.protocol.state import Notice, NoticeLevel
from steelviz.ui.widgets.basic import Button, Card, Text, breakable, column, padded, row, set_role
from steelviz.workbench.workbench import Workbench

_PATIENCE = 0.5  # s of work that pass without a word
_COMPILING_AFTER = 3.0  # s; only a compile takes longer
_COMPILING = "Warp compiles each kernel at its first use, which can take a minute, and keeps it."
_INFO_LIFE = 8.0  # s; an error stays until it is dismissed
_WIDEST = 560
_MOST_LINES = 40
_TALLEST = 0.85  # of the viewport


class NoticeBanner(Card):
    def __init__(self, parent: QWidget, bench: Workbench) -> None:
        super().__init__(parent)
        self._bench = bench
        self._shown: tuple[Notice, ...] = ()
        self._life = QTimer(self, singleShot=True, interval=round(1000 * _INFO_LIFE))
        self._life.timeout.connect(bench.dismiss_notices)
        self.text = Text()
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.dismiss = Button("close", "Dismiss (Esc)")
        self.dismiss.clicked.connect(bench.dismiss_notices)
        self.setLayout(padded(row(self.text, self.dismiss, stretch=self.text), down=6))
        self.hide()

    def refresh(self, room: int) -> None:
        notices = self._bench.notices
        failed = any(notice.severity is NoticeLevel.ERROR for notice in notices)
        if notices != self._shown or self.width() > room:
            self._shown = notices
            self._life.stop()
            if notices and not failed:
                self._life.start()
            is_code = any("\n" in notice.text for notice in notices)  # a script's traceback
            set_role(self.text, "code" if is_code else "")
            set_role(self, "alert" if failed else "busy")
            self.setVisible(bool(notices))
            lines = [line for notice in notices for line in notice.text.splitlines()]
            self._show_the_end_of(lines[-_MOST_LINES:], room if is_code else min(room, _WIDEST))

    def _show_the_end_of(self, lines: list[str], width: int) -> None:
        """As many lines as the viewport has room for."""
        viewport = self.parentWidget()
        assert viewport is not None
        for first in range(len(lines)):
            self.text.setText(breakable("\n".join(["…"] * bool(first) + lines[first:])))
            self.fit(width)
            if self.height() <= _TALLEST * viewport.height():
                return


class ProgressBanner(Card):
    def __init__(self, parent: QWidget, bench: Workbench) -> None:
        super().__init__(parent)
        self._bench = bench
        self.what, self.elapsed = Text(wrap=True), Text(role="muted")
        self.note = Text(_COMPILING, "note", wrap=True)
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.cancel = Button("close", "Cancel")
        self.cancel.clicked.connect(bench.cancel)
        heading = row(self.what, self.elapsed, self.cancel, stretch=self.what)
        self.setLayout(padded(column(heading, self.bar, self.note), 16, 12))
        set_role(self, "busy")
        self.hide()

    def refresh(self, room: int) -> None:
        activity, now = self._bench.activity, time.monotonic()
        if activity is None or (self._bench.variant and now < activity.since + _PATIENCE):
            self.hide()
            return
        elapsed = max(now - activity.since, 0.0)
        self.what.setText(f"{activity.what}…")
        self.elapsed.setText(f"{elapsed:.0f} s")
        self.cancel.setVisible(bool(activity.total and self._bench.variant))
        may_compile = not self._bench.link.is_starting and (
            self._bench.loading or not activity.total
        )
        self.note.setVisible(elapsed > _COMPILING_AFTER and may_compile)
        self.bar.setMaximum(activity.total)
        self.bar.setValue(activity.done)
        self.show()
        width = min(room, 380)
        self.resize(width, self.heightForWidth(width))
