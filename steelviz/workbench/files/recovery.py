"""Keeps what is open on the disk as it grows, and offers back what a killed process left."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from steelviz.formats.saved import Autosave, Leftover, SavedRun, abandoned, snapshot
from steelviz.session.loading import Request
from steelviz.session.playback import Player
from steelviz.sim.errors import InputError
from steelviz.workbench.workbench import Workbench

_INTERVAL = 2.0  # s


class Recovery:
    """The worker only notes where the runs stand. A thread of this class does the writing.

    With no `root`, nothing is kept and nothing offered.
    """

    def __init__(self, bench: Workbench, root: Path | None = None) -> None:
        self.offers = abandoned(root) if root else []  # on the disk until restored or discarded
        self._bench, self._root = bench, root
        self._autosave: Autosave | None = None
        self._disk = ThreadPoolExecutor(1, "steelviz autosave")
        self._writing: Future[None] | None = None
        self._asked = 0  # the number of the last command that took snapshots
        self._next = time.monotonic() + _INTERVAL
        self._restored: Request | None = None
        self._failing = self._closed = False

    def poll(self, now: float) -> None:
        bench, request = self._bench, self._bench.request
        if request and request.recovered and not bench.loading and request is not self._restored:
            self._restored = request
            bench.editor.mark_unsaved()
        if self._root is None or now < self._next or bench.variant is None or self.busy:
            return
        if self._writing:
            written, self._writing = self._writing, None
            written.result()  # an unexpected exception belongs on this thread
        if bench.snapshot.playing or bench.snapshot.handled > self._asked or self._failing:
            self._next = now + _INTERVAL
            self._asked = bench.send(self._take_snapshots, "Keeping the run")

    @property
    def busy(self) -> bool:
        taking = self._bench.snapshot.handled < self._asked
        return taking or not (self._writing is None or self._writing.done())

    @property
    def opened(self) -> Leftover | None:
        """The offer that is open, or is being opened."""
        request = self._bench.wanted if self._bench.loading else self._bench.request
        return request.recovered if request else None

    def restore(self, offer: Leftover) -> None:
        self._bench.open(Request(offer.title, device=self._bench.device, recovered=offer))

    def discard(self, offer: Leftover) -> None:
        self._withdraw(offer)
        self._disk.submit(offer.discard)

    def close(self) -> None:
        """A clean exit leaves nothing of this window's."""
        self._closed = True
        self._disk.submit(self._remove).result()

    def _take_snapshots(self, player: Player) -> None:
        shots = []
        with suppress(InputError):  # a replay has no history, and is a file already
            shots = [snapshot(each.run) for each in player.session.members]
        self._writing = self._disk.submit(self._write, shots, self._bench.request)

    def _write(self, shots: list[SavedRun], request: Request | None) -> None:
        if self._closed or self._root is None or request is None:
            return
        try:
            self._autosave = self._autosave or Autosave(self._root)
            self._autosave.save(shots, source=request.source)
        except InputError as error:
            if not self._failing:
                self._bench.tell(f"Autosave has failed, so a crash would lose this run: {error}")
            self._failing = True
            return
        self._failing = False
        if (
            request.recovered and request.recovered in self.offers
        ):  # only now is there a second copy of it
            self._withdraw(request.recovered)
            request.recovered.discard()

    def _withdraw(self, offer: Leftover) -> None:
        self.offers = [other for other in self.offers if other is not offer]

    def _remove(self) -> None:
        if self._autosave:
            self._autosave.close()
            self._autosave = None
