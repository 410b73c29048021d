"""The window's end of the link: it numbers commands, matches answers, and replaces a dead child."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakSet

from psygnal import Signal

from steelviz.protocol.codec import ProtocolError
from steelviz.protocol.commands.base import Command, Question
from steelviz.protocol.commands.exports import Export
from steelviz.protocol.messages import (
    HEARTBEAT,
    Acknowledge,
    Alive,
    Cancel,
    Done,
    Hello,
    Order,
    Piece,
    Quit,
    Remote,
    Status,
    Update,
    WorkingFolder,
)
from steelviz.protocol.state import Activity, SessionState, VariantState
from steelviz.render.extents import extents_of
from steelviz.render.surfaces import prepared_shapes
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.world_frames import unpacked
from steelviz.sim.errors import printable
from steelviz.workbench.child import Child
from steelviz.workbench.download import Download, Downloaded
from steelviz.workbench.host import Host
from steelviz.workbench.reply import Reply

_LAST_BREATH = 5.0  # s between the end of a child's stream and its own
_NOTICEABLE_SILENCE = 2.5 * HEARTBEAT  # s

T = TypeVar("T")

_UNPACKED: WeakKeyDictionary[VariantState, VariantState] = WeakKeyDictionary()


@dataclass(frozen=True)
class Ended:
    """The last message from a child, which the link makes up itself."""

    how: str


class ChildLink:
    """A thread of its own reads and decodes. All else happens on the window's thread."""

    started = Signal()  # a new child has taken the place of one that ended

    def __init__(self, start_child: Callable[[], Child]) -> None:
        self.sent = 0  # the number of the newest command
        self.replies: dict[int, Reply[Any]] = {}  # that have not ended
        self.wake: Callable[[], object] = lambda: None  # the reader calls it for each message
        self.activity: Activity | None = None
        self.place: WorkingFolder | None = None  # of a child on another machine, once it has said
        self.is_silent = False  # such a child has not been heard for a while
        self._heard_at = 0.0
        self._downloads: dict[int, Download] = {}  # by the number of the export
        self._start_child = start_child
        self._inbox: SimpleQueue[object] = SimpleQueue()
        self._prepared: WeakSet[Geometry] = WeakSet()
        self._closed = self.is_alive = False
        self._has_worked = False  # whether this child has had a command of the user's
        self._has_greeted = threading.Event()
        self._start()

    @property
    def is_starting(self) -> bool:
        return not self._has_greeted.is_set()

    @property
    def host(self) -> Host | None:
        """The machine that simulates, unless it is this one."""
        return self.child.host

    @property
    def is_connected(self) -> bool:
        return self.is_alive and self.place is not None

    def send(self, command: Command[T], opening: int) -> Reply[T]:
        is_users = not isinstance(command, Question)
        if not self.is_alive:
            if self._closed or not is_users:
                return self.dropped(command)
            self.restart()
        number, channel = self.sent + 1, self.child.channel
        if self.host and isinstance(command, Export):
            download = self._downloads[number] = Download(number, command, channel, self.post)
            channel.send(Order(number, opening, download.far_command))
        else:
            channel.send(Order(number, opening, command))
        self.sent, self._has_worked = number, self._has_worked or is_users
        activity = Activity(command.what, time.monotonic())
        self.replies[number] = Reply(number, activity, partial(self.cancel, number))
        return self.replies[number]

    def dropped(self, command: Command[T]) -> Reply[T]:
        """Return the reply of a command that is not sent."""
        reply: Reply[Any] = Reply(self.sent, Activity(command.what, 0.0), lambda: None)
        reply.end(False, None)
        return reply

    def cancel(self, number: int | None = None) -> None:
        self.child.channel.send(Cancel(number))
        if number in self._downloads:
            self._downloads[number].give_up()

    def messages(self, timeout: float = 0.0) -> Iterator[object]:
        """Yield those that have come, after waiting so long for the first."""
        with suppress(Empty):
            arrived = [self._inbox.get(timeout=timeout)]
            for message in arrived + [self._inbox.get() for _ in range(self._inbox.qsize())]:
                self._note(message)
                yield message

    def post(self, message: object) -> None:
        """Hand the window a message as if the child had sent it. Any thread may."""
        self._inbox.put(message)
        self.wake()

    def finish(self, done: Done) -> None:
        if isinstance(done, Downloaded):
            del self._downloads[done.number]
        if download := self._downloads.get(done.number):
            download.take(done)
        elif reply := self.replies.pop(done.number, None):
            reply.end(done.succeeded, done.answer, done.failure)

    def replace_child(self) -> None:
        """End what a dead child owed. One that died with no work to do is not replaced yet."""
        for number in list(self.replies):
            self.finish(Done(number, False))
        if self._has_worked and not (self.is_alive or self._closed):
            self.restart()

    def restart(self) -> None:
        self._start()
        self.started.emit()

    def close(self, timeout: float | None) -> bool:
        """End the child. Returns whether it went by itself, within so many seconds."""
        if not self._closed:
            self._closed, self.is_alive, self.wake = True, False, lambda: None
            for download in self._downloads.values():
                download.give_up(timeout)  # it removes its draft
            self.child.channel.send(Quit())
            self.child.channel.close()
        has_ended = self.child.wait(0.0 if self.is_starting else timeout)
        if not has_ended:
            self.child.kill()
        return has_ended or self.is_starting

    def _start(self) -> None:
        self.child = self._start_child()
        what = f"Connecting to {self.host.name}" if self.host else "Starting the simulation"
        self.activity = Activity(what, time.monotonic())
        self.is_alive, self._has_worked, self._has_greeted = True, False, threading.Event()
        if self.host:
            self.child.channel.send(Remote(self.host.folder))
        threading.Thread(target=self._read, name="steelviz receiver", daemon=True).start()

    def _note(self, message: object) -> None:
        match message:
            case Update():
                self.child.channel.send(Acknowledge())
                self.activity = None
            case Status(now, activity, tasks):
                self.activity = activity and _on_our_clock(activity, now)
                for number in tasks.keys() & self.replies.keys():
                    self.replies[number].activity = _on_our_clock(tasks[number], now)
            case Ended():
                self.is_alive, self.activity = False, None
            case WorkingFolder():
                self.place = message

    def _read(self) -> None:
        child, how, ended = self.child, "", threading.Event()
        if child.host:
            beat = partial(self._keep_alive, child, ended)
            threading.Thread(target=beat, name="steelviz heartbeat", daemon=True).start()
        try:
            while not how:
                how = self._pass_on(child.channel.receive(), child.host)
        except EOFError:
            pass
        except Exception as error:
            cause = str(error) if isinstance(error, ProtocolError) else repr(error)
            how = _unreadable(child, printable(cause))
        ended.set()
        self.is_silent = False
        child.channel.close()
        if how or not (self._closed or child.wait(_LAST_BREATH)):
            child.kill()
        if not self._closed:
            self.post(Ended(how or child.ending()))

    def _pass_on(self, message: object, host: Host | None) -> str:
        """Hand a message to whoever it is for. Returns why the child must end, if it must."""
        self._heard_at = time.monotonic()
        if self.is_silent:
            self.is_silent = False
            self.post(Alive())
        match message:
            case Alive():
                return ""
            case Piece(number):
                if download := self._downloads.get(number):
                    download.take(message)
                return ""
            case WorkingFolder(fault=fault) if fault and host:
                return f"The folder {host.folder!r} on {host.name} cannot be entered: {fault}."
            case Hello():
                self._has_greeted.set()
            case Update(state):
                self._prepare_meshes(state)
                message = replace(message, state=_unpacked(state))
        self.post(message)
        return ""

    def _keep_alive(self, child: Child, ended: threading.Event) -> None:
        while not ended.wait(HEARTBEAT):
            child.channel.send(Alive())
            if not self.is_starting and time.monotonic() > self._heard_at + _NOTICEABLE_SILENCE:
                self.is_silent = True
                self.post(Alive())  # so that the window shows it

    def _prepare_meshes(self, state: SessionState) -> None:
        """Measure new meshes here, or the window's thread would stall on them."""
        geometries = [variant.frame.geometry for variant in state.variants]
        for geometry in (*geometries, *(ghost.replay_steps.geometry for ghost in state.ghosts)):
            if geometry not in self._prepared:
                self._prepared.add(geometry)
                prepared_shapes(geometry.shapes, extents_of(geometry).solids)


def _unreadable(child: Child, cause: str) -> str:
    if child.host and not child.channel.is_greeted:
        return f"{child.host.name} cannot serve this window: {cause}. Install the same on both."
    return f"The simulation's process was stopped, since what it sent cannot be read: {cause}."


def _unpacked(state: SessionState) -> SessionState:
    """Unpack the frames of runs with many worlds. What has not changed stays the same object."""
    if all(variant.frame.worlds is None for variant in state.variants):
        return state
    for variant in state.variants:
        if variant not in _UNPACKED and variant.frame.worlds is not None:
            _UNPACKED[variant] = replace(variant, frame=unpacked(variant.frame))
    return replace(state, variants=tuple(_UNPACKED.get(each, each) for each in state.variants))


def _on_our_clock(activity: Activity, their_now: float) -> Activity:
    return replace(activity, since=time.monotonic() - (their_now - activity.since))
