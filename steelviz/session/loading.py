"""Opening a source as a session."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from steelviz.formats.saved import Leftover
from steelviz.render.extents import extents_of
from steelviz.render.surfaces import prepared
from steelviz.session.script_session import ScriptSession
from steelviz.session.session import Session
from steelviz.session.state import NoticeLevel
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.engines.warmup import prepare
from steelviz.sim.run import Run
from steelviz.sources.opening import check_source, open_source
from steelviz.sources.replays import is_replay, with_tiles
from steelviz.sources.scripts import Script, is_script
from steelviz_solver import Value

_PATIENCE = 2.0  # s for which a script may keep the next source waiting


@dataclass(frozen=True, eq=False)
class Request:
    """What to open, as the command line gives it."""

    source: str
    variants: Sequence[int] | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    device: str | None = None
    engine: str | None = None
    is_reload: bool = False  # the open source is read again, and takes over the user's work
    saved: frozenset[int] = frozenset()  # on a reload, the revisions that are in a file
    recovered: Leftover | None = None  # opened in place of the source, which is then its title
    arguments: Sequence[str] = ()  # a script's own
    asked_at: int = field(default_factory=time.time_ns)


def load(
    request: Request,
    progress: Callable[[str, int, int], None],
    tell: Callable[[str, NoticeLevel], None],
    is_overtaken: Callable[[], bool],
) -> Session:
    """The last two are for a script, which runs on: the user may wait to open something else."""
    arguments = (request.source, request.variants, request.settings, request.device, request.engine)
    if request.recovered is None:
        check_source(*arguments)  # before a compile that could take a minute
    if request.recovered is None and is_replay(request.source):  # it needs no kernel
        progress(f"Reading {Path(request.source).name}", 0, 0)
        runs, ghosts = with_tiles(open_source(*arguments))
        for geometry in (*(run.geometry for run in runs), *(g.reel.geometry for g in ghosts)):
            prepare_meshes(geometry)
        return Session(runs, [run.settings for run in runs])
    prepare(lambda what, *count: progress(f"Loading the solver: {what}", *count), request.device)
    progress(f"Building {Path(request.source).name}", 0, 0)
    if request.recovered is None and is_script(request.source):
        path = Path(request.source)

        def patience(waited: float) -> None:
            if waited > _PATIENCE and is_overtaken():
                raise CancelledError
            progress(f"Waiting for {path.name} to take a step", 0, 1)

        script = Script(path, request.arguments, *arguments[1:])
        script.patience = patience
        return ScriptSession(script, partial(_welcome, request), tell)
    runs = request.recovered.load(request.device) if request.recovered else open_source(*arguments)
    return Session(runs, [_welcome(request, run) for run in runs])


def _welcome(request: Request, run: Run) -> Mapping[str, Value]:
    """Ready a run to be shown, and return its authored settings."""
    authored = _authored(run, request)
    prepare_meshes(run.geometry)
    return authored


def prepare_meshes(geometry: Geometry) -> None:
    """On the worker, so that the window need not measure them, nor play before it can draw them."""
    extents_of(geometry)
    shapes = geometry.shapes
    for mesh in set(shapes.mesh[shapes.visible].tolist()) - {-1}:
        prepared(shapes.meshes[mesh])


def _authored(run: Run, request: Request) -> Mapping[str, Value]:
    """The settings without the command line's, which the label knows nothing of."""
    stated = {**run.scene.settings, **run.spec.variant.settings}
    authored = {n: v for n, v in run.initial_settings.items() if n not in request.settings}
    for name in request.settings:
        if name in stated or name in run.options:
            authored[name] = stated.get(name, run.option(name).default)
    return authored
