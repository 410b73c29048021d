"""Brings a snapshot to rest, and then gives each servo its step or its sweep in its own world."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from steelviz.analysis.tuning.bench import Bench
from steelviz.analysis.tuning.figures import BAND, frequency_response, sine_sweep, step_response
from steelviz.analysis.tuning.gains import Gains
from steelviz.analysis.tuning.inertia import InertiaMeter
from steelviz.analysis.tuning.results import STEP, FrequencyResponse, StepResponse
from steelviz.analysis.tuning.servos import Servo
from steelviz.analysis.tuning.snapshot import LOCKED, Snapshot
from steelviz.sim.data.signals import Numbers

Tell = Callable[[float], object]  # is called with the share that is done
GainTable = Mapping[Servo, Gains]

_MOST_WORLDS = 64
_SETTLING_TIME = (5.0, 30.0)  # s, the least and the most that a servo is given to settle
_CYCLES = 5.0  # of the slowest servo, within that range
_STEPS = (32, 30_000)  # the least and the most of one test
_LOOK_EVERY = 16  # steps
_STILL = 2e-3  # of the step, over the last third of a record
_FINER = 20.0  # times stiller is a robot at rest, since a sweep may be much smaller than a step
_PEAK = 3.0  # the most that a sweep builds up as it passes a resonance
_STRAYED = 0.02  # rad from the present pose


@dataclass(frozen=True, eq=False)
class Rest:
    """The robot's state at rest under some gains."""

    gains: GainTable
    arrays: Mapping[str, Numbers]  # for `Bench.start`


class Experiments:
    """Runs the step and sweep tests on a snapshot.

    The results depend only on the snapshot and the gains, so a later call repeats them.
    """

    def __init__(self, snapshot: Snapshot, step: float) -> None:
        self._snapshot, self._step, self._dt = snapshot, step, snapshot.dt
        self._many = Bench(snapshot, min(len(snapshot.chosen), _MOST_WORLDS))
        self._one = self._many if self._many.worlds == 1 else Bench(snapshot, 1)
        self.meter = InertiaMeter(snapshot)
        # These only time the tests: what a robot carries may not yet rest on it.
        self._inertia = {servo: self.meter.measure(servo, {}) for servo in snapshot.servos}
        effort = snapshot["joint_effort_limit"]
        self._effort = np.where(effort > 0.0, effort, np.inf)

    @property
    def overflowed(self) -> bool:
        return self._many.overflowed or self._one.overflowed

    def rest(self, gains: GainTable, tell: Tell) -> Rest:
        """Let the robot settle under these gains, and return its state at rest.

        A servo keeps its target if that holds it in the present pose, as in a grasp. Any other is
        aimed at its present position.
        """
        snapshot = self._snapshot
        ke, kd = snapshot["joint_target_ke"], snapshot["joint_target_kd"]
        pose, aims = snapshot["joint_q"], snapshot["joint_target_q"]
        for servo in gains:
            limits = (snapshot[f"joint_limit_{end}"][servo.dof] for end in ("lower", "upper"))
            if snapshot.settings.get("enable_joint_limits", True):
                pose[servo.coord] = np.clip(pose[servo.coord], *limits)
        shift, damped, speeds = np.zeros_like(pose), kd.copy(), snapshot["joint_target_qd"]
        for servo, (stiffness, damping) in gains.items():
            dof, inertia = servo.dof, self._inertia[servo]
            aims[servo.coord] += snapshot.offsets[dof] / ke[dof]
            shift[servo.coord] = snapshot.offsets[dof] / stiffness
            ke[dof], kd[dof], speeds[dof] = stiffness, damping, 0.0
            critical = 2.0 * math.sqrt(stiffness * inertia)
            damped[dof] = critical if math.isfinite(critical) else damping
        arrays = {"joint_target_ke": ke, "joint_target_kd": damped, "joint_target_qd": speeds}
        coords = [servo.coord for servo in gains]
        scales = np.array([servo.scale for servo in gains])
        cycle = max(self._cycle(servo, Gains(gains[servo].ke, 0.0)) for servo in gains)

        def settle() -> Numbers:
            self._one.start(arrays | {"joint_target_q": aims - shift})
            sizes = STEP * scales / _FINER
            self._record(self._one, [0] * len(coords), coords, cycle, sizes, tell)
            return self._one.read("joint_q").ravel()

        reached = settle()
        is_off = np.minimum(np.abs(reached - pose), np.abs(aims - pose))[coords] > _STRAYED * scales
        if is_off.any():
            strayed = np.array(coords)[is_off]
            aims[strayed] = pose[strayed]
            reached = settle()
        arrays |= {"joint_q": reached, "body_q": self._one.read("body_q")[0]}
        return Rest(gains, arrays | {"joint_target_kd": kd, "joint_target_q": aims - shift})

    def spare_effort(self, rest: Rest, servo: Servo) -> float:
        """Return how much of the effort limit is left once the drive bears its load."""
        error = rest.arrays["joint_target_q"][servo.coord] - rest.arrays["joint_q"][servo.coord]
        return float(self._effort[servo.dof] - rest.gains[servo].ke * abs(error))

    def steps(self, rest: Rest, tell: Tell) -> dict[Servo, StepResponse]:
        """Give each servo a step, and return the responses.

        Each goes the way that has more room, and the other way if something blocks it there.
        """
        ways = {servo: self._ways(rest, servo) for servo in self._snapshot.chosen}
        found = self._steps(rest, {servo: sizes[0] for servo, sizes in ways.items()}, tell)
        blocked = {
            servo: sizes[1]
            for servo, sizes in ways.items()
            if len(sizes) > 1 and found[servo].position[-1] < 0.5 and found[servo].steady_error
        }
        for servo, other in self._steps(rest, blocked, tell).items():
            if other.position[-1] > found[servo].position[-1] + 0.1:
                found[servo] = other
        return found

    def sweeps(
        self, rest: Rest, steps: Mapping[Servo, StepResponse], tell: Tell
    ) -> dict[Servo, FrequencyResponse]:
        """Give each servo a sine sweep, and return the frequency responses.

        A sweep stays within the step. It ends there, so that slow motion is well measured.
        """
        found, dt = {}, self._dt
        for batch in self._batches(list(steps)):
            cycle = max(self._cycle(servo, rest.gains[servo]) for servo in batch)
            length = int(
                np.clip(min(2.0 * cycle, _SETTLING_TIME[0]) / dt, 8 * _STEPS[0], _STEPS[1] // 2)
            )
            spans = [self._span(servo, rest.gains[servo]) for servo in batch]
            commands = np.column_stack(
                [
                    self._sweep(rest, servo, steps[servo].step, length, highest)
                    for servo, (_, highest) in zip(batch, spans, strict=True)
                ]
            )
            sizes = np.abs(commands).max(axis=0)
            positions = self._drive(rest, batch, commands, cycle, sizes, tell)
            for world, servo in enumerate(batch):
                given, got = commands[:, world], positions[:, world]
                found[servo] = frequency_response(given, got, dt, spans[world])
        return found

    def _span(self, servo: Servo, gains: Gains) -> tuple[float, float]:
        """The lowest and the highest frequency that is of interest, in Hz."""
        lowest = 0.05 / self._cycle(servo, gains)
        natural = math.sqrt(gains.ke / self._inertia[servo]) / math.tau
        highest = min(max(8.0 * natural, 100.0 * lowest), 0.2 / self._dt)
        return min(lowest, highest / 100.0), highest

    def _sweep(self, rest: Rest, servo: Servo, step: float, length: int, highest: float) -> Numbers:
        """Return a sweep's targets, made smaller where they would take over half the spare
        effort.
        """
        frequency, wave = sine_sweep(length, self._dt, highest)
        (ke, kd), s = rest.gains[servo], 1j * math.tau * frequency
        inertial = min(self._inertia[servo], LOCKED) * s * s
        force = ke * np.minimum(np.abs(inertial / (inertial + kd * s + ke)), _PEAK) * abs(step)
        size = (self.spare_effort(rest, servo) / force).clip(0.02, 1.0)
        return np.asarray(step * (1.0 - size * wave))

    def _steps(
        self, rest: Rest, wanted: Mapping[Servo, float], tell: Tell
    ) -> dict[Servo, StepResponse]:
        found, dt = {}, self._dt
        for batch in self._batches(list(wanted)):
            sizes = np.array([wanted[servo] for servo in batch])
            cycle = max(self._cycle(servo, rest.gains[servo]) for servo in batch)
            positions = self._drive(rest, batch, sizes[None], cycle, sizes, tell)
            for servo, q in zip(batch, positions.T, strict=True):
                (ke, kd), step = rest.gains[servo], wanted[servo]
                target = rest.arrays["joint_target_q"][servo.coord] + step
                force = ke * (target - q[1:]) - kd * np.diff(q) / dt
                if servo.lag:
                    force -= ke * step * np.exp(-dt * np.arange(len(force)) / servo.lag)
                saturated = bool(np.abs(force).max() >= self._effort[servo.dof])
                target += self._snapshot.offsets[servo.dof] / ke
                found[servo] = step_response(q, dt, step, float(target), saturated)
        return found

    def _drive(
        self,
        rest: Rest,
        servos: Sequence[Servo],
        commands: Numbers,
        cycle: float,
        sizes: Numbers,
        tell: Tell,
    ) -> Numbers:
        """Move the targets by a row of `commands` in each step. The last row goes on holding."""
        bench = self._one if len(servos) == 1 else self._many
        bench.start(rest.arrays)
        at_rest = bench.read("joint_target_q")
        moves, keeps = np.zeros_like(at_rest), np.zeros(bench.worlds)
        for world, servo in enumerate(servos):
            moves[world, servo.coord] = 1.0
            keeps[world] = math.exp(-self._dt / servo.lag) if servo.lag else 0.0
        commands = np.pad(commands, ((0, 0), (0, bench.worlds - len(servos))))
        filtered, lags = np.zeros(bench.worlds), bool(keeps.any())

        def before_step(step: int) -> None:
            if step < len(commands) or lags:
                command = commands[min(step, len(commands) - 1)]
                given = np.where(keeps > 0.0, filtered, command)
                bench.write("joint_target_q", at_rest + moves * given[:, None])
                filtered[:] = command + keeps * (filtered - command)

        worlds, coords = list(range(len(servos))), [servo.coord for servo in servos]
        return self._record(bench, worlds, coords, cycle, sizes, tell, before_step, len(commands))

    def _record(
        self,
        bench: Bench,
        worlds: list[int],
        coords: list[int],
        cycle: float,
        sizes: Numbers,
        tell: Tell,
        before_step: Callable[[int], None] | None = None,
        driven: int = 0,
    ) -> Numbers:
        """Step until these coordinates are still after the `driven` steps, or time is up."""
        seconds = np.array([np.clip(_CYCLES * cycle, *_SETTLING_TIME), _SETTLING_TIME[1]])
        enough, most = np.clip(seconds / self._dt, *_STEPS).astype(int).tolist()
        least = max(min(cycle / self._dt / 2.0, enough), _STEPS[0])
        positions = np.empty((driven + most + 1, len(coords)))
        positions[0] = bench.read("joint_q")[worlds, coords]
        for step in range(1, len(positions)):
            if before_step:
                before_step(step - 1)
            bench.step()
            positions[step] = bench.read("joint_q")[worlds, coords]
            if step % _LOOK_EVERY == 0:
                tell(min(step / (driven + enough), 1.0))
                if (waited := step - driven) >= least:
                    record = positions[driven : step + 1] / sizes
                    if not _is_worth_going_on(record, waited >= enough, most):
                        return positions[: step + 1]
        return positions

    def _ways(self, rest: Rest, servo: Servo) -> list[float]:
        """Return the steps that fit the limits, the better first.

        Each takes at most 40% of its room.
        """
        snapshot, full = self._snapshot, self._step * servo.scale
        q = rest.arrays["joint_q"][servo.coord]
        lower, upper = (snapshot[f"joint_limit_{end}"][servo.dof] for end in ("lower", "upper"))
        rooms = {1.0: float(upper - q), -1.0: float(q - lower)}
        ways = sorted(rooms, key=lambda way: -min(rooms[way], 20.0 * full))
        sizes = [way * min(full, 0.4 * rooms[way]) for way in ways if rooms[way] > 0.01 * full]
        return sizes or [full]  # its limits lock it, which the response will show

    def _cycle(self, servo: Servo, gains: Gains) -> float:
        """Estimate the seconds that one swing takes, or with much damping, the creep."""
        inertia = self._inertia[servo] if math.isfinite(self._inertia[servo]) else 0.0
        damping = gains.kd + float(self._snapshot["joint_damping"][servo.dof])
        slowest = max(math.sqrt(inertia / gains.ke), damping / gains.ke, servo.lag, self._dt)
        return math.tau * slowest

    def _batches(self, servos: Sequence[Servo]) -> Iterator[Sequence[Servo]]:
        size = self._many.worlds
        return (servos[first : first + size] for first in range(0, len(servos), size))


def _is_worth_going_on(record: Numbers, is_late: bool, most: int) -> bool:
    """Whether a column still moves; if it is late, whether one may settle by `most` steps."""
    third = len(record) // 3
    earlier, swing = np.ptp(record[third:-third], axis=0), np.ptp(record[-third:], axis=0)
    if not is_late:
        return bool((swing > _STILL).any())
    fades = (swing > BAND) & (swing < earlier)
    thirds_left = 2.0 / 3.0 * (most - len(record)) / third
    return bool((swing[fades] * (swing[fades] / earlier[fades]) ** thirds_left < BAND).any())
