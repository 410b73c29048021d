"""Offers back the runs that a process left on the disk when it died."""

from pathlib import Path

from steelviz.protocol.commands.sources import DiscardOffer, StartAutosave
from steelviz.protocol.sources import Offer, Request
from steelviz.workbench.observable import Observable
from steelviz.workbench.workbench import Workbench


class Recovery(Observable):
    def __init__(self, bench: Workbench) -> None:
        self.offers: tuple[Offer, ...] = ()  # on the disk until restored or discarded
        self.put_off: tuple[Offer, ...] = ()
        self.host = bench.link.host  # whose disk that is
        self._bench = bench
        self._autosave: StartAutosave | None = None
        bench.offered.connect(self._take_offers)
        bench.link.started.connect(self._start_again)
        bench.changed.connect(self.notify)

    def start(self, root: Path | None = None) -> None:
        """Keep what is open under `root`, or in the user's folder. Until then nothing is kept."""
        self._autosave = StartAutosave(root)
        self._start_again()

    @property
    def newest(self) -> Offer | None:
        """The newest offer that has had no answer."""
        request = self._bench.wanted if self._bench.loading else self._bench.request
        is_open = request is not None and (self._bench.loading or not self._bench.is_lost)
        passed = [*self.put_off, request.recovered if request and is_open else None]
        return next((offer for offer in self.offers if offer not in passed), None)

    def restore(self, offer: Offer) -> None:
        self._bench.open(Request(offer.title, device=self._bench.device, recovered=offer))

    def discard(self, offer: Offer) -> None:
        self.offers = tuple(other for other in self.offers if other != offer)
        self._bench.send(DiscardOffer(offer))

    def put_all_off(self) -> None:
        self.put_off = self.offers

    def _start_again(self) -> None:
        if self._autosave:
            self._bench.send(self._autosave)

    def _take_offers(self, offers: tuple[Offer, ...]) -> None:
        self.offers = offers
