"""Opening a source as a session."""

from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from steelviz.formats.saved import SUFFIX, Leftover, save_runs
from steelviz.protocol.sources import Request
from steelviz.protocol.state import NoticeLevel
from steelviz.session.script_session import ScriptSession
from steelviz.session.session import Session
from steelviz.session.variant import Fork
from steelviz.sim.data.progress import Progress
from steelviz.sim.run import Run
from steelviz.sources.opening import check_source, open_source
from steelviz.sources.replays import is_replay, with_tiles
from steelviz.sources.scripts import Script, is_script
from steelviz_solver import Value

_PATIENCE = 2.0  # s for which a script may keep the next source waiting


def load(
    request: Request,
    progress: Callable[[str, int, int], None],
    tell: Callable[[str, NoticeLevel], None],
    is_overtaken: Callable[[], bool],
) -> Session:
    """The last two are for a script, which runs on: the user may wait to open something else."""
    arguments = (request.source, request.variants, request.settings, request.device, request.engine)
    check_source(*arguments, request.controller)  # before a compile that could take a minute
    if is_replay(request.source):  # it needs no kernel
        progress(f"Reading {Path(request.source).name}", 0, 0)
        runs, _ = with_tiles(open_source(*arguments))
        return Session(runs, [run.settings for run in runs])
    progress(f"Building {Path(request.source).name}", 0, 0)
    if is_script(request.source):
        path = Path(request.source)

        def patience(waited: float) -> None:
            if waited > _PATIENCE and is_overtaken():
                raise CancelledError
            progress(f"Waiting for {path.name} to take a step", 0, 1)

        script = Script(path, request.arguments, *arguments[1:])
        script.patience = patience
        return ScriptSession(script, partial(_authored, request=request), tell)
    runs = open_source(*arguments, arguments=request.arguments, controller=request.controller)
    return Session(runs, [_authored(run, request) for run in runs])


def recover(leftover: Leftover, request: Request, progress: Progress) -> Session:
    """Open an autosave. No file of the user's holds its runs, so they count as unsaved work."""
    progress(f"Restoring {leftover.title}", 0, 0)
    runs = leftover.load(request.device)
    session = Session(runs, [_authored(run, request) for run in runs])
    for member in session.members:
        member.note_work()
    return session


def load_again(restored: Session, request: Request, progress: Progress) -> Session:
    """Open restored runs with another controller, as if from a saved run: they have no file."""
    runs = [member.run for member in restored.members if not isinstance(member, Fork)]
    progress(f"Building {request.source}", 0, 0)
    with TemporaryDirectory() as folder:
        save_runs(path := Path(folder) / f"restored{SUFFIX}", runs, progress)
        runs = open_source(path, device=request.device, controller=request.controller)
    return Session(runs, [_authored(run, request) for run in runs])


def _authored(run: Run, request: Request) -> Mapping[str, Value]:
    """The settings without the command line's, which the label knows nothing of."""
    stated = {**run.scene.settings, **run.spec.variant.settings}
    authored = {n: v for n, v in run.initial_settings.items() if n not in request.settings}
    for name in request.settings:
        if name in stated or name in run.options:
            authored[name] = stated.get(name, run.option(name).default)
    return authored
