"""One pass over a run's steps, old and new, that shows them to every detector."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from steelviz.analysis.findings.collector import FindingCollector
from steelviz.analysis.findings.detection import Detector
from steelviz.analysis.findings.detectors import (
    capacity,
    elimination,
    energy,
    grasp,
    joints,
    masses,
    penetration,
    rest,
    solve,
    stiffness,
    tunnelling,
    usage,
)
from steelviz.analysis.findings.detectors.divergence import Divergence, is_lost
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.segment import InspectedStep, Segment
from steelviz.sim.data.frame import Stop
from steelviz.sim.data.progress import Progress
from steelviz.sim.run import Run
from steelviz.sim.settings.overrides import kinematic_under
from steelviz.sim.stepping.probe import Probe

Observe = Callable[[Probe], None]

_STRETCH = 0.5  # s
_MOST_ROWS = 500_000  # and bodies, summed over a segment's steps: about 100 MB of work
_STEPS_PER_REPORT = 16


class Cancelled(Exception):
    """For a `Progress` to raise."""


class Inspection:
    """Checks the steps that `run` has kept, then plays it on to `steps`. It can be paused."""

    def __init__(self, run: Run, steps: int, observe: Observe | None = None) -> None:
        self._run, self._steps, self._observe = run, steps, observe
        bodies = replace(run.geometry.bodies, kinematic=kinematic_under(run.geometry, run.settings))
        self._facts = ModelFacts(
            replace(run.geometry, bodies=bodies), run.probe().read("shape_flags")
        )
        self._midway = run.capabilities.begins_midway
        self.collector = FindingCollector(self._facts)
        self._divergence = Divergence()
        self._detectors = [self._divergence, *_detectors(run, self._facts)]
        self._pending: list[InspectedStep] = []
        self._pending_rows = 0
        self._before: InspectedStep | None = None
        self._lost: Segment | None = None
        self._non_finite_at: int | None = None
        self._work = self._pass()
        self._done = False

    def proceed(
        self, what: str, progress: Progress | None, enough: Callable[[], bool] = lambda: False
    ) -> None:
        """Go on to the end, or until there is `enough` in the collector."""
        while not (self._done or enough()):
            step = next(self._work, None)
            self._done = step is None
            if progress and step is not None:
                progress(what, step, max(self._steps, step))

    def close(self) -> None:
        self._work.close()

    def _pass(self) -> Generator[int, None, None]:
        run, timeline = self._run, self._run.timeline
        if timeline.last > timeline.first:
            with closing(run.replay(timeline.first, timeline.last)) as probes:
                for probe in probes:
                    self._take(probe)
                    if probe.step % _STEPS_PER_REPORT == 0:
                        yield probe.step
        if self._steps > timeline.last > run.step_count:
            run.seek(timeline.last)
        while timeline.last <= run.step_count < self._steps and run.stopped is None:
            run.advance(min(_STEPS_PER_REPORT, self._steps - run.step_count), until=self._take)
            yield run.step_count
        self._examine()
        self._conclude()

    def _take(self, probe: Probe) -> None:
        if self._observe is not None:
            self._observe(probe)
        step = InspectedStep.of(probe)
        if self._lost is not None or is_lost(step):
            self._examine()
            self._lost = self._lost or Segment(self._facts, [step], self._before, self._midway)
            if not all(np.isfinite(array).all() for array in step.solved.values()):
                self._non_finite_at = step.index
            return
        if self._pending and not step.follows(self._pending[-1]):
            self._examine()
        self._pending.append(step)
        self._pending_rows += len(step.report.rows) + self._facts.body_count
        if len(self._pending) * step.dt >= _STRETCH or self._pending_rows >= _MOST_ROWS:
            self._examine()

    def _examine(self) -> None:
        if not self._pending:
            return
        segment = Segment(self._facts, self._pending, self._before, self._midway)
        self._before, self._pending, self._pending_rows = self._pending[-1], [], 0
        for detector in self._detectors:
            self.collector.enter(segment, detector(segment))

    def _conclude(self) -> None:
        if self._lost is not None:
            with np.errstate(all="ignore"):
                verdict = self._divergence.verdict(self._lost, self._non_finite_at)
            self.collector.enter(self._lost, [verdict])
            return
        timeline = self._run.timeline  # as the run may stand in its past, and not be stopped there
        for event in timeline.events:
            if event.kind == "stop":
                stop = self._run.stopped or Stop(event.step, event.text)
                self.collector.enter_stop(stop, timeline.time[-1] if timeline.last else 0.0)


def _detectors(run: Run, facts: ModelFacts) -> list[Detector]:
    return [
        capacity.Capacity(),
        solve.Convergence(),
        solve.open_loops,
        partial(elimination.refused_elimination, run),
        stiffness.Springs(),
        stiffness.Gains(),
        energy.Energy(),
        tunnelling.Tunnelling(facts, run.probe().read("shape_contact_pairs")),
        penetration.Penetration(),
        penetration.overlap_at_start,
        rest.Jitter(),
        rest.Creep(),
        grasp.Grasp(),
        joints.start_outside_limits,
        joints.start_beyond_distance,
        joints.ignored_limits,
        joints.unsupported_limits,
        joints.ignored_speed_limits,
        joints.ignored_friction,
        joints.Saturation(),
        masses.MassRatio(),
        partial(masses.invalid_inertias, run),
        usage.unnotified_edits,
        usage.KinematicVelocity(),
        usage.pose_only_in_body_q,
        usage.StuckState(),
    ]
