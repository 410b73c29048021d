"""Measures one trial of a sweep, step by step: its error, its cost and its warnings."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from steelviz.analysis.findings import Finding, Severity
from steelviz.analysis.trial_errors import WorstError
from steelviz.analysis.trials import Trial
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz.sim.stepping.probe import Probe


class TrialMeter:
    """Measures `run` from its present step on. A metric is read at `last_step` too."""

    def __init__(self, run: Run, error: str, last_step: int = -1) -> None:
        self._run, self._start, self._first = run, run.time, run.step_count
        self._error, self._worst = error, WorstError(error, run.probe(), last_step)
        self._sweeps: Any = 0

    def observe(self, probe: Probe) -> None:
        for name in ("iterations", "velocity_iterations"):
            self._sweeps += probe.settings.get(name, 0)
        self._worst.observe(probe)

    def trial(self, settings: Settings, findings: Sequence[Finding]) -> Trial:
        run, start, steps = self._run, self._start, self._run.step_count - self._first
        if not self._worst.is_measured and run.stopped is None:
            return Trial(settings, refused=f"{self._error} had no value in any step")
        samples = run.frame().samples
        own = samples.time > start
        rate = steps / (run.time - start) if run.time > start else 1.0 / run.dt
        faults = (finding.code for finding in findings if finding.severity is not Severity.INFO)
        return Trial(
            settings,
            error=self._worst.value if run.stopped is None else math.inf,
            world=self._worst.world if run.stopped is None else None,
            cost=rate * float(np.quantile(samples.step_time[own], 0.25)) if own.any() else math.nan,
            steps=rate,
            sweeps=rate * self._sweeps / max(steps, 1),
            warnings=tuple(dict.fromkeys(faults)),
        )
