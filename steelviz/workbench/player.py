"""What is open, and whether it plays. Only the worker's thread touches it."""

import time
from collections.abc import Sequence

from steelviz.sim.errors import InputError
from steelviz.workbench.pacing import Pacer
from steelviz.workbench.session import Change, Session
from steelviz.workbench.snapshot import Snapshot


class Player:
    def __init__(self) -> None:
        self.session = Session((), ())
        self.opening = 0
        self.reopened = False
        self.lineup = 0
        self.playing = False
        self.traced: tuple[int, ...] = ()  # the variants that trace while they play
        self.pacer = Pacer()

    def open(self, session: Session, again: bool) -> None:
        self.session, self.reopened = session, again
        self.opening += 1
        self.lineup += 1
        if self.playing or not again:
            self.play()

    def play(self) -> None:
        self._require_a_run()
        self.playing = True
        self.pacer.start(time.monotonic())

    def pause(self) -> None:
        if self.playing:
            self.playing = False
            self.session.finish_traced()

    def toggle(self) -> None:
        if self.playing:
            self.pause()
        else:
            self.play()

    def step(self, variant: int, count: int) -> None:
        self._require_a_run()
        self.playing = False
        self.session.step(variant, count)

    def reset(self) -> None:
        self.session.reset()
        self.pacer.start(time.monotonic())

    def edit(self, changes: Sequence[Change]) -> None:
        self.session.set(changes)
        self.pacer.forget_cost()

    def set_speed(self, speed: float) -> None:
        self.pacer.speed = speed
        self.pacer.start(time.monotonic())

    def trace(self, variants: tuple[int, ...]) -> None:
        self.traced = variants

    def wait(self) -> float | None:
        """The seconds until `play_slice` has work; None while paused."""
        return self.pacer.wait(time.monotonic()) if self.playing else None

    def play_slice(self) -> None:
        stopped = self.session.stopped
        seconds = self.pacer.next_slice(time.monotonic())
        self.session.advance(seconds, self.traced)
        self.playing = self.session.stopped == stopped
        self.pacer.finish_slice(seconds, time.monotonic())

    def snapshot(self, handled: int) -> Snapshot:
        runs = self.session.runs
        return Snapshot(
            scene=runs[0].scene if runs else None,
            opening=self.opening,
            reopened=self.reopened,
            lineup=self.lineup,
            variants=self.session.states(),
            playing=self.playing,
            speed=self.pacer.speed,
            real_time_factor=self.pacer.real_time_factor if self.playing else None,
            handled=handled,
        )

    def _require_a_run(self) -> None:
        if not self.session.can_advance:
            raise InputError("Every variant has stopped. Reset to run again.")
