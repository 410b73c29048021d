"""Offers back the runs that a crash left behind."""

from datetime import datetime
from functools import partial

from PySide6.QtWidgets import QFrame, QMenu

from steelviz.protocol.sources import Offer
from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.basic import Button, Text, breakable, button_text, padded, row, tip
from steelviz.ui.widgets.buttons import TextButton
from steelviz.ui.widgets.refresher import Refresher
from steelviz.workbench.files.recovery import Recovery


class RecoveryBar(QFrame):
    """It shows the newest offer that has had no answer. Its `menu` lists them all."""

    def __init__(self, recovery: Recovery) -> None:
        super().__init__()
        self._recovery = recovery
        self._shown: Offer | None = None
        self.text = Text(wrap=True)
        self.restore = TextButton("Restore", "", "Open it where it stood", "primary")
        self.discard = TextButton("Discard", "", "Delete it for good")
        self.later = Button("close", "Not now. It stays under File ▸ Recover, and is offered again")
        self.restore.clicked.connect(lambda: self._shown and recovery.restore(self._shown))
        self.discard.clicked.connect(lambda: self._shown and recovery.discard(self._shown))
        self.later.clicked.connect(recovery.put_all_off)
        buttons = self.restore, self.discard, self.later
        self.setLayout(padded(row(self.text, *buttons, stretch=self.text), down=5))
        self.menu = QMenu("Recover", self)
        self.menu.menuAction().setToolTip("The runs that a crash left behind")
        self.menu.setToolTipsVisible(True)
        self.menu.aboutToShow.connect(self._fill)
        self.hide()
        Refresher(self, self.refresh, None, recovery.changed)

    def refresh(self) -> None:
        offers = self._recovery.offers
        self.menu.menuAction().setEnabled(bool(offers))
        if (offer := self._recovery.newest) != self._shown:
            self._shown = offer
            self.setVisible(offer is not None)
            if offer:
                host = self._recovery.host
                kept = f"Kept on {host.name}" if host else "Kept from a crash"
                self.text.setText(breakable(f"{kept}: {_describe(offer)}"))

    def _fill(self) -> None:
        self.menu.clear()
        for offer in self._recovery.offers:
            text = button_text(_describe(offer))
            action = make_action(self.menu, text, "", partial(self._recovery.restore, offer))
            action.setToolTip(tip(offer.source, *offer.labels))
            self.menu.addAction(action)


def _describe(offer: Offer) -> str:
    saved_at = datetime.fromtimestamp(offer.saved_at)
    return f"“{offer.title}” ({offer.seconds:.1f} s, {saved_at:%d %b %H:%M})"
