"""Sends the user's edits of settings to the variants that they are meant for."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from steelviz.sim.edits import is_edit
from steelviz.sim.settings import find_option
from steelviz.workbench.player import Player
from steelviz.workbench.session import Change
from steelviz_solver import Value

if TYPE_CHECKING:
    from steelviz.workbench.workbench import Workbench


class Editor:
    def __init__(self, bench: "Workbench") -> None:
        self.edit_all = False  # an edit goes to every variant, and not to the focused one alone
        self.on_change: list[Callable[[list[Change]], None]] = []  # told before they are sent
        self.last_sent = 0  # the number of the newest edit's command
        self.revision = 0  # counts the changes of a model that the worker has made
        self._bench = bench
        self._saved = 0  # the newest revision that is in a file
        self._changed_in = 0  # the opening to which the newest revision belongs

    @property
    def unsaved(self) -> bool:
        """Whether what is open has sandbox work that no file holds."""
        return self.revision > self._saved and self._changed_in == self._bench.snapshot.opening

    def mark_saved(self, revision: int) -> None:
        """A file has been written with the runs as they were at this revision. Any thread may."""
        self._saved = max(self._saved, revision)

    @property
    def targets(self) -> list[int]:
        """The variants that an edit goes to."""
        count = len(self._bench.snapshot.variants)
        return [i for i in range(count) if self.edit_all or i == self._bench.focus]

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
        bench = self._bench
        bench.dismiss_notices()
        for listener in self.on_change:
            listener(changes)
        of_the_model = any(is_edit(name) for _, name, _ in changes)
        self.send(lambda player: player.edit(changes), "Applying the change", of_the_model)

    def send(self, command: Callable[[Player], object], what: str, is_work: bool = True) -> None:
        """Send an edit of any kind. One that `is_work` is unsaved, unless it is refused."""

        def counted(player: Player) -> None:
            command(player)
            if is_work:
                self._changed_in, self.revision = player.opening, self.revision + 1

        self.last_sent = self._bench.send(counted, what)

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

    def _undone(self, index: int, name: str) -> Change:
        return index, name, self._bench.snapshot.variants[index].authored.get(name)
