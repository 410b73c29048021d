"""What a check and a sweep share: a long look at a copy of one variant, while play goes on."""

from collections.abc import Callable

from steelviz.session.jobs import Job
from steelviz.session.state import Activity, VariantState
from steelviz.sim.data.progress import Progress
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz.workbench.workbench import Workbench


class BackgroundTask:
    """Its results stay with the variant that was studied, wherever the focus goes."""

    def __init__(self, bench: Workbench) -> None:
        self.bench = bench
        self.title = ""  # of the variant, as it was then
        self._key: int | None = None
        self._job: Job | None = None

    @property
    def index(self) -> int | None:
        """Where the studied variant is now. None once it is closed."""
        keys = [variant.key for variant in self.bench.snapshot.variants]
        return keys.index(self._key) if self._key in keys else None

    @property
    def variant(self) -> VariantState | None:
        return None if (index := self.index) is None else self.bench.snapshot.variants[index]

    @property
    def activity(self) -> Activity | None:
        """None unless it is under way."""
        job = self._job
        return None if job is None or job.finished or job.cancelled else job.activity

    @property
    def cancelled(self) -> bool:
        return self._job is not None and self._job.cancelled

    @property
    def failure(self) -> str:
        return self._job.failure if self._job else ""

    def cancel(self) -> None:
        if self._job and self.activity:
            self._job.cancel()

    def poll(self) -> None:
        if self._key is not None and self.index is None:
            self.cancel()
            self._key = self._job = None
            self._clear()

    def _begin(self, index: int, what: str, work: Callable[[Run, Progress], object]) -> None:
        self.cancel()
        self._clear()
        variant = self.bench.snapshot.variants[index]
        self._key, self.title = variant.key, variant.title
        copy = self.bench.ask(self._copy, what, index)
        self._start_job(what, lambda progress: work(copy.result(), progress))

    def _start_job(self, what: str, work: Callable[[Progress], object]) -> None:
        self._job = Job(what, work)
        self.bench.start_job(self._job)

    def _fork_as_trial(self, index: int, settings: Settings) -> None:
        self.bench.dismiss_notices()
        self.bench.send(lambda player: player.fork_as_trial(index, settings), "Forking")

    def _copy(self, run: Run) -> Run:
        """The fork that the work gets. Called on the worker's thread."""
        raise NotImplementedError

    def _clear(self) -> None:
        """Forget the results."""
        raise NotImplementedError
