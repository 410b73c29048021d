"""Runs trials side by side, and hands over what they yield as if they had run in turn.

A trial is mostly Python, and Warp's capture is process-wide, so threads would not help. A trial
that is expected is run ahead in a forked process instead, which has the run and its kernels
already. Any other runs in this process, as does one whose process fails. So the answers, and the
errors, are the same for any number of processes.
"""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from itertools import count, islice
from multiprocessing.connection import wait
from typing import Any, Generic, Self, TypeVar

from steelviz.sim.engines.forked_process import ForkedProcess
from steelviz.sim.run import Run
from steelviz.sources.sandbox.arrangement import Arrangement
from steelviz_scenes import Scene
from steelviz_solver import get_threads, using_threads

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
# Work that yields how much of it is done and how much there is, and then returns its outcome.
Reporting = Generator[tuple[int, int], None, Outcome]

_MOST_PROCESSES = 16  # each may hold 100 MB of rows for the detectors
_MOST_BODIES = 32_000  # in all of the processes; a larger run gives the cores to its worlds
_POLL = 0.02  # s


class TrialPool:
    """The trials of these runs. Leaving its `with` ends every process that it has started."""

    def __init__(self, *runs: Run) -> None:
        threads, bodies = get_threads(), max(len(run.geometry.bodies.label) for run in runs)
        most = min(threads, _MOST_PROCESSES, max(_MOST_BODIES // max(bodies, 1), 1))
        self.processes = most if all(map(can_fork, runs)) else 1
        self.threads = threads // self.processes  # for the worlds of each trial
        self._trials: list[PooledTrial[Any]] = []
        self._expected: dict[PooledTrial[Any], Callable[[Any], bool]] = {}
        self._killed: ForkedProcess | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for trial in self._trials:
            trial.close()
        self.dispose_of(None)

    def dispose_of(self, process: ForkedProcess | None) -> None:
        """Kill a process, and wait only for the one before. Its end takes as long as a fork."""
        if process is not None:
            process.kill()
        earlier, self._killed = self._killed, process
        if earlier is not None:
            earlier.end()

    def add(self, work: Callable[[], Generator[Item, None, None]]) -> "PooledTrial[Item]":
        """Return a trial, which has yet to start.

        `work` must yield the same each time, as data that can be pickled, and never None. It may
        run in another process, so it must change nothing and call no `progress`.
        """
        self._trials.append(trial := PooledTrial(self, work))
        return trial

    def add_reporting(self, work: Callable[[], Reporting[Outcome]]) -> "ReportingTrial[Outcome]":
        """Do as `add`, for a trial that always goes to its end and has one outcome."""
        self._trials.append(trial := ReportingTrial(self, work))
        return trial

    def expect(
        self, trial: "PooledTrial[Item]", enough: Callable[[Item], bool] = lambda _: False
    ) -> None:
        """Let a trial run ahead, after those expected so far, until it has yielded `enough`."""
        self._expected[trial] = enough

    def expect_only(self, trials: Iterable["PooledTrial[Any]"]) -> None:
        """Expect these in order, in place of all others. This process keeps its own share of them,
        since a fork costs as much as a short trial.
        """
        self.expect_none()
        turns = count()
        for trial in trials:
            if trial.is_started or next(turns) % self.processes:
                self.expect(trial)

    def expect_none(self) -> None:
        """Forget what was expected. Those trials pause, and can be taken up again."""
        self._expected.clear()

    def run_ahead(self, awaited: "PooledTrial[Any] | None" = None, timeout: float = 0.0) -> None:
        """Keep the first expected trials running beside this one, and take in what they send."""
        wanted = (t for t, enough in self._expected.items() if t is not awaited and t.lacks(enough))
        ahead = list(islice(wanted, self.processes - 1))
        running = [awaited, *ahead] if awaited else ahead
        for trial in self._trials:
            if trial.process is not None:
                trial.process.set_running(trial in running)
        for trial in ahead:
            trial.start_process()
        pipes = {trial.process.pipe: trial for trial in running if trial.process is not None}
        ready = wait(list(pipes), timeout) if pipes else []
        for pipe, trial in pipes.items():
            if pipe in ready:
                trial.receive()


class PooledTrial(Generic[Item]):
    """A trial's items, in order. A loop over them may be left, and a later one goes on."""

    def __init__(self, pool: TrialPool, work: Callable[[], Generator[Item, None, None]]) -> None:
        self._pool, self._work = pool, work
        self.process: ForkedProcess | None = None
        self._here: Generator[Item, None, None] | None = None
        self.is_started = self._is_over = False
        self._waiting = deque[Item]()
        self._newest: Item | None = None
        self._received = 0

    def items(self, meanwhile: Callable[[], object] = lambda: None) -> Iterator[Item]:
        """Yield the items that are left. `meanwhile` is called during a wait, and may raise."""
        while self._waiting or not self._is_over:
            if self._waiting:
                yield self._waiting.popleft()
            elif self.process is None:
                self._take_here()
                self._pool.run_ahead(self)  # not before: they inherit the loaded kernels
            else:
                self._pool.run_ahead(self, _POLL)
                if self.process is not None and not self._waiting:
                    meanwhile()
                    if self.process.is_stuck():
                        self._pool.processes = 1
                        self._end_process()

    def lacks(self, enough: Callable[[Item], bool]) -> bool:
        """Whether a process can take it further, and has cause to."""
        if self.is_started and self.process is None:
            return False
        return self._newest is None or not enough(self._newest)

    def start_process(self) -> None:
        if not self.is_started:
            self.is_started = True
            try:
                self.process = ForkedProcess(self._work, self._pool.threads)
            except OSError:  # there is no room for another process
                self._pool.processes = 1

    def receive(self) -> None:
        """Take in what its process has sent."""
        while self.process is not None and self.process.pipe.poll():
            try:
                item = self.process.pipe.recv()
            except (EOFError, OSError):
                self._end_process()
                return
            if item is None:
                self._is_over = True
                self._end_process()
            else:
                self._waiting.append(item)
                self._newest, self._received = item, self._received + 1

    def close(self) -> None:
        self.is_started = self._is_over = True
        self._end_process()
        if self._here is not None:
            self._here.close()

    def _take_here(self) -> None:
        """Take one item in this process, passing over those that a failed process has sent."""
        self.is_started = True
        self._here = self._here or self._work()
        with using_threads(self._pool.threads):
            item = next(self._here, None)
        if item is None:
            self._is_over = True
        elif self._received:
            self._received -= 1
        else:
            self._waiting.append(item)

    def _end_process(self) -> None:
        if self.process is not None:
            process, self.process = self.process, None
            self._pool.dispose_of(process)


class ReportingTrial(PooledTrial[tuple[int, int] | list[Outcome]]):
    """A trial that reports its progress, and then has one outcome."""

    def __init__(self, pool: TrialPool, work: Callable[[], Reporting[Outcome]]) -> None:
        def reports_then_outcome() -> Generator[tuple[int, int] | list[Outcome], None, None]:
            yield [(yield from work())]

        super().__init__(pool, reports_then_outcome)

    def outcome(self, report: Callable[[int, int], object]) -> Outcome:
        """Wait for the outcome, once. `report` is told the progress, and may raise to cancel."""
        done, outcomes = [0, 1], []
        report(*done)
        for item in self.items(lambda: report(*done)):
            if isinstance(item, list):
                outcomes += item
            else:
                done[:] = item
                report(*done)
        return outcomes[0]


def can_fork(run: Run) -> bool:
    """Whether trials of a run are safe in a forked process.

    A GPU's context does not survive a fork. Nor may what a user's Python holds, such as a GPU,
    a socket or a library's threads. Only Linux can fork a process that has threads.
    """
    if sys.platform != "linux" or not run.spec.device.is_cpu or not run.capabilities.has_model:
        return False
    if run.capabilities.replays_inputs:
        return True
    return all(map(_is_built_in, (run.scene, *(p.scene for p in Arrangement.of(run).pieces))))


def _is_built_in(scene: Scene) -> bool:
    """Whether all the Python that a scene runs is that of steelviz."""
    metrics = (*scene.metrics, *(m for each in scene.variants for m in each.metrics or ()))
    builds = (scene.build, *(variant.build for variant in scene.variants))
    code = (*builds, scene.on_step, scene.on_frame, *(metric.measure for metric in metrics))
    modules = ((f.func if isinstance(f, partial) else f).__module__ for f in code if f is not None)
    packages = {str(module).partition(".")[0] for module in modules}
    has_python_file = any(file.suffix.lower() == ".py" for file in scene.files)
    return packages <= {"steelviz", "steelviz_scenes"} and not has_python_file
