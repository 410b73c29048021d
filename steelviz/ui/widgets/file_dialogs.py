"""Asks for a file, with no event loop of its own, so that the window goes on."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

Chosen = Callable[[str], object]


def ask_to_open(
    window: QWidget, title: str, folder: Path, kinds: Mapping[str, Iterable[str]], chosen: Chosen
) -> None:
    """`kinds` has the suffixes of each kind of file, by its title."""
    filters = [f"{kind} ({' '.join(f'*{end}' for end in ends)})" for kind, ends in kinds.items()]
    dialog = QFileDialog(window, title, str(folder), ";;".join([*filters, "All files (*)"]))
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    _open(dialog, chosen)


def ask_for_folder(window: QWidget, title: str, folder: Path, chosen: Chosen) -> None:
    dialog = QFileDialog(window, title, str(folder))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    _open(dialog, chosen)


def ask_to_save(window: QWidget, title: str, proposal: Path, chosen: Chosen) -> None:
    dialog = QFileDialog(window, title, str(proposal.parent), f"*{proposal.suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(proposal.suffix)
    dialog.selectFile(proposal.name)
    _open(dialog, chosen)


def _open(dialog: QFileDialog, chosen: Chosen) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(chosen)
    dialog.open()
