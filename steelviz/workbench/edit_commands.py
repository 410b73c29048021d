"""Sends the user's edits of settings to the variants that they are meant for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from psygnal import Signal

from steelviz.protocol.commands.base import Command
from steelviz.protocol.commands.edits import Edit, UseTrial
from steelviz.sim.settings.options import find_option
from steelviz.workbench.observable import Observable
from steelviz.workbench.reply import Reply
from steelviz_solver import Value

if TYPE_CHECKING:
    from steelviz.workbench.workbench import Workbench


T = TypeVar("T")
VariantChange = tuple[int, str, Value]  # a variant's index, a setting's name and its new value


@dataclass(frozen=True)
class SandboxStep:
    """A command of the sandbox that has been sent."""

    text: str  # such as "adding a box"
    key: int  # of its variant
    reply: Reply[Any]


class SettingsEditor(Observable):
    settings_sent = Signal(list)  # the changes, which the snapshot does not show yet
    step_sent = Signal(SandboxStep)

    def __init__(self, bench: "Workbench") -> None:
        self.edit_all = False  # an edit goes to every variant, and not to the focused one alone
        self.last_sent = 0  # the number of the newest edit's command
        self.saved: frozenset[int] = frozenset()  # the revisions of variants that are in a file
        self._bench = bench

    @property
    def unsaved(self) -> frozenset[int]:
        """The keys of the variants, also those set aside, whose sandbox work no file holds."""
        state = self._bench.snapshot
        revisions = {**state.set_aside, **{each.key: each.revision for each in state.variants}}
        return frozenset(key for key, each in revisions.items() if each and each not in self.saved)

    def mark_saved(self, revisions: Iterable[int]) -> None:
        """A file has been written with runs as they were at these revisions."""
        self.saved = self.saved.union(revisions)

    @property
    def targets(self) -> list[int]:
        """The variants that an edit goes to."""
        return [
            index
            for index, variant in enumerate(self._bench.snapshot.variants)
            if index == self._bench.focus or (self.edit_all and not variant.before_reload)
        ]

    @property
    def editing(self) -> bool:
        """Whether an edit is still on its way, so that the snapshot does not show it yet."""
        return self._bench.snapshot.handled < self.last_sent

    @property
    def can_revert(self) -> bool:
        return any(self._bench.snapshot.variants[index].edits for index in self.targets)

    def set_option(self, name: str, value: Value) -> None:
        self.edit({name: value})

    def edit(self, settings: Mapping[str, Value]) -> None:
        self.change([(i, name, value) for i in self.targets for name, value in settings.items()])

    def change(self, changes: list[VariantChange]) -> None:
        """Make all of the changes, or none."""
        variants = self._bench.snapshot.variants
        by_key = tuple((variants[index].key, name, value) for index, name, value in changes)
        self.send(Edit(by_key), changes)

    def use_trial(self, variant: int, settings: Mapping[str, Value]) -> Reply[None]:
        """Run a variant again as a trial of these settings did. Its past stays as a branch."""
        changes = [(variant, name, value) for name, value in settings.items()]
        return self.send(UseTrial(self._bench.snapshot.variants[variant].key, settings), changes)

    def send(self, command: Command[T], changes: list[VariantChange]) -> Reply[T]:
        """Send a command that may change these settings, so that it can be undone."""
        with self._bench.batch():
            self._bench.dismiss_notices()
            reply = self._bench.send(command)
            self.last_sent = reply.number
            self.settings_sent.emit(changes)
        return reply

    def do(self, text: str, command: Command[T]) -> Reply[T]:
        """Send a command of the sandbox for the focused variant, so that it can be undone."""
        with self._bench.batch():
            reply = self.send(command, [])
            self.step_sent.emit(SandboxStep(text, self._bench.key, reply))
        return reply

    def type_option(self, name: str, text: str) -> None:
        """Set an option from what the user typed. A refused value gives a notice."""
        if (variant := self._bench.variant) is None:
            return
        self._bench.dismiss_notices()
        try:
            value = find_option(variant.options, name).parse(text)
        except (ValueError, NotImplementedError) as error:
            self._bench.tell(str(error))
        else:
            self.set_option(name, value)

    def revert(self, name: str) -> None:
        """Take an option back to each variant's own value."""
        self.change([self._undone(index, name) for index in self.targets])

    def revert_all(self) -> None:
        variants = self._bench.snapshot.variants
        self.change([self._undone(i, name) for i in self.targets for name in variants[i].edits])

    def _undone(self, index: int, name: str) -> VariantChange:
        return index, name, self._bench.snapshot.variants[index].authored.get(name)
