"""The window's copy of the plotted signals, which it keeps up to date with the simulation."""

import time
from collections.abc import Sequence

from steelviz.protocol.commands.signals import ReadSignals, SignalNews
from steelviz.protocol.state import VariantState
from steelviz.sim.data.signal_patch import SignalPatch
from steelviz.sim.data.signals import SignalSeries
from steelviz.workbench.observable import Observable
from steelviz.workbench.reply import Reply
from steelviz.workbench.workbench import Workbench

_INTERVAL = 0.2  # s from an answer to the next question, in play
_SECONDS_IN_PLAY, _SECONDS_PAUSED = 0.05, 0.2  # that one portion of the past should take
_FEWEST_STEPS, _MOST_STEPS = 32, 4096  # in a portion; each has to restore a checkpoint first


class SignalFeed(Observable):
    """It has one question on its way at most. Each answer works out a portion of the past."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._found: dict[int, dict[str, SignalSeries | str]] = {}  # by run and name
        self._reply: Reply[SignalNews] | None = None
        self._subject: object = (({}, ()), None)
        self._state: object = ()
        self._is_in_step = False  # the simulation knows what this copy holds
        self._answered_at = 0.0
        self._portion = _FEWEST_STEPS

    @property
    def steps_left(self) -> int:
        """How many past steps are still to be worked out, over all runs."""
        return sum(
            max((s.steps_left for s in own.values() if not isinstance(s, str)), default=0)
            for own in self._found.values()
        )

    @property
    def is_waiting(self) -> bool:
        return self._reply is not None

    def find(self, run: int, name: str) -> SignalSeries | str | None:
        """Return a series, or why the run has no such signal, or None before the first answer."""
        return self._found.get(run, {}).get(name)

    def follow(self, variants: Sequence[VariantState], names: Sequence[str]) -> bool:
        """Ask for what is new, if anything can be. Returns whether it has asked."""
        variants = variants if names else ()
        # A fork's curve begins where it leaves its parent's.
        subject = {v.key: v.fork.step if v.fork else 0 for v in variants}, tuple(names)
        world = self._bench.world if names else None
        frames = [variant.frame for variant in variants]
        state = tuple((f.step, f.timeline.last, f.timeline.branch, f.settings) for f in frames)
        is_early = self._bench.snapshot.playing and time.monotonic() < self._answered_at + _INTERVAL
        has_news = state != self._state or (self._is_in_step and self.steps_left)
        if self._reply or ((subject, world) == self._subject and (is_early or not has_news)):
            return False
        self._subject, self._state = (subject, world), state
        reply = self._reply = self._bench.send(
            ReadSignals(*subject, self._portion, not self._is_in_step, world)
        )
        reply.when_ended(lambda: self._take(reply))
        return self.is_waiting

    def _take(self, reply: Reply[SignalNews]) -> None:
        self._reply, self._answered_at = None, time.monotonic()
        self._is_in_step = reply.succeeded
        if news := reply.answer:
            self._found = {
                run: {name: self._patched(run, name, patch) for name, patch in own.items()}
                for run, own in news.signals.items()
            }
            if self.steps_left:
                seconds = _SECONDS_IN_PLAY if self._bench.snapshot.playing else _SECONDS_PAUSED
                growth = min(seconds / max(news.seconds, 1e-3), 4.0)
                self._portion = min(max(round(growth * self._portion), _FEWEST_STEPS), _MOST_STEPS)
            else:
                self._portion = _FEWEST_STEPS  # the next signal may cost far more
        self.notify()

    def _patched(self, run: int, name: str, patch: SignalPatch | str) -> SignalSeries | str:
        if isinstance(patch, str):
            return patch
        old = self.find(run, name)
        return patch.apply(None if isinstance(old, str) else old)
