"""A robot that falls, and feet that slip while they bear it.

Both are warnings only under a controller, which shows in commands that keep changing. A robot that
only holds a pose gets notes, and a limp one is not judged.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from steelviz.analysis.findings.carried import Latest, Tally
from steelviz.analysis.findings.detection import (
    Detection,
    Streaks,
    first_step,
    graded,
    peak,
    place_of_row,
    subjects,
    summed_by,
    within_bounds,
)
from steelviz.analysis.findings.drives import drive_forces
from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.remedies import more_iterations, round_up
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.transforms import Array, length, unrotate
from steelviz.sim.measures.gait import Robots, Stance, measure_posture, measure_stances
from steelviz.sim.measures.launching import Packed, pack
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz_solver.data.records import new_records

_UPRIGHT = (20.0, 0.8)  # within so many degrees of its start, and above this share of its height
_TOPPLED = (60.0, 0.75)
_COLLAPSED = 0.45  # of its height, at any tilt
_DOWN_FOR = 0.1  # s
_COMMANDS = 3  # changes, from which a controller is at work
_STANCE = 0.15  # of the robot's weight, on one foot
_LIFTED_FOR = 0.05  # s with no load, after which a new stance begins
_SLIP = 0.25  # of the robot's height, in one stance
_SKID = 0.08  # likewise; a sound gait has one now and then, as when it sets off
_SKIDS = 3.0  # more than one a second
_SATURATED_FOR = 0.04  # s
_NO_LIMIT = 1e9
_DROP = "drop of the centre of mass"
_BEFORE = 1.0  # s; what was over for longer when the fall began has no part in it


@dataclass
class _Event:
    """Something that happened to a robot, once or repeatedly."""

    text: str
    step: int  # the first
    until: float  # s


class Gait:
    def __init__(self, run: Run, facts: ModelFacts) -> None:
        self._roots = _roots(run, facts)
        robot = np.full(len(facts.tree), -1)
        robot[facts.tree[self._roots]] = np.arange(len(self._roots))
        self._robot = robot[facts.tree]  # of each body, or -1
        self._up: Array | None = None  # in each root's frame, at the start
        self._standing = np.zeros(len(self._roots))  # m, the greatest height on its feet
        self._commands = np.zeros(len(self._roots))
        self._has_fallen = np.zeros(len(self._roots), dtype=np.bool_)
        self._ground = np.full(len(self._roots), np.nan)  # m, the level of its last contact
        self._upright, self._skids = Latest(0.0), Tally()
        self._down, self._saturated = Streaks(), Streaks()
        self._stances = new_records(Stance, facts.body_count)
        self._of_axis = self._robot[facts.dof_body[facts.axes]]
        self._robots: Packed | None = None  # for the present model, if it has gravity
        self._has_servos = np.zeros(len(self._roots), dtype=np.bool_)
        self._events: dict[tuple[int, str], _Event] = {}  # by robot and kind

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        if segment.is_new_model:
            self._take_model(segment)
        if self._robots is None:
            return
        if np.count_nonzero(self._commands < _COMMANDS):
            self._count_commands(segment)
        is_driven = (self._commands >= _COMMANDS) | self._has_servos
        shape = segment.count, len(self._roots)
        tilt, height, standing = np.empty(shape), np.zeros(shape), np.full(shape, np.inf)
        measure_posture(
            *(segment.packed, segment.packed_model.bodies, self._robots, segment.touches.records),
            *(self._ground, self._standing, tilt, height, standing),
        )
        share = height / np.where(standing > 0.0, standing, np.nan)
        is_up = ~((tilt > _UPRIGHT[0]) | (share < _UPRIGHT[1]))
        is_down = (share < _COLLAPSED) | (tilt > _TOPPLED[0]) & (share < _TOPPLED[1])
        judged = is_driven & ~self._has_fallen & (self._standing > 0.0)
        yield from self._slips(segment, is_up & judged)
        self._note_others(segment, is_up)

        steps = segment.first + np.arange(segment.count)[:, None]
        since = self._upright(steps, is_up)[1]
        fallen = (self._down(is_down) * segment.dt >= _DOWN_FOR) & judged
        drop = float(np.fmax.reduce((standing - height) * judged, axis=None, initial=0.0))
        yield within_bounds("fall", Figure(_DROP, 1000.0 * drop, "mm"), drop)
        if not np.count_nonzero(fallen):
            return
        self._has_fallen |= fallen.any(axis=0)
        for robot in subjects(fallen).tolist():
            at = int(fallen[:, robot].argmax())
            yield self._fall(segment, robot, at, int(since[at, robot]), tilt, height)

    def _sums(self, values: Array, robot: Array) -> Array:
        """Sum (steps, n) values to (steps, robots). Each belongs to one robot or to none."""
        return summed_by(robot + 1, values, len(self._roots) + 1)[:, 1:]

    def _take_model(self, segment: Segment) -> None:
        facts, model = segment.facts, segment.model
        gravity = model["gravity"][facts.bodies.world[self._roots]].astype(np.float64)
        if not gravity.any():
            self._robots = None
            return
        up = -gravity / length(gravity).clip(1e-30)[:, None]
        if self._up is None:
            self._up = unrotate(segment.given["body_q"][0, self._roots, 3:], up)
        ke, kd = model["joint_target_ke"], model["joint_target_kd"]
        self._has_servos = self._sums(ke[None, facts.axes], self._of_axis)[0] > 0.0
        mass = self._sums(model["body_mass"][None], self._robot[:-1])[0]
        self._robots = pack(
            Robots,
            of_body=self._robot,
            root=self._roots,
            up=up,
            own_up=self._up,
            mass=mass.clip(min=1e-30),
            least_load=_STANCE * segment.dt * mass * length(gravity),
            # A wheel that is driven at a speed spins on.
            is_wheel=np.isin(facts.link[:-1], facts.dof_body[(ke <= 0.0) & (kd > 0.0)]),
        )

    def _count_commands(self, segment: Segment) -> None:
        facts = segment.facts
        changes = [
            (segment.given[name] != segment.last_given(name))[:, entries]
            for name, entries in zip(
                ("joint_target_q", "joint_target_qd", "joint_f"),
                (facts.axis_coords, facts.axes, facts.axes),
                strict=True,
            )
            if segment.may_change(name)
        ]
        if changes:
            self._commands += (self._sums(np.any(changes, axis=0), self._of_axis) > 0.0).sum(axis=0)

    def _slips(self, segment: Segment, is_up: Array) -> Iterator[Detection]:
        facts, touches, robot = segment.facts, segment.touches, self._robot[:-1]
        is_belt = np.zeros(facts.body_count + 1, dtype=np.bool_)
        is_belt[facts.geometry.shapes.body[segment.surface_velocities.nonzero()[0]]] = True
        shape = segment.count, facts.body_count
        share, landed, skids = np.zeros(shape), np.zeros(shape, np.int32), np.zeros(is_up.shape)
        measure_stances(
            *(self._robots, touches.records, is_belt, is_up, self._standing, segment.first),
            *(segment.dt, _LIFTED_FOR, _SKID, self._stances, np.zeros((facts.body_count, 4))),
            *(share, landed, skids),
        )
        again = self._skids(skids - segment.dt) > _SKIDS
        at, foot = peak(share)
        if not share[at, foot]:
            return
        yield within_bounds("foot-slip", self._slip(share, at, foot), share[at, foot], foot)
        if share[at, foot] <= _SKID:
            return

        skidding = share > _SKID
        slipping = (share > _SLIP) | skidding & again[:, robot]
        for foot in subjects(skidding).tolist():
            slid = np.flatnonzero(skidding[:, foot])
            text = f"{facts.body_name(foot)} slipped"
            self._note(segment, robot[foot], "slip", text, landed[slid[0], foot], slid[-1])
        if not slipping.any():
            return
        serious = slipping & (self._commands >= _COMMANDS)[robot]
        at, foot = peak(share * serious) if serious.any() else (at, foot)
        robots = self._robot[touches.bodies]
        is_own = (touches.bodies == foot).any(axis=1) & (robots[:, 0] != robots[:, 1])
        own = np.flatnonzero(is_own & (touches.at == at))
        row = int(touches.row[own[touches.impulse[own].argmax()]])
        ground = int(segment.rows.bodies[row].sum() - foot)
        figure, first = self._slip(share, at, foot), first_step(slipping)
        yield Detection(
            code="foot-slip",
            severity=graded(serious.any(), True),
            score=float(share[at, foot]),
            figure=figure,
            text=f"The foot {facts.body_name(foot)} slips {figure} over {facts.body_name(ground)} "
            "in one stance, while it bears the robot. Friction does not hold it.",
            onset=int(landed[first, share[first].argmax()]) - segment.first,
            bodies=subjects(slipping),
            remedies=_more_friction(segment),
            **place_of_row(segment, segment.rows, row, foot),
        )

    def _slip(self, share: Array, at: int, foot: int) -> Figure:
        distance = float(share[at, foot] * self._standing[self._robot[foot]])
        return Figure("slip in one stance", 1000.0 * distance, "mm")

    def _note_others(self, segment: Segment, is_up: Array) -> None:
        """Note the pushes and the saturated drives of each robot, while it is upright."""
        saturated = drive_forces(segment).saturated
        steps = self._saturated(saturated)
        if np.count_nonzero(saturated):
            self._note_saturation(segment, is_up, steps * segment.dt)
        if segment.may_change("body_f"):
            self._note_pushes(segment, is_up)

    def _note_saturation(self, segment: Segment, is_up: Array, seconds: Array) -> None:
        facts, of_axis = segment.facts, self._of_axis
        lasting = (seconds >= _SATURATED_FOR) & is_up[:, of_axis] & (of_axis >= 0)
        for axis in sorted(subjects(lasting).tolist(), key=lambda each: lasting[:, each].argmax()):
            steps = np.flatnonzero(lasting[:, axis])
            text = f"the drive of {facts.dof_name(facts.axes[axis])} reached its effort limit"
            first = segment.first + steps[0] - round(_SATURATED_FOR / segment.dt)
            self._note(segment, of_axis[axis], "saturation", text, max(first, 0), steps[-1])

    def _note_pushes(self, segment: Segment, is_up: Array) -> None:
        facts, robot = segment.facts, self._robot[:-1]
        changed = (segment.given["body_f"] != segment.last_given("body_f")).any(axis=2)
        pushed = changed & segment.given["body_f"].any(axis=2) & is_up[:, robot] & (robot >= 0)
        for body in subjects(pushed).tolist():
            steps = np.flatnonzero(pushed[:, body])
            text = f"{facts.body_name(body)} was pushed{' by hand' if segment.by_hand else ''}"
            self._note(segment, robot[body], "push", text, segment.first + steps[0], steps[-1])

    def _note(
        self, segment: Segment, robot: int, kind: str, text: str, step: int, last: int
    ) -> None:
        """Record an event that began at the run's `step`, and was seen until the segment's
        `last`.
        """
        began = segment.times[0] + (step - segment.first) * segment.dt
        new, until = _Event(text, int(step), 0.0), segment.times[last]
        event = self._events.setdefault((int(robot), kind), new)
        if event is not new and (began > event.until + _BEFORE or step < event.step):
            event.text, event.step = text, int(step)
        event.until = max(event.until, until)

    def _fall(
        self, segment: Segment, robot: int, at: int, onset: int, tilt: Array, height: Array
    ) -> Detection:
        facts, root = segment.facts, int(self._roots[robot])
        began = segment.times[0] + (onset - segment.first) * segment.dt
        kinds = [k for k in ("push", "slip", "saturation") if (robot, k) in self._events]
        events = {k: e for k in kinds if (e := self._events[robot, k]).until > began - _BEFORE}
        told = [f"{e.text} at step {e.step}" for e in sorted(events.values(), key=lambda e: e.step)]
        is_controlled = self._commands[robot] >= _COMMANDS
        story = f"First {', then '.join(told)}."
        if not told:
            story = "No push, slip or saturated drive came first."
            story = story if is_controlled else "No controller balances it."
        drop = self._standing[robot] - height[at, robot]
        figure = Figure(_DROP, 1000.0 * float(drop), "mm")
        limits = segment.model["joint_effort_limit"]
        own = facts.axes[self._robot[facts.dof_body[facts.axes]] >= 0]
        own = own[(limits[own] > 0.0) & (limits[own] < _NO_LIMIT)]
        stronger = {facts.dof_setting(d, "effort_limit"): round_up(4.0 * limits[d]) for d in own}
        return Detection(
            code="fall",
            severity=graded(is_controlled, True),
            score=-float(onset),  # the first fall tells the most
            figure=figure,
            text=f"The robot {facts.body_name(root)} falls: it tilts by "
            f"{amount(round(tilt[at, robot]), '°')}, and its centre of mass drops {figure} from a "
            f"height of {amount(1000.0 * self._standing[robot], 'mm')}. {story}",
            at=at,
            onset=onset - segment.first,
            body=root,
            bodies=[root],
            remedies=[
                *(_more_friction(segment) if "slip" in events else []),
                *([stronger] if "saturation" in events else []),
                *([] if events else [more_iterations(segment, 4)]),
            ],
        )


def _roots(run: Run, facts: ModelFacts) -> Array:
    """The trunk of each robot that is on a free joint, or on the three axes of a plane."""
    read, axes = run.probe().read, facts.axes
    is_idle = (read("joint_target_ke") + read("joint_target_kd") + read("joint_stiffness"))[
        axes
    ] == 0
    is_idle &= np.minimum(-read("joint_limit_lower"), read("joint_limit_upper"))[axes] > _NO_LIMIT
    turns = facts.dof_turns[axes]
    counts = facts.carries @ np.column_stack([is_idle & ~turns, is_idle & turns, ~is_idle]).astype(
        int
    )
    is_planar = (counts == (2, 1, 0)).all(axis=1) & ~facts.floats
    roots = (
        facts.floats & ~facts.is_loose & (facts.parent < 0) | is_planar & ~is_planar[facts.parent]
    )
    first: Array = np.flatnonzero(roots)[np.unique(facts.tree[roots], return_index=True)[1]]
    return first


def _more_friction(segment: Segment) -> list[Settings]:
    """Return remedies that raise friction. A scale reaches every pair, even an explicit one."""
    scale = segment.number("contact_friction_scale")
    return [
        *([{"contact_friction_scale": 1.0}] if scale < 1.0 else []),
        {"body:world:friction": 1.0},
        {"shape:*:friction": 1.0},
        *({"contact_friction_scale": times * scale} for times in (4.0, 16.0)),
    ]
