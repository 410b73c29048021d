"""Undo and redo for settings: options, a scene's controls and edits of the model."""

from collections import deque
from dataclasses import dataclass

from steelviz.workbench.session import Change
from steelviz.workbench.snapshot import show_value
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Value

_Place = tuple[int, str]  # a variant's key and a setting's name


@dataclass(frozen=True)
class _Edit:
    before: dict[_Place, Value]
    after: dict[_Place, Value]


class UndoStack:
    """It records what the snapshots show to have changed, so a refused edit leaves no entry."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._done: list[_Edit] = []
        self._undone: list[_Edit] = []
        self._touched: dict[_Place, Value] = {}  # by the edit under way, with their old values
        self._restoring: dict[_Place, Value] = {}  # by an undo or a redo that is on its way
        self._requests: deque[bool] = deque()  # True for an undo
        self._sending = False
        bench.editor.on_change.append(self._note)

    @property
    def can_undo(self) -> bool:
        return bool(self._done or self._touched)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    @property
    def undo_text(self) -> str:
        return _describe(self._done[-1].before) if self._done else ""

    @property
    def redo_text(self) -> str:
        return _describe(self._undone[-1].after) if self._undone else ""

    def undo(self) -> None:
        self._requests.append(True)

    def redo(self) -> None:
        self._requests.append(False)

    def poll(self, dragging: bool = False) -> None:
        """All that is changed while the user is `dragging`, as a slider, makes one entry."""
        if self._bench.editor.editing or dragging:
            return
        self._restoring = {}
        self._record()
        keys = self._indices()
        for stack in (self._done, self._undone):  # a closed variant's edits go with it
            while stack and not any(key in keys for key, _ in stack[-1].before):
                stack.pop()
        if self._requests:
            self._restore(self._requests.popleft())

    def _note(self, changes: list[Change]) -> None:
        if self._sending:
            return
        for index, name, _ in changes:
            variant = self._bench.snapshot.variants[index]
            place = (variant.key, name)
            before = self._restoring.get(place, variant.frame.settings.get(name))
            self._touched.setdefault(place, before)

    def _record(self) -> None:
        touched, self._touched = self._touched, {}
        settings = {v.key: v.frame.settings for v in self._bench.snapshot.variants}
        after = {
            (key, name): settings[key].get(name)
            for (key, name), before in touched.items()
            if key in settings and settings[key].get(name) != before
        }
        if after:
            self._done.append(_Edit({place: touched[place] for place in after}, after))
            self._undone.clear()

    def _restore(self, backwards: bool) -> None:
        source, target = (self._done, self._undone) if backwards else (self._undone, self._done)
        if not source:
            return
        target.append(edit := source.pop())
        self._restoring = edit.before if backwards else edit.after
        indices = self._indices()
        changes = [(indices[k], n, v) for (k, n), v in self._restoring.items() if k in indices]
        self._sending = True
        self._bench.editor.change(changes)
        self._sending = False
        if all(index != self._bench.focus for index, _, _ in changes):
            self._bench.set_focus(changes[0][0])  # or the change would be out of sight

    def _indices(self) -> dict[int, int]:
        return {variant.key: index for index, variant in enumerate(self._bench.snapshot.variants)}


def _describe(values: dict[_Place, Value]) -> str:
    return ", ".join(dict.fromkeys(f"{name}={show_value(v)}" for (_, name), v in values.items()))
