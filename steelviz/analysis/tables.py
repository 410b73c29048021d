"""Metrics and sweeps as CSV."""

from collections.abc import Sequence
from typing import TextIO

from steelviz.analysis.trials import Sweep
from steelviz.formats.replay.recording import recordings_of
from steelviz.formats.tables import write_table
from steelviz.sim.data.checks import checked
from steelviz.sim.data.frame import Frame
from steelviz_solver import Value


@checked
def write_metrics_csv(stream: TextIO, frames: Sequence[Frame], steps: range | None = None) -> None:
    """Write a line for each sample of each frame's run. `steps` are counted in the first run."""
    recordings = recordings_of(frames, steps)
    names = list(dict.fromkeys(name for recording in recordings for name in recording.metrics))
    write_table(stream, [["variant", "time", *names]])
    for recording in recordings:
        columns = [recording.time.round(9), *map(recording.metrics.get, names)]
        lines = (
            [recording.label, *(None if column is None else column[i] for column in columns)]
            for i in range(len(recording.time))
        )
        write_table(stream, lines)


@checked
def write_sweep_csv(stream: TextIO, sweep: Sweep) -> None:
    """Write a line for each trial, with its settings and its results."""
    names = list(sweep.trials[0].settings)
    heading = [*names, sweep.error, "cost", "steps", "sweeps", "warnings", "refused"]
    has_worlds = any(trial.world is not None for trial in sweep.trials)
    lines = (
        [
            *(_setting(trial.settings[name]) for name in names),
            *(trial.error, trial.cost, trial.steps, trial.sweeps),
            *(" ".join(trial.warnings), trial.refused),
            *([trial.world] if has_worlds else []),
        ]
        for trial in sweep.trials
    )
    write_table(stream, [[*heading, "world"] if has_worlds else heading, *lines])


def _setting(value: Value) -> Value:
    """Format a value as `--set` takes it, since an empty cell could mean None or infinity."""
    return str(value).lower() if str(value) in ("None", "True", "False", "inf", "-inf") else value
