"""Serves one window: takes its messages, and tells it what takes long."""

import logging
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from steelviz.protocol.channel import Channel
from steelviz.protocol.codec import ProtocolError
from steelviz.protocol.commands.base import Command
from steelviz.protocol.commands.exports import Export
from steelviz.protocol.commands.playback import Seek, StepBack
from steelviz.protocol.commands.sources import Open
from steelviz.protocol.messages import (
    LONGEST_SILENCE,
    Acknowledge,
    Alive,
    Cancel,
    Done,
    Hello,
    Order,
    PieceTaken,
    Quit,
    Remote,
    Status,
    WorkingFolder,
)
from steelviz.session.context import Context, Services
from steelviz.session.delivery import Delivery
from steelviz.session.describing import describe_gallery
from steelviz.session.files.autosave import Autosaver
from steelviz.session.files.file_watcher import FileWatcher
from steelviz.session.handlers import handle
from steelviz.session.worker import Worker

_TICK = 0.1  # s between two statuses; work that is shorter gets none
_WORKER_GRACE = 1.0  # s; nothing can interrupt a compile
_LAST_COMMANDS = 0.3  # s for what the user asked for just before closing
_TASK_GRACE = 5.0  # s for a video to notice that it is cancelled, and remove its draft
_LAST_AUTOSAVE = 10.0  # s for the worker to get to it, once a remote window is lost
_REMOTE_IN_FLIGHT = 8  # updates; play makes 6 in a round trip of 0.1 s
_LOOK_EVERY = 20  # ticks between two searches for the run of a link that was lost
_log = logging.getLogger(__name__)


class Server:
    def __init__(self, channel: Channel) -> None:
        self.worker = Worker(channel)
        autosaver, watcher = Autosaver(self.worker, channel), FileWatcher(channel)
        disk = ThreadPoolExecutor(1, "steelviz export")
        self.services = Services(channel, self.worker, autosaver, watcher, disk)
        self._channel = channel
        self._ended = threading.Event()
        self._was_busy = True
        self._has_quit = False
        self._silent_ticks = 0  # and not the clock, as a script may have held up every thread

    def serve(self) -> bool:
        """Serve until the window quits or is gone. Returns whether its threads have ended too.

        A window that has gone without a word leaves the autosave on the disk.
        """
        self._channel.send(Hello(describe_gallery()))
        threading.Thread(target=self._listen, name="steelviz listener", daemon=True).start()
        is_silent = self._keep_time()
        return self._close(keep_autosave=not self._has_quit) and not is_silent

    def _listen(self) -> None:
        try:
            while not isinstance(message := self._channel.receive(), Quit):
                self._silent_ticks = 0
                self._take(message)
            self._has_quit = True
        except EOFError:
            pass
        except ProtocolError as error:
            _log.error("The window's message cannot be read: %s", error)
        finally:
            self._ended.set()

    def _take(self, message: object) -> None:
        services = self.services
        match message:
            case Order(number=int(number), command=Command() as command):
                context = services.under_way[number] = Context(services, number)
                if isinstance(command, Open):
                    services.newest_open = number
                self.worker.submit(command.what, partial(self._carry_out, message, context))
            case Acknowledge():
                self.worker.acknowledge()
            case Cancel(number=None):
                self.worker.cancel()
            case Cancel(number=int(number)):
                if wanted := services.under_way.get(number):
                    wanted.cancelled.set()
            case Remote(folder):
                services.is_remote = self.worker.player.world_view.is_remote = True
                self.worker.most_in_flight, self._channel.compresses = _REMOTE_IN_FLIGHT, True
                self._channel.send(_enter(folder))
            case Alive():
                self._channel.send(message)
            case PieceTaken(number=int(number)):
                if (export := services.under_way.get(number)) and export.delivery:
                    export.delivery.make_room()
            case _:
                raise ProtocolError(f"a {type(message).__name__} is not expected here")

    def _carry_out(self, order: Order, context: Context) -> None:
        command, player, done = order.command, context.player, Done(order.number, False)
        try:
            is_outdated = command.needs_source and order.opening != player.opening
            if not (is_outdated or context.cancelled.is_set()):
                if not isinstance(command, Seek | StepBack):
                    player.arrive()
                if self.services.is_remote and isinstance(command, Export):
                    context.delivery = Delivery(self._channel, order.number, command)
                    command = context.delivery.command
                done = Done(order.number, True, answer := handle(command, context))
                if context.delivery and context.task is None:
                    context.start_writing(lambda _: answer)
        finally:
            self.worker.handled = order.number
            if context.task is None:
                del self.services.under_way[order.number]
                self.worker.post(context.delivery.close(done) if context.delivery else done)

    def _keep_time(self) -> bool:
        """Tick until the window is gone. Returns whether it has only fallen silent.

        sshd can take hours to notice a link that is lost, and the run would be locked so long.
        """
        ticks = 0
        while not self._ended.wait(_TICK):
            now = time.monotonic()
            self._send_status(now)
            self.services.watcher.look(now)
            self.services.autosaver.keep(now)
            if self.services.is_remote:
                ticks, self._silent_ticks = ticks + 1, self._silent_ticks + 1
                if self._silent_ticks * _TICK > LONGEST_SILENCE:
                    return True
                # The process of a link that was lost just now may not have given up yet.
                if ticks * _TICK < 2 * LONGEST_SILENCE and ticks % _LOOK_EVERY == 0:
                    self.services.autosaver.look_again()
        return False

    def _send_status(self, now: float) -> None:
        activity = self.worker.activity
        activity = activity if activity and now > activity.since + _TICK else None
        contexts = self.services.under_way.copy().values()
        tasks = {context.number: context.task.activity for context in contexts if context.task}
        is_busy = bool(activity or tasks)
        if (is_busy or self._was_busy) and not self._channel.is_backed_up:
            self._channel.send(Status(now, activity, tasks))
            self._was_busy = is_busy

    def _close(self, keep_autosave: bool) -> bool:
        is_idle, is_lost = threading.Event(), keep_autosave and self.services.is_remote
        if is_lost:
            self.services.autosaver.keep_now()
        self.worker.submit("Closing", is_idle.set)
        is_idle.wait(_LAST_AUTOSAVE if is_lost else _LAST_COMMANDS)
        contexts = self.services.under_way.copy().values()
        for context in contexts:
            context.cancelled.set()
        has_tasks = any(context.task for context in contexts)
        has_stopped = self.worker.stop(_TASK_GRACE if has_tasks else _WORKER_GRACE)
        self.services.disk.shutdown()
        self.services.autosaver.close(keep_autosave)
        self._channel.close(_WORKER_GRACE)
        return has_stopped


def _enter(folder: str | None) -> WorkingFolder:
    try:
        os.chdir(Path(folder or ".").expanduser())
    except (OSError, RuntimeError, ValueError) as error:
        return WorkingFolder("", "", str(error.strerror if isinstance(error, OSError) else error))
    return WorkingFolder(str(Path.cwd()), str(Path.home()))
