"""What a check and a sweep share: a long look at a copy of one variant, while play goes on."""

from typing import Generic, TypeVar

from steelviz.protocol.commands.base import Command
from steelviz.protocol.commands.playback import ForkAsTrial
from steelviz.protocol.state import Activity, VariantState
from steelviz.sim.settings.options import Settings
from steelviz.workbench.observable import Observable
from steelviz.workbench.reply import Reply
from steelviz.workbench.workbench import Workbench

T = TypeVar("T")


class BackgroundTask(Observable, Generic[T]):
    """Its result stays with the variant that was studied, wherever the focus goes."""

    def __init__(self, bench: Workbench) -> None:
        self.bench = bench
        self.title = ""  # of the variant, as it was then
        self.result: T | None = None
        self._key: int | None = None
        self._reply: Reply[T] | None = None
        bench.changed.connect(self._forget_closed)
        bench.progressed.connect(self._show_progress)

    @property
    def index(self) -> int | None:
        """Where the studied variant is now. None once it is closed."""
        return self.bench.snapshot.index_of(self._key)

    @property
    def variant(self) -> VariantState | None:
        return None if (index := self.index) is None else self.bench.snapshot.variants[index]

    @property
    def activity(self) -> Activity | None:
        """None unless it is under way."""
        reply = self._reply
        return None if reply is None or reply.ended or reply.cancelled else reply.activity

    @property
    def cancelled(self) -> bool:
        return self._reply is not None and self._reply.cancelled

    @property
    def failure(self) -> str:
        return self._reply.failure if self._reply else ""

    def cancel(self) -> None:
        if self._reply and self.activity:
            self._reply.cancel()
            self.notify()

    def _begin(self, command: Command[T]) -> None:
        """Send a command that studies the focused variant, in place of the one before."""
        if variant := self.bench.variant:
            self.cancel()
            self._key, self.title, self.result = variant.key, variant.title, None
            self._send(command)

    def _send(self, command: Command[T]) -> None:
        def take(result: T) -> None:
            if reply is self._reply and not reply.cancelled:
                self.result = result

        reply = self._reply = self.bench.send(command)
        reply.then(take)
        reply.when_ended(self.notify)
        self.notify()

    def _fork_as_trial(self, index: int, settings: Settings) -> None:
        self.bench.dismiss_notices()
        self.bench.send(ForkAsTrial(self.bench.snapshot.variants[index].key, settings))

    def _forget_closed(self) -> None:
        if self._key is not None and self.index is None:
            self.cancel()
            self._key = self._reply = self.result = None
            self.notify()

    def _show_progress(self) -> None:
        if self.activity:
            self.notify()
