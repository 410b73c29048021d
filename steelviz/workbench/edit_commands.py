"""Sends the user's edits of settings to the variants that they are meant for."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from steelviz.session.playback import Player
from steelviz.session.sandbox_commands import Act, UndoCommand
from steelviz.session.session import Change
from steelviz.session.worker import Command
from steelviz.sim.settings.options import find_option
from steelviz.sim.settings.overrides import is_edit
from steelviz_solver import Value

if TYPE_CHECKING:
    from steelviz.workbench.workbench import Workbench


class SettingsEditor:
    def __init__(self, bench: "Workbench") -> None:
        self.edit_all = False  # an edit goes to every variant, and not to the focused one alone
        self.on_change: list[Callable[[list[Change]], None]] = []  # told before they are sent
        self.on_undo_command: list[Callable[[UndoCommand], None]] = []  # likewise
        self.last_sent = 0  # the number of the newest edit's command
        self.saved: frozenset[int] = frozenset()  # the revisions of variants that are in a file
        self._bench = bench

    @property
    def unsaved(self) -> frozenset[int]:
        """The keys of the variants that have sandbox work which no file holds."""
        variants = self._bench.snapshot.variants
        return frozenset(v.key for v in variants if v.revision and v.revision not in self.saved)

    def mark_saved(self, revisions: Iterable[int]) -> None:
        """A file has been written with runs as they were at these revisions. Any thread may."""
        self.saved = self.saved.union(revisions)

    def mark_unsaved(self) -> None:
        """No file holds any variant as it is now, as after a crash."""
        self._send(lambda _: None, "Restoring", set(range(len(self._bench.snapshot.variants))))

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

    def change(self, changes: list[Change]) -> None:
        """Make all of the changes, or none."""
        self.send(lambda player: player.edit(changes), "Applying the change", changes)

    def use_trial(self, variant: int, settings: Mapping[str, Value]) -> None:
        """Run a variant again as a trial of these settings did. Its past stays as a branch."""
        changes = [(variant, name, value) for name, value in settings.items()]
        self.send(lambda player: player.repeat(variant, settings), "Running again", changes)

    def send(self, command: Command, what: str, changes: list[Change]) -> None:
        """Send a command that may change these settings, so that it can be undone."""

        def guarded(player: Player) -> None:
            for index, _, _ in changes:
                player.session.members[index].require_live()
            command(player)

        for listener in self.on_change:
            listener(changes)
        self._send(guarded, what, {index for index, name, _ in changes if is_edit(name)})

    def do(self, text: str, act: Act) -> None:
        """Carry out a command of the sandbox in the focused variant, so that it can be undone."""
        if variant := self._bench.variant:
            undo_command = UndoCommand(text, variant.key, act)
            for listener in self.on_undo_command:
                listener(undo_command)
            self.turn(undo_command, self._bench.focus)

    def turn(self, undo_command: UndoCommand, variant: int) -> None:
        what = undo_command.text[0].upper() + undo_command.text[1:]
        self._send(lambda player: player.build(variant, undo_command.turn), what, {variant})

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

    def _send(self, command: Command, what: str, worked_on: set[int]) -> None:
        def counted(player: Player) -> None:
            command(player)
            for index in worked_on:
                player.session.members[index].note_work()

        self._bench.dismiss_notices()
        self.last_sent = self._bench.send(counted, what)

    def _undone(self, index: int, name: str) -> Change:
        return index, name, self._bench.snapshot.variants[index].authored.get(name)
