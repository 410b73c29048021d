"""Tests a run's servos, proposes gains, and offers those that did well when they were tried."""

import math
from collections.abc import Generator, Mapping
from functools import partial

from steelviz.analysis.trial_pool import TrialPool
from steelviz.analysis.tuning.experiments import Experiments, GainTable, Rest, Tell
from steelviz.analysis.tuning.gains import (
    EXTRA_OVERSHOOT,
    SAG,
    Gains,
    Plant,
    propose,
    rings,
    rounded,
)
from steelviz.analysis.tuning.results import (
    STEP,
    Goal,
    Response,
    StepResponse,
    TunedServo,
    TuningResult,
)
from steelviz.analysis.tuning.servos import Servo
from steelviz.analysis.tuning.snapshot import Snapshot
from steelviz.analysis.tuning.whole_run import tried_in_run
from steelviz.sim.data.checks import checked
from steelviz.sim.data.progress import Progress, report_progress, reporting_to
from steelviz.sim.run import Run

Steps = Mapping[Servo, StepResponse]

_RETRIES = 3  # with corrected gains
_MORE_DAMPING = 1.5
_STAGES = 8  # of the progress; retries go through the same ones again


@checked
def tune(
    run: Run,
    joint: str = "*",
    *,
    bandwidth: float | None = None,
    damping_ratio: float | None = None,
    step: float = STEP,
    progress: Progress | None = None,
) -> TuningResult:
    """Test the servos of the joints that a pattern names, from the run's present pose.

    `bandwidth` is in Hz and `step` in rad. The run is neither moved nor changed.
    """
    goal = Goal(bandwidth, damping_ratio, step)
    snapshot = Snapshot.of(run, joint)
    tuner = _Tuner(snapshot, goal, progress)
    with TrialPool(run) as pool:
        tuning = tuner.tuning(pool)
    tell = tuner.tell("Trying the fix in the run itself", 7)
    if not snapshot.is_partial:
        return tuning
    return tried_in_run(run, tuning, lambda _, done, total: tell(done / max(total, 1)))


class _Tuner:
    def __init__(self, snapshot: Snapshot, goal: Goal, progress: Progress | None) -> None:
        self._snapshot, self._goal, self._progress, self._done = snapshot, goal, progress, 0
        self.tell("Copying the model", 0)(0.0)
        self._experiments = Experiments(snapshot, goal.step)
        self._notes: dict[Servo, list[str]] = {servo: [] for servo in snapshot.chosen}
        self._plants: dict[Servo, Plant] = {}
        arrays = {key: snapshot[f"joint_target_{key}"].astype("float32") for key in Gains._fields}
        self._present = {  # as short as single precision allows
            servo: Gains(*(float(str(gains[servo.dof])) for gains in arrays.values()))
            for servo in snapshot.servos
        }

    def tuning(self, pool: TrialPool) -> TuningResult:
        experiments = self._experiments
        rest = experiments.rest(self._present, self.tell("Coming to rest", 1))
        steps = experiments.steps(rest, self.tell("Giving each servo a step", 2))
        self._plants = plants = {servo: self._plant(rest, servo, steps[servo]) for servo in steps}
        pool.expect(sweeping := pool.add(partial(self._present_responses, rest, steps)))
        pool.run_ahead()  # no proposal depends on them
        after, fix = {}, {}
        if tried := self._try(steps):
            after = self._responses(*tried, self.tell("Sweeping with the new gains", 5))
            fix = {
                f"{servo.kind}:{servo.name}:target_{key}": new
                for servo, gains in tried[0].gains.items()
                for key, new, old in zip(Gains._fields, gains, self._present[servo], strict=True)
                if new != old
            }
        tell = self.tell("Sweeping", 6)
        with reporting_to(lambda _, done, total: tell(done / total)):
            [(responses, overflowed)] = sweeping.items(partial(tell, 0.0))
        before = dict(zip(steps, responses, strict=True))
        servos = tuple(
            TunedServo(
                servo.name,
                servo.unit,
                plants[servo].inertia if math.isfinite(plants[servo].inertia) else None,
                before[servo],
                after.get(servo),
                tuple(self._notes[servo]),
            )
            for servo in self._snapshot.chosen
        )
        notes = self._snapshot.notes
        if overflowed or experiments.overflowed:
            notes += ("The tests dropped rows or contacts, so the figures may be wrong.",)
        return TuningResult(servos, fix or None, notes)

    def _responses(self, rest: Rest, steps: Steps, tell: Tell) -> dict[Servo, Response]:
        sweeps = self._experiments.sweeps(rest, steps, tell)
        return {s: Response(*rest.gains[s], steps[s], sweeps[s]) for s in steps}

    def _present_responses(
        self, rest: Rest, steps: Steps
    ) -> Generator[tuple[list[Response], bool], None, None]:
        """Sweep as a trial of the pool. Yield the responses, and whether anything overflowed."""
        found = self._responses(
            rest, steps, lambda share: report_progress("", int(100 * share), 100)
        )
        yield list(found.values()), self._experiments.overflowed

    def _plant(self, rest: Rest, servo: Servo, response: StepResponse) -> Plant:
        # A step falls short by what else resists it. Dry friction does so too, and is no spring.
        is_clean = response.settling_time and not self._snapshot["joint_friction"][servo.dof]
        travel = float(response.position[-1]) if is_clean else 1.0
        return Plant(
            self._experiments.meter.measure(servo, rest.arrays),
            float(self._snapshot["joint_damping"][servo.dof]),
            rest.gains[servo].ke * (1.0 / travel - 1.0),
            self._experiments.spare_effort(rest, servo),
            SAG * servo.scale,
            self._snapshot.dt,
        )

    def _proposals(self, tried: GainTable, steps: Steps) -> dict[Servo, Gains]:
        """Return new gains for the servos that can do better than they did with `tried`."""
        proposals = {}
        for servo, response in steps.items():
            plant = self._plants[servo]
            if not plant.spare_effort > 0.0:
                self._notes[servo] = ["Its load takes all of its effort limit."]
            elif math.isinf(plant.inertia):
                self._notes[servo] = ["What it holds, or another servo, keeps it from moving."]
            else:
                gains, self._notes[servo] = propose(plant, tried[servo], response, self._goal)
                if gains != tried[servo]:
                    proposals[servo] = gains
                elif response.rise_time is not None and rings(response, self._goal):
                    proposals[servo] = _more_damped(gains)
        return proposals

    def _try(self, before: Steps) -> tuple[Rest, Steps] | None:
        """Try new gains all together, and again without those that fail, until none does."""
        experiments, retries = self._experiments, _RETRIES
        proposals = self._proposals(self._present, before)
        while proposals:
            gains = self._present | proposals
            rest = experiments.rest(gains, self.tell("Trying new gains", 3))
            after = experiments.steps(rest, self.tell("Trying new gains", 4))
            if retries and (changes := self._corrections(gains, after)):
                proposals, retries = proposals | changes, retries - 1
                continue
            retries = 0
            failed = [s for s in proposals if not self._is_good(s, before[s], after[s])]
            harmed = [s for s in after if s not in proposals and _is_harmed(before[s], after[s])]
            if not failed and not harmed:
                return rest, after
            for servo in failed or list(proposals):
                ke, kd = proposals.pop(servo)
                outcome = "did not cure it" if failed else f"made {harmed[0].name!r} worse"
                self._notes[servo].append(f"ke={ke:g} and kd={kd:g} were tried, and {outcome}.")
        return None

    def _corrections(self, tried: GainTable, after: Steps) -> dict[Servo, Gains]:
        """Return corrected gains, since others' new gains may set a servo swinging or load it."""
        if self._goal.bandwidth is self._goal.damping_ratio is None:
            return self._proposals(tried, after)
        return {
            servo: _more_damped(tried[servo])
            for servo, response in after.items()
            if tried[servo] != self._present[servo]
            and response.rise_time is not None
            and rings(response, self._goal)
        }

    def _is_good(self, servo: Servo, before: StepResponse, after: StepResponse) -> bool:
        goal = self._goal
        if after.settling_time is None or after.overshoot is None or after.steady_error is None:
            return False
        is_calmer = before.settling_time is None or after.overshoot < (before.overshoot or 0) / 2.0
        if rings(after, goal) and not is_calmer:
            return False
        if goal.bandwidth is not None or goal.damping_ratio is not None:
            return True
        if before.steady_error is None:
            return True
        if after.steady_error <= max(0.9 * before.steady_error, SAG * servo.scale):
            return True
        return rings(before, goal) and after.steady_error <= 1.1 * before.steady_error

    def tell(self, what: str, stage: int) -> Tell:
        def tell(share: float) -> None:
            self._done = max(self._done, int(100 * (stage + share)))
            if self._progress:
                self._progress(what, self._done, 100 * _STAGES)

        return tell


def _more_damped(gains: Gains) -> Gains:
    return Gains(gains.ke, rounded(gains.kd * _MORE_DAMPING))


def _is_harmed(before: StepResponse, after: StepResponse) -> bool:
    if before.settling_time is None:
        return False
    more = (after.overshoot or 0.0) - (before.overshoot or 0.0)
    return after.settling_time is None or more > 2.0 * EXTRA_OVERSHOOT
