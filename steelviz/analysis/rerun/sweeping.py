"""Sweeps settings over a script by running it again for each trial."""

from dataclasses import replace

from steelviz.analysis.rerun.call import RerunOutcome
from steelviz.analysis.rerun.launch import call_of, checksum_of, run_again
from steelviz.analysis.sweep import Vary, grid_of, sweep_of
from steelviz.analysis.trials import Sweep, Trial, label_of
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings


def sweep_by_rerun(
    run: Run,
    vary: Vary,
    *,
    seconds: float | None = None,
    error: str = "drift",
    progress: Progress | None = None,
) -> Sweep:
    """Sweep a script's `run` as `sweep` does.

    One unchanged run shows whether the script repeats.
    """
    call, grid = call_of(run, seconds), grid_of(run, vary, error)

    def tried(done: int, settings: Settings) -> RerunOutcome:
        def tell(what: str, *_: int) -> None:
            if progress:
                progress(what, done, len(grid) + 1)

        what = f"Running the script with {label_of(settings) or 'no change'}"
        return run_again(call.with_settings(settings), what, tell, error)

    unchanged = tried(0, {})
    if unchanged.refused:
        raise InputError(f"the script could not be run again: {unchanged.refused}")
    trials = []
    for done, settings in enumerate(grid, start=1):
        outcome = tried(done, settings)
        trials.append(
            replace(outcome.trial or Trial({}, refused=outcome.refused), settings=settings)
        )
    return replace(sweep_of(run, trials, error), repeats=unchanged.checksum == checksum_of(run))
