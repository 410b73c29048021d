"""What a command's handler works with, and the table of handlers."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import singledispatch

from steelviz.analysis.rerun import ScriptCall
from steelviz.export.saving import Draft
from steelviz.protocol.answers import CheckResult
from steelviz.protocol.channel import Channel
from steelviz.protocol.messages import Done, Interim
from steelviz.session.delivery import Delivery
from steelviz.session.files.autosave import Autosaver
from steelviz.session.files.file_watcher import FileWatcher
from steelviz.session.jobs import Job, Task
from steelviz.session.playback import Player
from steelviz.session.plotted import PlottedSignals
from steelviz.session.variant import VariantRun
from steelviz.session.worker import Worker
from steelviz.sim.data.progress import Progress
from steelviz.sim.run import Run


@dataclass
class Services:
    """The parts of the simulation's process that outlast a command."""

    channel: Channel
    worker: Worker
    autosaver: Autosaver
    watcher: FileWatcher
    disk: ThreadPoolExecutor  # writes the exports, one after the other
    is_remote: bool = False  # the window is on another machine
    newest_open: int = 0  # the number of the last command that asked for a source
    rerun: tuple[ScriptCall, CheckResult] | None = None  # from the last check of a script
    model_draft: tuple[int, Draft] | None = None  # the last one, with its command's number
    plotted: PlottedSignals = field(default_factory=PlottedSignals)
    under_way: dict[int, "Context"] = field(default_factory=dict)  # by the command's number


class Context:
    """One command, from its arrival until it is answered."""

    def __init__(self, services: Services, number: int) -> None:
        self.services, self.number = services, number
        self.player: Player = services.worker.player
        self.tell, self.progress = services.worker.tell, services.worker.report_progress
        self.cancelled = threading.Event()
        self.task: Task | None = None  # it answers in place of the handler
        self.delivery: Delivery | None = None  # of an export, to a remote window

    def index(self, key: int) -> int:
        """Find a run among the session's. If it has been closed, the command is dropped."""
        if not (found := self.indices([key])):
            raise CancelledError
        return found[0]

    def indices(self, keys: Iterable[int]) -> list[int]:
        """Find those of these runs that are still open."""
        members = list(enumerate(self.player.session.members))
        return [index for key in keys for index, member in members if member.key == key]

    def member(self, key: int) -> VariantRun:
        return self.player.session.members[self.index(key)]

    def run(self, key: int) -> Run:
        return self.member(key).run

    def start_job(self, what: str, work: Callable[[Progress], object]) -> None:
        """Answer later with what `work` returns. It takes turns with play and with commands."""
        self.task = Job(what, self._and_deliver(work), self.cancelled, self._end_task)
        self.services.worker.start_job(self.task)

    def start_writing(self, work: Callable[[Progress], object]) -> None:
        """Answer later with what `work` returns. It must touch no run, and call no Warp."""
        self.task = Task("Writing", self._and_deliver(work), self.cancelled, self._end_task)
        self.services.disk.submit(self.task.run)

    def send_interim(self, answer: object) -> None:
        self.services.channel.send(Interim(self.number, answer))

    def _and_deliver(self, work: Callable[[Progress], object]) -> Callable[[Progress], object]:
        def whole(progress: Progress) -> object:
            answer = work(progress)
            if self.delivery:
                self.delivery.send_file(progress)
            return answer

        return whole

    def _end_task(self, succeeded: bool, answer: object, failure: str) -> None:
        done = Done(self.number, succeeded, answer, failure)
        self.services.channel.send(self.delivery.close(done) if self.delivery else done)
        del self.services.under_way[self.number]


@singledispatch
def handle(command: object, context: Context) -> object:
    """Carry out a command on the worker's thread, and return its answer."""
    raise NotImplementedError(f"{type(command).__name__} has no handler")
