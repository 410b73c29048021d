"""The thread that owns the runs. It carries out commands, plays, and publishes the state."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

from steelviz.protocol.channel import Channel, Lane
from steelviz.protocol.messages import Done, Told, Update
from steelviz.protocol.state import Activity, NoticeLevel, SessionState
from steelviz.session.jobs import Job
from steelviz.session.playback import Player
from steelviz.sim.data.progress import reporting_to
from steelviz.sim.errors import InputError

_LONGEST_SILENCE = 0.1  # s between two updates of play that is behind, beyond one slice
_REST = 4.0  # in play, times its own cost that pass after an update, so that steps have the rest
_MOST_BYTES = 2**18  # of updates on their way; 20 Mbit/s carry that in a round trip of 0.1 s
_log = logging.getLogger(__name__)


class Worker:
    """Any thread may call `submit`, `acknowledge`, `cancel` and `stop`. The rest is for its own."""

    def __init__(self, channel: Channel) -> None:
        self.activity: Activity | None = None
        self.player = Player(self.report_progress)
        self.handled = 0  # the number of the last command that was carried out
        self.most_in_flight = 1  # updates that the window has yet to acknowledge
        self._channel = channel
        self._queue: SimpleQueue[tuple[str, Callable[[], object]] | None] = SimpleQueue()
        self._jobs: deque[Job] = deque()
        self._events: list[Done | Told] = []  # for the next update
        self._published, self._published_at = SessionState(), 0.0
        self._cost = 0.0  # s of this thread's time, of the last update
        self._has_news = False
        self._in_flight: deque[int] = deque()  # the bytes of each such update
        self._sending = threading.Lock()
        self._stopping = threading.Event()
        self._cancelled = threading.Event()
        # A daemon, since nothing can interrupt it while Warp compiles.
        self._thread = threading.Thread(target=self._serve, name="steelviz worker", daemon=True)
        self._thread.start()

    def submit(self, what: str, work: Callable[[], object]) -> None:
        """Queue some work. `what` is shown if it takes long."""
        self._queue.put((what, work))

    def acknowledge(self) -> None:
        """Allow another update. Until then the runs go on, and their states are passed over."""
        with self._sending, suppress(IndexError):
            self._in_flight.popleft()
        self._queue.put(None)

    def cancel(self) -> None:
        """End the present work when it next reports its progress."""
        self._cancelled.set()

    def stop(self, timeout: float | None) -> bool:
        """Returns whether the thread has ended within so many seconds."""
        self._stopping.set()
        self._queue.put(None)
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def post(self, event: Done | Told) -> None:
        """Send an event together with the state that shows its effect."""
        self._events.append(event)

    def tell(self, text: str, severity: NoticeLevel = NoticeLevel.ERROR) -> None:
        self.post(Told(text, severity))

    def start_job(self, job: Job) -> None:
        self._jobs.append(job)

    def report_progress(self, what: str, done: int = 0, total: int = 0) -> None:
        """Tell how far the present work has come. This raises if it is no longer wanted."""
        if self._cancelled.is_set() or self._stopping.is_set():
            raise CancelledError
        since = self.activity.since if self.activity else time.monotonic()
        self.activity = Activity(what, since, done, total)

    def _serve(self) -> None:
        player = self.player
        while True:
            self._give_turns()
            self._carry_out_commands(0.0 if self._jobs else player.wait())
            if self._stopping.is_set():
                for job in self._jobs:
                    job.cancelled.set()
                    job.take_turn()
                player.close()
                return
            if player.opening != self._published.opening and self._has_room():
                self._publish()  # a new source's first step may have to compile
            if player.wait() == 0.0:
                with self._doing("Stepping"):
                    player.play_slice()
            elif player.playing:
                continue  # what the commands did shows after the next slice
            if self._has_news and self._has_room() and not self._can_wait():
                self._publish()

    def _has_room(self) -> bool:
        with self._sending:
            sizes = self._in_flight
            return len(sizes) < self.most_in_flight and sum(sizes) < _MOST_BYTES

    def _can_wait(self) -> bool:
        """Play shows less where it is behind, or where updates would take much of its time."""
        if self._events or not (self.player.playing and self._published.playing):
            return False
        now = time.monotonic()
        silence = _LONGEST_SILENCE if self.player.pacer.is_behind(now) else _REST * self._cost
        return now < self._published_at + min(silence, _LONGEST_SILENCE)

    def _carry_out_commands(self, timeout: float | None) -> None:
        """Wait so long for a first command, then take those that had queued behind it."""
        with suppress(Empty):
            batch = [self._queue.get(timeout=timeout)]
            batch += [self._queue.get() for _ in range(self._queue.qsize())]
            for what, work in filter(None, batch):
                if not self._stopping.is_set():
                    with self._doing(what):
                        work()
            if any(batch):
                with self._doing("Seeking"):
                    self.player.arrive()

    def _give_turns(self) -> None:
        """Let the jobs work, until a command or play wants the thread."""
        while self._jobs and self._queue.empty():
            job = self._jobs.popleft()
            job.take_turn()
            if not job.finished:
                self._jobs.append(job)
            if self.player.playing:
                return

    def _publish(self) -> None:
        began = time.thread_time()
        with self._doing("Reading the rows"):
            self._send(self.player.snapshot(self.handled))
            self._cost = time.thread_time() - began
            return
        # The window still has to hear that its commands are over, and why the picture stands.
        self._events = [
            Done(event.number, False) if isinstance(event, Done) else event
            for event in self._events
        ]
        self._send(replace(self._published, handled=self.handled, playing=False))

    def _send(self, state: SessionState) -> None:
        update = Update(state, tuple(self._events))
        with self._sending:
            self._in_flight.append(self._channel.send(update, Lane.STATE))
        self._published, self._published_at = state, time.monotonic()
        self._events, self._has_news = [], False

    @contextmanager
    def _doing(self, what: str) -> Iterator[None]:
        """Whatever goes wrong inside becomes a notice, and the thread lives on."""
        self._cancelled.clear()
        self.activity, self._has_news = Activity(what, time.monotonic()), True
        try:
            with reporting_to(self.report_progress):
                yield
        except CancelledError:
            pass
        except InputError as error:
            # A note is the traceback of a user's own code, whose last line is the message.
            self.tell("\n".join(getattr(error, "__notes__", [str(error)])))
        except Exception as error:
            self.player.playing = False  # or the same fault would come again at each slice
            _log.exception("%s failed", what)
            self.tell(f"{what} failed: {type(error).__name__}: {error}")
        finally:
            self.activity = None
