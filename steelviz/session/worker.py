"""The thread that owns the simulation. It takes commands from a queue and publishes snapshots."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import contextmanager, nullcontext, suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from steelviz.session.fairness import giving_way
from steelviz.session.jobs import Job
from steelviz.session.playback import Player
from steelviz.session.state import Activity, Notice, SessionState
from steelviz.sim.errors import InputError

Command = Callable[[Player], object]
T = TypeVar("T")

_HEAD_START = 0.15  # s, in which the window builds a new source's widgets with the GIL to itself
_LONGEST_SILENCE = 0.18  # s between two snapshots of play, beyond one slice

_log = logging.getLogger(__name__)


class Worker:
    """Its methods are for the window's thread, and none but `stop` waits."""

    def __init__(self, notify: Callable[[Notice], None]) -> None:
        self.activity: Activity | None = None
        self.sent = 0
        self._notify = notify
        self._commands: SimpleQueue[tuple[str, Command]] = SimpleQueue()
        self._player = Player(self.report_progress)
        self._handled = 0
        self._snapshot = SessionState()
        self._published_at = 0.0
        self._taken = threading.Event()
        self._stopping = threading.Event()
        self._cancelled = threading.Event()
        self._job: Future[Any] | None = None
        self._background: deque[Job] = deque()
        # A daemon, since nothing can interrupt it while Warp compiles.
        self._thread = threading.Thread(target=self._serve, name="steelviz worker", daemon=True)
        self._thread.start()

    def send(self, command: Command, what: str = "Working") -> None:
        """Queue a command. `what` is shown if it takes long."""
        self.sent += 1
        self._commands.put((what, command))

    def ask(self, question: Callable[[Player], T], what: str) -> Future[T]:
        """Queue a command that has an answer. If it gives none, its future is cancelled."""
        future: Future[T] = Future()  # it is never marked as running, so it can be cancelled then

        def command(player: Player) -> None:
            self._job = future
            try:
                if not future.cancelled():
                    answer = question(player)
                    with suppress(InvalidStateError):
                        future.set_result(answer)
            finally:
                self._job = None
                future.cancel()

        self.send(command, what)
        return future

    def start_job(self, job: Job) -> None:
        """It gets its first turn after the commands that have been sent so far."""
        self.send(lambda _: self._background.append(job))

    def cancel(self) -> None:
        """End the present command when it next reports its progress."""
        self._cancelled.set()

    def take(self) -> SessionState:
        """The newest snapshot. While playing, the worker makes no other until this one is taken."""
        self._taken.set()
        return self._snapshot

    def report_progress(self, what: str, done: int = 0, total: int = 0) -> None:
        """For a command to tell how far it has come. This ends one that is no longer wanted."""
        unwanted = self._job is not None and self._job.cancelled()
        if unwanted or self._cancelled.is_set() or self._stopping.is_set():
            raise CancelledError
        since = self.activity.since if self.activity else time.monotonic()
        self.activity = Activity(what, since, done, total)

    def stop(self, timeout: float | None) -> bool:
        """Whether the thread has ended within so many seconds."""
        self._stopping.set()
        self.send(lambda _: None)
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _serve(self) -> None:
        player = self._player
        while True:
            self._give_turns()
            self._carry_out_commands(0.0 if self._background else player.wait())
            if self._stopping.is_set():
                for job in self._background:
                    job.cancel()
                    job.take_turn()
                player.session.close()
                return
            if player.wait() == 0.0:
                with (
                    self._doing("Stepping"),
                    giving_way() if player.pacer.is_laboured else nullcontext(),
                ):
                    player.play_slice()
            elif player.playing:
                continue  # what the commands did shows after the next slice
            if not player.playing or (self._taken.is_set() and not self._must_catch_up()):
                is_new = self._snapshot.opening != player.opening
                self._publish()
                if is_new and player.playing:
                    self._stopping.wait(_HEAD_START)

    def _must_catch_up(self) -> bool:
        """Play that is behind shows less, as each picture takes the processor from its steps."""
        now, is_answered = time.monotonic(), self._snapshot.handled == self._handled
        is_fresh = now < self._published_at + _LONGEST_SILENCE
        return is_answered and is_fresh and self._player.pacer.is_behind(now)

    def _carry_out_commands(self, timeout: float | None) -> None:
        """Wait so long for a first command, then take those that had queued behind it."""
        with suppress(Empty):
            batch = [self._commands.get(timeout=timeout)]
            batch += [self._commands.get() for _ in range(self._commands.qsize())]
            for what, command in batch:
                if not self._stopping.is_set():
                    with self._doing(what), giving_way():
                        command(self._player)
                self._handled += 1
            with self._doing("Seeking"), giving_way():
                self._player.arrive()

    def _give_turns(self) -> None:
        """To the background jobs, until a command or play wants the thread."""
        while self._background and self._commands.empty():
            job = self._background.popleft()
            with giving_way():
                job.take_turn()
            if not job.finished:
                self._background.append(job)
            if self._player.playing:
                return

    def _publish(self) -> None:
        with self._doing("Reading the rows"):
            self._taken.clear()
            self._published_at = time.monotonic()
            self._snapshot = self._player.snapshot(self._handled)

    @contextmanager
    def _doing(self, what: str) -> Iterator[None]:
        """Whatever goes wrong inside becomes a notice, and the thread lives on."""
        self._cancelled.clear()
        self.activity = Activity(what, time.monotonic())
        try:
            yield
        except CancelledError:
            pass
        except InputError as error:
            # A note is the traceback of a user's own code, whose last line is the message.
            self._notify(Notice("\n".join(getattr(error, "__notes__", [str(error)]))))
        except Exception as error:
            self._player.playing = False  # or the same fault would come again at each slice
            _log.exception("%s failed", what)
            self._notify(Notice(f"{what} failed: {type(error).__name__}: {error}"))
        finally:
            self.activity = None
