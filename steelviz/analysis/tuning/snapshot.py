"""Copies one world of a run at its present step, with floating bases held, to test its servos."""

from dataclasses import dataclass, replace

import numpy as np

from steelviz.analysis.tuning.servos import OF_TENDONS, Servo, named, servos_of
from steelviz.sim.data.geometry import Flags, Geometry
from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.world_labels import copies_of, original
from steelviz.sim.errors import InputError
from steelviz.sim.model.collision_filters import contact_pairs
from steelviz.sim.model.subset import PartArrays
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz.sim.stepping.spec import RunSpec
from steelviz.sources.controllers.loop import ControlLoop

LOCKED = 1e9  # kg·m² or kg of armature, with which a DOF stays where it is

_MASSLESS = 1e-3  # kg
_KINEMATIC = 2  # newton.BodyFlags.KINEMATIC


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A copy of one world, which stays as it is while the run goes on. Indices are `model`'s."""

    model: PartArrays  # with the run's edits, pose and targets, and at rest
    wrenches: Numbers  # on each body, such as an MJCF's gravity compensation
    offsets: Numbers  # for each DOF, the middle of its force range, which `joint_f` holds
    lengths: Numbers  # of the tendons
    loose: Flags  # the bodies that can move, and are in no tree with a servo
    spec: RunSpec
    settings: Settings
    servos: tuple[Servo, ...]
    chosen: tuple[Servo, ...]
    notes: tuple[str, ...]
    is_partial: bool  # it lacks the run's controller, or holds a base that floats in the run

    @classmethod
    def of(cls, run: Run, pattern: str) -> "Snapshot":
        mirror, geometry, joints = run.simulation.mirror, run.geometry, run.geometry.joints
        if not np.isfinite(mirror.read("joint_q")).all():
            raise InputError("the pose is not finite: go back to an earlier step")
        every = servos_of(run)
        chosen = named(every, pattern)
        world = chosen[0].world
        servos = [servo for servo in every if servo.world == world]

        whole = PartArrays.of(mirror, geometry)
        arrays = {name: mirror.read(name).copy() for name in whole.arrays}
        arrays["joint_qd"][:], arrays["body_qd"][:] = 0.0, 0.0
        driven = [servo.joint for servo in servos]
        robots = np.isin(geometry.trees, geometry.trees[joints.child[driven]])
        bases = _bases(geometry, driven, arrays["body_mass"])
        for base, chain in bases.items():
            if geometry.roots[base]:
                arrays["body_flags"][base] = _KINEMATIC
            else:  # only a root can be kinematic
                held = np.repeat(np.isin(range(len(joints.kind)), chain), np.diff(joints.qd_start))
                arrays["joint_armature"][held] = LOCKED
        pairs = contact_pairs(mirror, geometry, run.settings)
        ends = geometry.shapes.body[pairs]
        hangs = np.isin(np.append(geometry.trees, -1)[ends], geometry.trees[[*bases]]).any(axis=1)
        arrays["shape_contact_pairs"] = pairs[~(hangs & (ends < 0).any(axis=1))]
        gravity = mirror.read("gravity")
        whole = replace(whole, arrays=arrays, gravity=gravity[min(world, len(gravity) - 1)])

        bodies = np.isin(geometry.bodies.world, (world, -1))
        stays = np.append(bodies, True)
        kept = stays[joints.parent] & stays[joints.child]
        dofs, coords = (np.repeat(kept, np.diff(s)) for s in (joints.qd_start, joints.q_start))
        tendons = stays[geometry.tendons.body]
        places = [np.cumsum(np.append(own, tendons)) - 1 for own in (dofs, coords)]
        moved = {servo: _renumbered(servo, geometry, *places) for servo in servos}
        offsets = np.append(np.zeros(dofs.sum()), arrays["steel.tendon_force"][tendons])
        for servo in (servo for servo in moved.values() if servo.kind == "joint"):
            middle = sum(run.scene.force_ranges.get(servo.name, (0.0, 0.0))) / 2.0
            offsets[servo.dof] = middle if np.isfinite(middle) else 0.0

        notes = [
            f"The base {geometry.bodies.label[body]!r} is held where it is, and its robot hangs "
            "clear of the ground. So no leg bears the body's weight."
            for body in bases
        ]
        if geometry.world_count > 1:
            notes.append(f"The servos were tested in world {world} only.")
        is_driven = isinstance(run.scene.on_step, ControlLoop) or run.capabilities.replays_inputs
        return cls(
            whole.cut(geometry, bodies, np.isin(mirror.read("shape_world"), (world, -1))),
            mirror.read("body_f")[bodies].astype(np.float64),
            offsets,
            run.simulation.stage.tendon_lengths()[tendons],
            (~robots & (arrays["body_flags"] != _KINEMATIC))[bodies],
            run.spec,
            run.settings,
            tuple(moved.values()),
            tuple(moved[servo] for servo in chosen),
            tuple(notes),
            is_partial=is_driven or bool(bases),
        )

    @property
    def dt(self) -> float:
        return float(str(self.settings["dt"]))

    def __getitem__(self, array: str) -> Numbers:
        """A copy of one of the model's arrays, in which the tendons follow the joints."""
        arrays = self.model.arrays
        more = {"joint_q": self.lengths, "joint_qd": 0.0 * self.lengths}.get(array)
        more = arrays[OF_TENDONS[array]] if array in OF_TENDONS else more
        return (arrays[array] if more is None else np.append(arrays[array], more)).astype(
            np.float64
        )


def _bases(geometry: Geometry, driven: list[int], mass: Numbers) -> dict[int, list[int]]:
    """Return the first body with mass of each floating robot, and the joints that it floats by.

    Those are a free or planar joint, or several joints that only massless links lie between.
    """
    joints, carriers, found = geometry.joints, geometry.bodies.joint, {}
    for root in np.unique(geometry.trees[joints.child[driven]]).tolist():
        chain, body = [int(carriers[root])], root
        while mass[body] < _MASSLESS:
            onward = np.flatnonzero((joints.parent == body) & ~joints.closes_loop).tolist()
            if len(onward) != 1 or onward[0] in driven:
                break
            chain, body = chain + onward, int(joints.child[onward[0]])
        floats = np.diff(joints.qd_start)[chain].sum() >= 3 and joints.linear_dofs[chain].sum() >= 2
        if floats and chain[0] not in driven:
            found[body] = chain
    return found


def _renumbered(servo: Servo, geometry: Geometry, dofs: Numbers, coords: Numbers) -> Servo:
    """Return a servo with the indices of its own world, and names that fit every copy."""
    name = original(servo.label, copies_of(geometry)) + servo.name.removeprefix(servo.label)
    return replace(servo, name=name, dof=int(dofs[servo.dof]), coord=int(coords[servo.coord]))
