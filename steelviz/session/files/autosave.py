"""Keeps what is open on the disk as it grows, and offers back what a killed process left."""

import logging
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from steelviz.formats.saved import Autosave, Leftover, SavedRun, abandoned, snapshot
from steelviz.protocol.channel import Channel
from steelviz.protocol.messages import Offers, Told
from steelviz.protocol.sources import Offer, Request
from steelviz.session.worker import Worker
from steelviz.sim.errors import InputError, one_line

_INTERVAL = 2.0  # s
_FIRST_INTERVAL = 0.25  # s; it doubles from there, since many a script crashes early or never
_log = logging.getLogger(__name__)


class Autosaver:
    """The worker only notes where the runs stand. A thread of this class does the writing."""

    def __init__(self, worker: Worker, channel: Channel) -> None:
        self.busy = False
        self._worker, self._channel = worker, channel
        self._root: Path | None = None
        self._leftovers: dict[Path, Leftover] = {}  # on the disk until restored or discarded
        self._autosave: Autosave | None = None
        self._disk = ThreadPoolExecutor(1, "steelviz autosave")
        self._kept: object = None  # the state of the runs that the disk has
        self._opening, self._last = 0, -math.inf  # of the last save
        self._interval = _FIRST_INTERVAL
        self._failing = self._closed = False

    def start(self, root: Path) -> None:
        """Until this is called, nothing is kept and nothing offered."""
        self._root = root
        self._list_leftovers()
        self._send_offers()

    def look_again(self) -> None:
        """Offer what a process has left since the start."""

        def look() -> None:
            if self._list_leftovers():
                self._send_offers()

        self._disk.submit(look)

    def find(self, offer: Offer) -> Leftover:
        if (leftover := self._leftovers.get(offer.folder)) is None:
            raise InputError(f"“{offer.title}” is no longer there to be restored")
        return leftover

    def discard(self, offer: Offer) -> None:
        self._disk.submit(self._discard, offer)

    def keep(self, now: float) -> None:
        """Have the runs written if they have changed. A new source's first steps go at once."""
        player = self._worker.player
        is_new = player.opening != self._opening
        is_due = is_new or now >= self._last + self._interval
        has_changed = self._failing or self._state != self._kept
        if self._root and player.request and is_due and has_changed and not self.busy:
            self.busy, self._opening, self._last = True, player.opening, now
            self._interval = _FIRST_INTERVAL if is_new else min(2 * self._interval, _INTERVAL)
            self._worker.submit("Keeping the run", self._take_snapshots)

    def keep_now(self) -> None:
        if self._root and self._worker.player.request:
            self._worker.submit("Keeping the run", self._take_snapshots)

    def close(self, keep: bool) -> None:
        self._closed = True
        self._disk.shutdown()
        if self._autosave and not keep:
            self._autosave.close()

    @property
    def _state(self) -> object:
        return self._worker.handled, self._worker.player.slices

    def _list_leftovers(self) -> bool:
        """Returns whether there is a new one."""
        found = {each.folder: each for each in abandoned(self._root)} if self._root else {}
        if is_new := not found.keys() <= self._leftovers.keys():
            self._leftovers = found
        return is_new

    def _take_snapshots(self) -> None:
        player, self._kept = self._worker.player, self._state
        shots = []
        try:
            with suppress(InputError):  # a replay has no history, and is a file already
                shots = [
                    snapshot(each.run) for each in (*player.set_aside, *player.session.members)
                ]
        except BaseException:
            self.busy = False
            raise
        if player.request and not self._closed:
            self._disk.submit(self._write, shots, player.request)

    def _write(self, shots: list[SavedRun], request: Request) -> None:
        assert self._root is not None
        try:
            self._autosave = self._autosave or Autosave(self._root)
            self._autosave.save(shots, source=request.source)
            self._failing = False
            if request.recovered:  # only now is there a second copy of it
                self._discard(request.recovered)
        except Exception as error:
            if not self._failing:
                cause = str(error) if isinstance(error, InputError) else one_line(error)
                if not isinstance(error, InputError):
                    _log.exception("The autosave failed")
                text = f"Autosave has failed, so a crash would lose this run: {cause}"
                self._channel.send(Told(text))
            self._failing = True
        finally:
            self.busy = False

    def _discard(self, offer: Offer) -> None:
        if leftover := self._leftovers.pop(offer.folder, None):
            leftover.discard()
            self._send_offers()

    def _send_offers(self) -> None:
        offers = (
            Offer(o.folder, o.title, o.source, o.labels, o.seconds, o.saved_at.timestamp())
            for o in self._leftovers.values()
        )
        self._channel.send(Offers(tuple(offers)))
