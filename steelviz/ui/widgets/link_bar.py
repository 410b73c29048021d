"""Says that the link to the machine that simulates is silent or down, and offers to try again."""

from PySide6.QtWidgets import QFrame

from steelviz.ui.widgets.basic import Text, padded, row
from steelviz.ui.widgets.buttons import TextButton
from steelviz.ui.widgets.refresher import Refresher
from steelviz.workbench.workbench import Workbench


class LinkBar(QFrame):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self.text = Text(wrap=True)
        self.again = TextButton("Connect again", "", "Start the simulation there again", "primary")
        self.again.clicked.connect(bench.reconnect)
        self.setLayout(padded(row(self.text, self.again, stretch=self.text), down=5))
        self.hide()
        Refresher(self, self._refresh, None, bench.changed, bench.progressed)

    def _refresh(self) -> None:
        link = self._bench.link
        self.setVisible(link.host is not None and (link.is_silent or not link.is_alive))
        self.again.setVisible(not link.is_alive)
        if link.host and link.is_alive:
            self.text.setText(f"Waiting for {link.host.name}, which has fallen silent…")
        elif link.host:
            self.text.setText(f"There is no link to {link.host.name}.")
