"""Undo and redo: one history for settings of all kinds, and for the sandbox's commands."""

from collections import deque
from dataclasses import dataclass

from steelviz.protocol.commands.sandbox import Reverse
from steelviz.protocol.state import show_value
from steelviz.workbench.edit_commands import SandboxStep, VariantChange
from steelviz.workbench.observable import Observable
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Value

_Place = tuple[int, str]  # a variant's key and a setting's name


@dataclass(frozen=True)
class _Edit:
    before: dict[_Place, Value]
    after: dict[_Place, Value]


class UndoStack(Observable):
    """It records what the snapshots show to have changed, so a refused edit leaves no entry."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._done: list[_Edit | SandboxStep] = []
        self._undone: list[_Edit | SandboxStep] = []
        # What is under way: commands, and between them the settings touched, with their old values.
        self._pending: list[dict[_Place, Value] | SandboxStep] = []
        self._restoring: dict[_Place, Value] = {}  # by an undo or a redo that is on its way
        self._requests: deque[bool] = deque()  # True for an undo
        self._sending = False
        self._advancing = False
        bench.editor.settings_sent.connect(self._note)
        bench.editor.step_sent.connect(self._pending.append)
        bench.changed.connect(self._advance)

    @property
    def can_undo(self) -> bool:
        return bool(self._done or self._pending)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    @property
    def undo_text(self) -> str:
        """What an undo would do, as a sentence."""
        return _describe(self._done[-1], backwards=True) if self._done else ""

    @property
    def redo_text(self) -> str:
        return _describe(self._undone[-1], backwards=False) if self._undone else ""

    def undo(self) -> None:
        self._requests.append(True)
        self._advance()

    def redo(self) -> None:
        self._requests.append(False)
        self._advance()

    def _advance(self) -> None:
        """Record what has been done, and go on with the undos and redos that wait.

        All that is changed while a button is down, as on a slider, makes one entry.
        """
        if self._advancing:
            return
        self._advancing = True
        try:
            while not (self._bench.editor.editing or self._bench.button_is_down):
                self._restoring = {}
                while self._pending:
                    self._record(self._pending.pop(0))
                keys = self._indices()
                for stack in (self._done, self._undone):  # a closed variant's edits go with it
                    while stack and keys.keys().isdisjoint(_variants(stack[-1])):
                        stack.pop()
                if not self._requests:
                    break
                self._restore(self._requests.popleft())
        finally:
            self._advancing = False
        self.notify()

    def _note(self, changes: list[VariantChange]) -> None:
        if self._sending or not changes:
            return
        if not self._pending or isinstance(self._pending[-1], SandboxStep):
            self._pending.append({})
        touched = self._pending[-1]
        assert isinstance(touched, dict)
        for index, name, _ in changes:
            variant = self._bench.snapshot.variants[index]
            place = (variant.key, name)
            before = self._restoring.get(place, variant.frame.settings.get(name))
            touched.setdefault(place, before)

    def _record(self, sent: dict[_Place, Value] | SandboxStep) -> None:
        entry = (
            (sent if sent.reply.succeeded else None)
            if isinstance(sent, SandboxStep)
            else self._outcome(sent)
        )
        if entry:
            self._done.append(entry)
            self._undone.clear()

    def _outcome(self, touched: dict[_Place, Value]) -> _Edit | None:
        settings = {v.key: v.frame.settings for v in self._bench.snapshot.variants}
        after = {
            (key, name): settings[key].get(name)
            for (key, name), before in touched.items()
            if key in settings and settings[key].get(name) != before
        }
        return _Edit({place: touched[place] for place in after}, after) if after else None

    def _restore(self, backwards: bool) -> None:
        source, target = (self._done, self._undone) if backwards else (self._undone, self._done)
        if not source:
            return
        target.append(edit := source.pop())
        indices = self._indices()
        if isinstance(edit, SandboxStep):
            self._bench.set_focus(indices[edit.key])
            self._bench.editor.send(Reverse(edit.key, edit.reply.number), [])
            return
        self._restoring = edit.before if backwards else edit.after
        changes = [(indices[k], n, v) for (k, n), v in self._restoring.items() if k in indices]
        self._sending = True
        self._bench.editor.change(changes)
        self._sending = False
        if all(index != self._bench.focus for index, _, _ in changes):
            self._bench.set_focus(changes[0][0])  # or the change would be out of sight

    def _indices(self) -> dict[int, int]:
        return {variant.key: index for index, variant in enumerate(self._bench.snapshot.variants)}


def _variants(entry: _Edit | SandboxStep) -> set[int]:
    return {entry.key} if isinstance(entry, SandboxStep) else {key for key, _ in entry.before}


def _describe(entry: _Edit | SandboxStep, backwards: bool) -> str:
    if isinstance(entry, SandboxStep):
        return f"{'Takes back' if backwards else 'Repeats'} {entry.text}"
    values = entry.before if backwards else entry.after
    texts = dict.fromkeys(f"{name}={show_value(v)}" for (_, name), v in values.items())
    return f"Sets {', '.join(texts)}"
