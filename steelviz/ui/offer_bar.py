"""Offers back the runs of windows that did not close."""

from functools import partial

from PySide6.QtWidgets import QFrame, QMenu

from steelviz.formats.saved import Leftover
from steelviz.ui.actions import make_action
from steelviz.ui.buttons import TextButton
from steelviz.ui.controls import Button, Text, breakable, button_text, padded, row, tip
from steelviz.workbench.recovery import Recovery


class OfferBar(QFrame):
    """It shows the newest offer that has had no answer. Its `menu` lists them all."""

    def __init__(self, recovery: Recovery) -> None:
        super().__init__()
        self._recovery = recovery
        self._answered: list[Leftover] = []
        self._shown: Leftover | None = None
        self.text = Text(wrap=True)
        self.restore = TextButton("Restore", "", "Open it where it stood", "primary")
        self.discard = TextButton("Discard", "", "Delete it for good")
        self.later = Button("close", "Not now. It stays under File ▸ Recover, and is offered again")
        self.restore.clicked.connect(lambda: self._shown and self._restore(self._shown))
        self.discard.clicked.connect(lambda: self._shown and recovery.discard(self._shown))
        self.later.clicked.connect(lambda: self._answered.extend(recovery.offers))
        buttons = self.restore, self.discard, self.later
        self.setLayout(padded(row(self.text, *buttons, stretch=self.text), down=5))
        self.menu = QMenu("Recover", self)
        self.menu.menuAction().setToolTip("The runs of windows that did not close")
        self.menu.setToolTipsVisible(True)
        self.menu.aboutToShow.connect(self._fill)
        self.hide()

    def refresh(self) -> None:
        offers = self._recovery.offers
        self.menu.menuAction().setEnabled(bool(offers))
        offer = next((offer for offer in offers if offer not in self._answered), None)
        if offer is not self._shown:
            self._shown = offer
            self.setVisible(offer is not None)
            if offer:
                self.text.setText(breakable(f"steelviz did not close. It kept {_describe(offer)}."))

    def _fill(self) -> None:
        self.menu.clear()
        for offer in self._recovery.offers:
            text = button_text(_describe(offer))
            action = make_action(self.menu, text, "", partial(self._restore, offer))
            action.setToolTip(tip(offer.source, *offer.labels))
            self.menu.addAction(action)

    def _restore(self, offer: Leftover) -> None:
        self._answered.append(offer)
        self._recovery.restore(offer)


def _describe(offer: Leftover) -> str:
    return f"“{offer.title}” at {offer.seconds:.1f} s, from {offer.saved_at:%Y-%m-%d %H:%M}"
