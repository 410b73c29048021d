"""Opening a source as a session."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from steelviz.formats.saved import Leftover
from steelviz.render.surfaces import prepared
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.warmup import prepare
from steelviz.sources.opening import check_source, open_source
from steelviz.workbench.session import Session
from steelviz_solver import Value


@dataclass(frozen=True, eq=False)
class Request:
    """What to open, as the command line gives it."""

    source: str
    variants: Sequence[int] | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    device: str | None = None
    engine: str | None = None
    carried: Mapping[str, Value] | None = None  # on a reload, the user's settings until then
    recovered: Leftover | None = None  # opened in place of the source, which is then its title
    asked_at: int = field(default_factory=time.time_ns)


def load(request: Request, progress: Callable[[str, int, int], None]) -> Session:
    arguments = (request.source, request.variants, request.settings, request.device, request.engine)
    if request.recovered is None:
        check_source(*arguments)  # before a compile that could take a minute
    prepare(lambda what, *count: progress(f"Loading the solver: {what}", *count), request.device)
    progress(f"Building {Path(request.source).name}", 0, 0)
    runs = request.recovered.load(request.device) if request.recovered else open_source(*arguments)
    authored = [_authored(run, request) for run in runs]
    for run in runs:
        _carry(run, request.carried or {})
        shapes = run.geometry.shapes
        for mesh in set(shapes.mesh[shapes.visible].tolist()) - {-1}:
            prepared(shapes.meshes[mesh])  # here, or the window would stall as it first draws
    return Session(runs, authored)


def _authored(run: Run, request: Request) -> Mapping[str, Value]:
    """The settings without the command line's, which the label knows nothing of."""
    stated = {**run.scene.settings, **run.course.rig.variant.settings}
    authored = {n: v for n, v in run.initial_settings.items() if n not in request.settings}
    for name in request.settings:
        if name in stated or name in run.options:
            authored[name] = stated.get(name, run.option(name).default)
    return authored


def _carry(run: Run, settings: Mapping[str, Value]) -> None:
    """Keep those that still fit. A joint may have been renamed, or its range changed."""
    try:
        run.update(settings)
    except InputError:
        for name, value in settings.items():
            with suppress(InputError):
                run.set(name, value)
