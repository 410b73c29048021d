"""Opening a source as a session."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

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
    engine: str = "steelviz"


def load(request: Request, progress: Callable[[str, int, int], None]) -> Session:
    arguments = (request.source, request.variants, request.settings, request.device)
    check_source(*arguments)  # before a compile that could take a minute
    prepare(lambda what, *count: progress(f"Loading the solver: {what}", *count), request.device)
    progress(f"Building {request.source}", 0, 0)
    runs = open_source(*arguments)
    indices = request.variants or range(len(runs))
    authored = [_authored(run, i, request) for run, i in zip(runs, indices, strict=True)]
    return Session(runs, authored)


def _authored(run: Run, index: int, request: Request) -> Mapping[str, Value]:
    """The settings without the command line's, which the label knows nothing of."""
    stated = {**run.scene.settings, **run.scene.variants[index].settings}
    return {
        name: stated.get(name, run.options[name].default) if name in request.settings else value
        for name, value in run.initial_settings.items()
    }
