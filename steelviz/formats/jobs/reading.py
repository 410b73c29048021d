"""A viewer's side of the folder. Reading takes no lock and writes nothing."""

import os
import socket
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from steelviz.formats.jobs.incidents import grouped, read_incident
from steelviz.formats.jobs.news import IncidentFile, JobNews, JobState, RecordedSolver
from steelviz.formats.jobs.status import LOCK, SIGTERM, STATUS, SolverStatus, read_status
from steelviz.formats.lookup import is_file
from steelviz.formats.suffixes import SAVED_RUN
from steelviz.sim.errors import InputError

_SILENCE = 90.0  # s; NFS may show a file's time a minute late
_TERMINATED = "It was ended by SIGTERM."
_KILLED = "It was killed or crashed, or left through os._exit."


def read_job(root: Path, solver: str | None = None, recent: bool = False) -> JobNews:
    """Read a job's folder, one solver's, or one that a `FlightRecorder` has filled.

    The table is that of the `solver` with this name, or else of the first.
    """
    root = root.expanduser().absolute()
    try:
        folders = [root, *sorted(path for path in root.iterdir() if path.is_dir())]
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"cannot read the folder {str(root)!r}: {cause}") from error
    statuses: dict[str, SolverStatus] = {}
    solvers, unreadable, files = [], [], list[IncidentFile | None]()
    terminated = set()  # the processes; each notes that only in the folder of its newest solver
    for folder in folders:
        name = "." if folder == root else folder.name
        try:
            names = sorted(path.name for path in folder.iterdir())
            if STATUS in names:
                is_held = _is_held(folder / LOCK)  # first, or a job that ends now would have died
                statuses[name] = read_status(folder / STATUS)
                solvers.append(_solver(name, folder, statuses[name], is_held))
                if SIGTERM in names and (folder / SIGTERM).stat().st_size:
                    terminated.add((statuses[name].host, statuses[name].pid))
        except InputError as error:
            unreadable.append(str(error))
        except OSError as error:
            unreadable.append(f"cannot read {str(folder)!r}: {error.strerror}")
            continue
        for path in (folder / each for each in names if each.endswith(SAVED_RUN)):
            try:
                files.append(read_incident(path, name) if is_file(path) else None)
            except InputError as error:
                unreadable.append(str(error))

    solvers = [_terminated(s) if (s.host, s.pid) in terminated else s for s in solvers]
    solvers.sort(key=lambda each: (each.state is not JobState.RUNNING, -statuses[each.name].began))
    chosen = next((each for each in solvers if each.name == solver), next(iter(solvers), None))
    status = statuses[chosen.name] if chosen else None
    unexamined = Counter[str]()
    for each in statuses.values():
        unexamined.update(each.counts)
        for part in each.faults:
            unexamined[part.fault.cause] -= part.count
    return JobNews(
        tuple(solvers),
        chosen,
        None if status is None else status.recent if recent else status.table,
        status.answers if status else {},
        grouped(filter(None, files), {name: each.faults for name, each in statuses.items()}),
        dict(+unexamined),
        tuple(unreadable),
    )


def _terminated(solver: RecordedSolver) -> RecordedSolver:
    """A solver that holds its lock on this machine is of a later process with the same id."""
    lives = solver.state is JobState.RUNNING and solver.host == socket.gethostname()
    if lives or solver.state is JobState.ENDED:
        return solver
    return replace(solver, state=JobState.ENDED, ending=_TERMINATED)


def _is_held(lock: Path) -> bool:
    with suppress(OSError), lock.open("rb") as file:
        try:
            os.lockf(file.fileno(), os.F_TEST, 0)
        except (BlockingIOError, PermissionError):
            return True
    return False


def _solver(name: str, folder: Path, status: SolverStatus, is_held: bool) -> RecordedSolver:
    now = time.time()
    silence = now - (folder / STATUS).stat().st_mtime
    if status.ending:
        state, ending = JobState.ENDED, status.ending
    elif is_held:
        state, ending = JobState.RUNNING, ""
    elif (status.host, status.pid) == (socket.gethostname(), os.getpid()):
        state, ending = JobState.RUNNING, ""  # a process does not see its own lock
    elif status.is_locked and status.host == socket.gethostname():
        state, ending = JobState.DIED, _KILLED
    elif silence > _SILENCE:  # another machine's lock may not show here
        state, ending = JobState.DIED, f"It has given no sign of life for {silence:,.0f} s."
    else:
        state, ending = JobState.RUNNING, ""
    return RecordedSolver(
        name,
        folder,
        script=status.script,
        host=status.host,
        pid=status.pid,
        engine=status.engine,
        device=status.device,
        state=state,
        ending=ending,
        steps=status.steps,
        rate=status.rate,
        idle=max(now - status.stepped, 0.0),
        worlds=len(status.table.worlds),
        seconds=status.seconds,
        notes=status.notes,
    )
