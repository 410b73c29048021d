"""Steps a run with `mj_step`, one world after another.

MuJoCo keeps its state in float64, and the run sees it rounded to float32. The engine remembers what
it last showed, and takes from the run only the joints that something else has written since.
"""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from operator import is_
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.frame import NO_REPORT
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.transforms import cross
from steelviz.sim.engines.engine import (
    ACTUATOR_STATES,
    Engine,
    EngineCheckpoint,
    EngineWarning,
    StepOutcome,
)
from steelviz.sim.engines.mujoco import edits, rows
from steelviz.sim.engines.mujoco.actuation import FILE_INPUTS, GAINS, INPUTS, TENDON_INPUTS
from steelviz.sim.engines.mujoco.options import set_options
from steelviz.sim.engines.mujoco.templates import Templates
from steelviz.sim.engines.mujoco.world import World
from steelviz.sim.engines.phase_timer import PhaseTimer
from steelviz.sim.errors import InputError
from steelviz.sim.model.collision_filters import is_filter
from steelviz.sim.model.mjcf_file import taking_warnings
from steelviz.sim.model.override_targets import Targets
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import field_of, is_edit
from steelviz.sim.state import contact_table, file_inputs
from steelviz.sim.state.contact_table import NO_CONTACTS, Packed
from steelviz.sim.state.host_mirror import STATE, Arrays, HostMirror, is_same
from steelviz_solver import RowDetail, RowKind, StepReport

_SHOWN = ("joint_q", "joint_qd", "body_q")
_NO_ROWS = StepReport(NO_REPORT.rows, NO_REPORT.dropped, ())
_NO_STEP = StepOutcome(residual=math.nan)
_ROOM = 2**22  # contacts; MuJoCo sizes its own memory
_MOST_WARNINGS = 5  # among the notes
_FOLLOWED = frozenset((*STATE, *edits.ARRAYS, *GAINS, *INPUTS, *TENDON_INPUTS))
# Arrays that reach MuJoCo in another form, or only tell Newton's pipeline how far to look.
_IMPLIED = (file_inputs.PREFIX, "steel.actuator_", "body_inv_", "shape_gap")


class MujocoEngine(Engine):
    _shown: Arrays  # the run's state as the last step left it
    _is_cold: NDArray[np.bool_]  # for each world: it has not stepped since a cold start
    _table: NDArray[Any] | None  # the last step's rows, once they are read
    _report: StepReport | None
    _touching: list[NDArray[np.intp]]  # for each world, MuJoCo's contacts that have rows
    _warnings: Sequence[EngineWarning]

    def __init__(
        self, mirror: HostMirror, geometry: Geometry, settings: Settings, templates: Templates
    ) -> None:
        self.mirror, self._geometry, self._templates = mirror, geometry, templates
        self.timer = PhaseTimer(mirror.model.device)
        self._targets = Targets(mirror, geometry)
        self._worlds: list[World] = []
        self._key: object = None
        self._seen: dict[str, Sequence[Any]] = {}  # the arrays that MuJoCo has taken in
        self._warned: dict[str, None] = {}
        self._dt = math.nan
        self._forget_step()
        self.change(settings)
        self._start_cold()

    def change(self, settings: Settings) -> None:
        if (key := Templates.key(settings)) != self._key:
            worlds = [
                World(template, self.mirror, self._geometry, index)
                for index, template in enumerate(self._templates.for_worlds(settings))
            ]
            self.report()  # while the old ones have it
            for new, old in zip(worlds, self._worlds, strict=False):
                new.set_state(old.state())
            self._worlds, self._key, self._is_fresh = worlds, key, False
        for world in self._worlds:
            set_options(world.model.opt, settings)
        self._settings, self._seen = settings, {}
        self._is_the_file = self._worlds[0].template.is_the_file

    def step(self, dt: float, trace: bool, record: bool, given: Packed | None = None) -> Packed:
        """Take a step. MuJoCo finds its own contacts, unless the step is given none at all."""
        collides = given is None or bool(len(given) > 1 or contact_table.generation(given))
        start = time.perf_counter()
        self.timer.enter("solver")
        self._follow_the_run()
        self._warnings = [each for world in self._worlds for each in world.step(dt, collides)]
        self.timer.enter("history")
        state = self.mirror.read_state()
        q, qd = state["joint_q"].copy(), state["joint_qd"].copy()
        with np.errstate(all="ignore"):
            for world in reversed(self._worlds):  # the first shows the bodies of no world
                world.show_state(q, qd)
        self.mirror.stepped_to(q, qd)
        self._shown = self.mirror.read_state()
        self.step_time = time.perf_counter() - start
        self._dt, self._table, self._report, self._is_fresh = dt, None, None, True
        self._contacts = self._contact_table(collides)
        drops = any(each.drops for each in self._warnings)
        self.outcome = StepOutcome(math.nan, contact_table.deepest(self._contacts), drops)
        self._warned.update(dict.fromkeys(f"{each.text}." for each in self._warnings))
        return self._contacts

    def on_worlds_reset(self, worlds: NDArray[np.bool_]) -> None:
        self.report()
        self._is_fresh = False
        self._start_cold(np.flatnonzero(worlds[: len(self._worlds)]).tolist())

    def checkpoint(self) -> EngineCheckpoint:
        carried = {name: self._shown[name] for name in _SHOWN}
        carried["state"] = np.concatenate([world.state() for world in self._worlds])
        carried["is_cold"] = self._is_cold
        carried["version"] = np.array([mujoco.mj_version(), self._is_the_file])
        # MuJoCo remembers no contacts, so nothing is missing to go on from here.
        return EngineCheckpoint(carried, {}, {"memory": np.zeros(0)})

    def restore(self, settings: Settings, carried: EngineCheckpoint | None) -> None:
        self._forget_step()
        self.change(settings)
        if carried is None:
            self._start_cold()
            return
        ends = np.cumsum([len(world.state()) for world in self._worlds])
        for world, state in zip(
            self._worlds, np.split(carried.solver["state"], ends), strict=False
        ):
            world.set_state(state)
        self._shown = {name: carried.solver[name] for name in _SHOWN}
        self._is_cold = carried.solver["is_cold"]

    def actuator_states(self) -> NDArray[Any]:
        states = super().actuator_states().copy()
        for world in self._worlds:
            ours, theirs = self._templates.activations(world.index)
            if len(theirs) and not self._is_cold[world.index]:
                states[ours] = world.data.act[theirs]
        return states

    def checked(
        self, carried: EngineCheckpoint, settings: Settings, cold: Callable[[], EngineCheckpoint]
    ) -> EngineCheckpoint:
        sound, own = cold().solver, carried.solver
        fits = all((own[n].shape, own[n].dtype) == (a.shape, a.dtype) for n, a in sound.items())
        if not fits or (own["version"] != sound["version"]).any():
            raise ValueError("the checkpoint is of another model, or another version of MuJoCo")
        return carried

    @property
    def can_explain(self) -> bool:
        return self._is_fresh

    def report(self, anew: bool = False) -> StepReport:
        if self._report is None or (anew and self._is_fresh):
            counts = np.cumsum([0, *map(len, self._touching)]).tolist()
            self._table = np.concatenate(
                [
                    rows.read_rows(world, self._geometry, self._dt, first)
                    for world, first in zip(self._worlds, counts, strict=False)
                ]
            )
            self._report = StepReport(rows.as_rows(self._table), NO_REPORT.dropped, ())
        return self._report

    def explain(self, index: int) -> RowDetail:
        self.report()
        if self._table is None or not self._is_fresh:
            raise InputError("MuJoCo no longer has that step")
        return rows.explain(self._worlds[self._table["world"][index]], self._table, index, self._dt)

    @property
    def last_contacts(self) -> Packed:
        return self._contacts

    def contact_room(self, settings: Settings) -> int:
        return _ROOM

    def warnings(self) -> Sequence[EngineWarning]:
        return self._warnings

    def notes(self) -> tuple[str, ...]:
        unread = ", ".join(self._unread_edits())
        of_edits = [f"MuJoCo ignores what this run writes to {unread}."] if unread else []
        return (*self._templates.notes, *of_edits, *list(self._warned)[:_MOST_WARNINGS])

    def observable(self, kind: str) -> NDArray[Any]:
        if kind == "contact_f":
            return self._contact_forces()
        if kind == "body_parent_f":
            return self._parent_forces()
        if kind == "joint_actuation":
            return self._actuation()
        if kind == "contact_mu":
            found = zip(self._worlds, self._touching, strict=False)
            of_worlds = ((world.data.contact, at) for world, at in found)
            return np.concatenate(
                [[], *(c.friction[at, 0] * (c.dim[at] > 1) for c, at in of_worlds)]
            )
        return super().observable(kind)

    def own_values(self, array: str) -> NDArray[np.float64]:
        """Return each shape's or joint's `solref` or `solimp`, as the file or conversion has it."""
        values, (owner, key) = np.full(self.mirror.read(array).shape, np.nan), array.split("_")
        for world in self._worlds:
            places, model = world.places, world.template.model
            of_joints = {"jnt": places.joint, "eq": places.closure}
            for table, at in ({"geom": places.shape} if owner == "shape" else of_joints).items():
                values[at[at >= 0]] = getattr(model, f"{table}_{key}")[at >= 0]
        return values

    def observes(self, kind: str) -> bool:
        return kind in ("contact_f", "body_parent_f", "joint_actuation", "contact_mu")

    def _unread_edits(self) -> list[str]:
        """Name the arrays that a controller or a script has changed, and MuJoCo does not read."""
        # A setting that does nothing here has a note of its own.
        of_settings = {field_of(n).array for n in self._settings if is_edit(n) and not is_filter(n)}
        changed = self.mirror.changed()
        return sorted(
            name.replace(".", ":")
            for name in changed.keys() - _FOLLOWED - of_settings
            if not name.startswith(_IMPLIED) and not is_same(changed[name], self.mirror.built(name))
        )

    def _forget_step(self) -> None:
        self._table, self._report, self._touching, self._warnings = None, _NO_ROWS, [], ()
        self._contacts, self._is_fresh, self.outcome = NO_CONTACTS, False, _NO_STEP

    def _start_cold(self, worlds: Iterable[int] | None = None) -> None:
        source = self.mirror.read_state() if worlds is None else self._shown
        shown = {name: source[name].copy() for name in _SHOWN}
        for world in self._worlds if worlds is None else (self._worlds[i] for i in worlds):
            world.start_cold(shown)
        if worlds is None:
            self._is_cold = np.ones(len(self._worlds), np.bool_)
        self._shown = shown

    def _is_new(self, key: str, names: Sequence[str]) -> bool:
        """Whether any of these arrays has been replaced since the last call with this key."""
        arrays = [*map(self.mirror.read, names)]
        is_new = key not in self._seen or not all(map(is_, arrays, self._seen[key]))
        self._seen[key] = arrays
        return is_new

    def _follow_the_run(self) -> None:
        """Take in all that was edited, written or commanded since the last step."""
        is_file, state = self._is_the_file, self.mirror.read_state()
        if is_edited := self._is_new("model", edits.ARRAYS):
            with_adhesion = not is_file or any(n.endswith(":adhesion") for n in self._settings)
            with taking_warnings(lambda text: self._warned.setdefault(f"MuJoCo warns: {text}")):
                for world in self._worlds:
                    world.follow_model(with_adhesion)
        if is_tuned := self._is_new("gains", (*GAINS, file_inputs.IN_CHARGE) if is_file else GAINS):
            by_drive = self._by_drive()
            for world in self._worlds:
                world.actuation.tune(*by_drive)
        is_new = self._is_new("inputs", INPUTS + TENDON_INPUTS + (FILE_INPUTS if is_file else ()))
        is_written = not self.mirror.holds(self._shown, _SHOWN)
        for world in self._worlds:
            if is_new or is_tuned or is_edited:
                world.actuation.read_inputs(world.coordinates)
            if is_written:
                world.take_state(state, self._shown)
            if is_file and self._is_cold[world.index]:
                self._take_activations(world)
        self._is_cold = np.zeros(len(self._worlds), np.bool_)

    def _take_activations(self, world: World) -> None:
        """Take the states that actuators reached on another engine. The keyframe's stay exact."""
        world.actuation.take_activations(world.data)
        ours, theirs = self._templates.activations(world.index)
        if len(theirs):
            states = self.mirror.read(ACTUATOR_STATES)[ours]
            has_moved = states != self.mirror.built(ACTUATOR_STATES)[ours]
            world.data.act[theirs[has_moved]] = states[has_moved]

    def _by_drive(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Mark the DOFs and the tendons that their drives act on, and not the file's actuators.

        In an MJCF those are the ones with a servo of ours or a policy's, or with an edited drive.
        """
        tendons = np.full(len(self._geometry.tendons.label), not self._is_the_file)
        if not self._is_the_file:
            return np.ones(len(self.mirror.read("joint_qd")), np.bool_), tendons
        dofs = ~self.mirror.read(file_inputs.IN_CHARGE)
        for name in self._settings:
            if is_edit(name) and not is_filter(name):
                array = field_of(name).array
                if array in GAINS + TENDON_INPUTS:
                    (dofs if array in GAINS else tendons)[self._targets.find(name)] = True
        return dofs, tendons

    def _contact_table(self, collides: bool) -> Packed:
        """Make a table that holds each contact's two shapes, and the deepest overlap."""
        self._touching = [rows.touching(world) for world in self._worlds]
        shapes, deepest = [np.zeros((0, 2), np.intp)], 0.0
        for world, chosen in zip(self._worlds, self._touching, strict=True):
            if len(chosen):
                contact = world.data.contact
                shapes.append(world.places.shape[contact.geom[chosen]])
                deepest = max(deepest, float((contact.includemargin - contact.dist)[chosen].max()))
        table = np.zeros((sum(map(len, shapes)), contact_table.WORDS), np.int32)
        packed = contact_table.table_of(table, (int(collides), 0), deepest)
        contact_table.shapes(packed)[:] = np.concatenate(shapes)
        return packed

    def _contact_forces(self) -> NDArray[np.float32]:
        """Return each contact's force on the body of its first shape, as Newton gives it."""
        own, shapes = self.report().rows, contact_table.shapes(self._contacts)
        forces = np.zeros((len(shapes), 6), np.float32)
        at = np.flatnonzero(np.isin(own.kind, (RowKind.CONTACT, RowKind.FRICTION)))
        first = self._geometry.shapes.body[shapes[own.contact[at], 0]]
        push = np.where(first == own.bodies[at, 0], 1.0, -1.0) * own.impulse[at] / self._dt
        np.add.at(forces[:, :3], own.contact[at], own.direction[at] * push[:, None])
        return forces

    def _parent_forces(self) -> NDArray[np.float32]:
        """Return the wrench through each body's joint, about the body's centre of mass."""
        wrenches = np.zeros((len(self._geometry.bodies.label), 6), np.float32)
        for world in self._worlds if self._is_fresh else ():
            model, data = world.model, world.data
            mujoco.mj_rnePostConstraint(model, data)
            torque, force = np.hsplit(data.cfrc_int, 2)
            torque = torque - cross(data.xipos - data.subtree_com[model.body_rootid], force)
            wrenches[world.places.body[1:]] = np.hstack([force, torque])[1:]
        return wrenches

    def _actuation(self) -> NDArray[np.float64]:
        """Return the force of the actuators and of `joint_f` on each slide and hinge."""
        forces = self.mirror.read("joint_f").astype(np.float64)
        for world in self._worlds:
            own, data = world.coordinates.scalar, world.data
            forces[own.qd] = (data.qfrc_actuator + data.qfrc_applied)[own.qvel]
        return forces
