"""Serves one window: takes its messages, and tells it what takes long."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from steelviz.protocol.channel import Channel
from steelviz.protocol.codec import ProtocolError
from steelviz.protocol.commands.base import Command
from steelviz.protocol.commands.playback import Seek, StepBack
from steelviz.protocol.commands.sources import Open
from steelviz.protocol.messages import Acknowledge, Cancel, Done, Hello, Order, Quit, Status
from steelviz.session.context import Context, Services
from steelviz.session.describing import describe_gallery
from steelviz.session.files.autosave import Autosaver
from steelviz.session.files.file_watcher import FileWatcher
from steelviz.session.handlers import handle
from steelviz.session.worker import Worker

_TICK = 0.1  # s between two statuses; work that is shorter gets none
_WORKER_GRACE = 1.0  # s; nothing can interrupt a compile
_LAST_COMMANDS = 0.3  # s for what the user asked for just before closing
_TASK_GRACE = 5.0  # s for a video to notice that it is cancelled, and remove its draft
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

    def serve(self) -> bool:
        """Serve until the window quits or is gone. Returns whether the worker has ended too.

        A window that has gone without a word leaves the autosave on the disk.
        """
        self._channel.send(Hello(describe_gallery()))
        threading.Thread(target=self._keep_time, name="steelviz clock", daemon=True).start()
        is_clean = False
        try:
            while not isinstance(message := self._channel.receive(), Quit):
                self._take(message)
            is_clean = True
        except EOFError:
            pass
        except ProtocolError as error:
            _log.error("The window's message cannot be read: %s", error)
        return self._close(keep_autosave=not is_clean)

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
            case _:
                raise ProtocolError(f"a {type(message).__name__} is not expected here")

    def _carry_out(self, order: Order, context: Context) -> None:
        command, player, done = order.command, context.player, Done(order.number, False)
        try:
            is_outdated = command.needs_source and order.opening != player.opening
            if not (is_outdated or context.cancelled.is_set()):
                if not isinstance(command, Seek | StepBack):
                    player.arrive()
                done = Done(order.number, True, handle(command, context))
        finally:
            self.worker.handled = order.number
            if context.task is None:
                del self.services.under_way[order.number]
                self.worker.post(done)

    def _keep_time(self) -> None:
        while not self._ended.wait(_TICK):
            now = time.monotonic()
            self._send_status(now)
            self.services.watcher.look(now)
            self.services.autosaver.keep(now)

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
        self._ended.set()
        is_idle = threading.Event()
        self.worker.submit("Closing", is_idle.set)
        is_idle.wait(_LAST_COMMANDS)
        contexts = self.services.under_way.copy().values()
        for context in contexts:
            context.cancelled.set()
        has_tasks = any(context.task for context in contexts)
        has_stopped = self.worker.stop(_TASK_GRACE if has_tasks else _WORKER_GRACE)
        self.services.disk.shutdown()
        self.services.autosaver.close(keep_autosave)
        self._channel.close(_WORKER_GRACE)
        return has_stopped
