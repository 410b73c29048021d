"""Asks for a file of the machine that simulates. Qt's own dialog sees only this one's."""

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from steelviz.protocol.commands.folders import ListFolder, Listing
from steelviz.ui.widgets.basic import Button, Choice, Text, column, padded, row, tip
from steelviz.ui.widgets.file_dialogs import Chosen
from steelviz.ui.widgets.theme import icon
from steelviz.workbench.reply import Reply
from steelviz.workbench.workbench import Workbench

_NAME = Qt.ItemDataRole.UserRole


class RemoteFileDialog(QDialog):
    """`kinds` has the suffixes of each kind of file, by its title."""

    def __init__(
        self,
        parent: QWidget,
        bench: Workbench,
        title: str,
        folder: str,
        kinds: Mapping[str, Iterable[str]],
        chosen: Chosen,
    ) -> None:
        super().__init__(parent)
        self._bench, self._chosen = bench, chosen
        self._suffixes = [*map(tuple, kinds.values()), ("",)]
        self._reply: Reply[Listing] | None = None
        self.listing = Listing(folder)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(620, 440)

        self.up = Button("arrow-up", "The folder above")
        self.place = Text(folder, wrap=True)
        self.entries = QListWidget()
        self.entries.setToolTip("Double-click a folder to enter it, or a file to take it")
        self.entries.setUniformItemSizes(True)
        self.name = QLineEdit(placeholderText="A name or a path")
        self.name.setToolTip(tip("A file or a folder. It may begin with / or ~."))
        self.kind = Choice("The files that are listed")
        self.kind.addItems([*kinds, "All files"])
        self.fault = Text(role="alert", wrap=True)
        self.fault.hide()
        buttons = QDialogButtonBox()
        self.take = buttons.addButton("Open", QDialogButtonBox.ButtonRole.AcceptRole)
        self.take.setToolTip("Enter the folder, or take the file")
        self.take.setDefault(True)
        buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole).setToolTip("Esc")
        parts = (
            row(self.up, self.place, stretch=self.place),
            self.entries,
            row(self.name, self.kind, stretch=self.name),
        )
        layout = column(*parts, self.fault, buttons, stretch=self.entries)
        self.setLayout(padded(layout, 14, 12))
        self.name.setFocus()

        self.up.clicked.connect(lambda: self._go(".."))
        self.entries.currentItemChanged.connect(self._point_at)
        self.entries.itemDoubleClicked.connect(lambda item: self._go(f"./{item.data(_NAME)}"))
        self.kind.activated.connect(self._fill)
        buttons.accepted.connect(lambda: self._go(self.name.text()))
        buttons.rejected.connect(self.reject)
        self._go(".")

    def done(self, result: int) -> None:
        self._reply = None  # its answer would find the dialog deleted
        super().done(result)

    def _go(self, path: str) -> None:
        reply = self._reply = self._bench.send(ListFolder(path, self.listing.folder))
        reply.when_ended(lambda: self._arrive(reply.answer) if reply is self._reply else None)

    def _arrive(self, listing: Listing | None) -> None:
        if listing is None or listing.fault:
            self.fault.show_text(listing.fault if listing else "The machine has not answered.")
        elif listing.file:
            self.accept()
            self._chosen(listing.file)
        else:
            self.listing = listing
            self.fault.hide()
            self._fill()

    def _fill(self) -> None:
        listing, suffixes = self.listing, self._suffixes[self.kind.currentIndex()]
        self.place.setText(listing.folder)
        self.up.setEnabled(bool(PurePosixPath(listing.folder).name))
        self.entries.clear()
        self.name.clear()
        files = [name for name in listing.files if name.lower().endswith(suffixes)]
        for names, picture in ((listing.folders, "folder-outline"), (files, "file-outline")):
            shown = icon(picture)
            for name in names:
                QListWidgetItem(shown, name, self.entries).setData(_NAME, name)

    def _point_at(self, item: QListWidgetItem | None) -> None:
        if item is not None:
            name = item.data(_NAME)
            self.name.setText(f"./{name}" if name.startswith("~") else name)
