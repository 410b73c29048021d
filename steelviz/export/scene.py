"""Writes a whole model as a new MJCF, with a keyframe for its start."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from mujoco import mjtDisableBit, mjtFricMix, mjtJoint, mjtTrn
from numpy.typing import NDArray

from steelviz.analysis.presetting import portable_settings
from steelviz.export.edits import Edit, EditedModel
from steelviz.export.writer import (
    MUJOCO_LACKS,
    CannotHoldError,
    Writer,
    set_mujocos_option,
    unified,
)
from steelviz.export.xml_text import XmlFile
from steelviz.sim.data.geometry import ShapeKind
from steelviz.sim.errors import InputError
from steelviz.sim.model.mjcf_file import taking_warnings
from steelviz.sim.model.mjspec.conversion import decimal, dof_name, names_in
from steelviz.sim.model.mjspec.convert import to_mjspec
from steelviz.sim.model.mjspec.shapes import MIXED, add_mixed_pair
from steelviz.sim.settings.overrides import SOFTNESS
from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.actuator import Actuator, clamp
from steelviz.sources.robots.robot import RobotScene
from steelviz.sources.sandbox.arrangement import Arrangement
from steelviz_solver import Value
from steelviz_solver.inspection import names

_MOST_PAIRS = 2000  # that are written out to keep their friction
_MIXES = ("average", "multiply")  # that MuJoCo lacks
_LISTED = ("restitution", "the damping of free bodies")  # among the settings that are left out


class SceneWriter(Writer):
    format, suffixes = "MJCF", (".xml", ".mjcf")
    why_not_replace = "a whole scene is written as a new MJCF"

    def __init__(self, edited: EditedModel) -> None:
        super().__init__()
        self._edited, run = edited, edited.run
        self._read, self._names = run.simulation.mirror.read, names_in(run.geometry)
        pairs = np.array(sorted(edited.pairs), np.intp).reshape(-1, 2)
        self._spec, lost = to_mjspec(run.simulation.mirror, run.geometry, pairs=pairs)
        self._spec.modelname = run.scene.title
        self._spec.option.timestep = run.dt
        self._spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE  # as stable as Steel
        self._pushes: dict[tuple[mjtTrn, str], float] = defaultdict(float)  # of the motors
        self._follow_steel(pairs)
        self._follow_softness()
        self._compensate_gravity()
        try:
            with taking_warnings(lambda text: self.note(f"MuJoCo warns: {text}")):
                self._add_start(self._add_motors())
                self._file = XmlFile(Path(), self._spec.to_xml().encode())
        except ValueError as error:
            raise InputError(f"MuJoCo refuses the scene: {' '.join(str(error).split())}") from error
        self._file.root.child("option").set("timestep", repr(run.dt))  # with all its digits
        for what, parts in lost.items():
            if what not in _LISTED and "hollows" not in what:
                self.note(f"An MJCF leaves out {what}: {parts}.")
        shapes = run.geometry.shapes
        if len(meshes := np.flatnonzero(shapes.collides & (shapes.kind == ShapeKind.MESH))):
            self.note(f"In an MJCF, a mesh collides as its hull: {names(shapes.label, meshes)}.")
        if run.geometry.world_count > 1:
            self.note("Only the first world is written.")
        codes = [piece.scene for piece in Arrangement.of(run).pieces]
        is_driven = any((s.on_step or s.on_frame) and not isinstance(s, RobotScene) for s in codes)
        if is_driven or run.capabilities.replays_inputs:
            self.note(
                "The code that drives the scene is not in the file. Servos keep their targets."
            )

    def write(self, edit: Edit) -> None:
        if edit.key in MUJOCO_LACKS:
            raise CannotHoldError(MUJOCO_LACKS[edit.key])

    def set_step(self, dt: float) -> None:
        """The file has the run's step already."""

    def set_option(self, name: str, value: Value) -> None:
        set_mujocos_option(self._file.root.child("option"), name, value)

    def content(self, target: Path) -> bytes:
        return self._file.encoded()

    def difference(self, target: Path) -> str:
        lines = (
            line if len(line) <= 200 else f"{line[:200]}…" for line in self._file.text.splitlines()
        )
        return unified("", "\n".join(lines), "(new)", target.name)

    def _follow_steel(self, pairs: NDArray[Any]) -> None:
        """Say in MuJoCo's terms whether limits and friction act, and how frictions mix."""
        run, spec = self._edited.run, self._spec
        if not run.spec.kind.takes_steel_options:
            return
        has_limits = any(joint.range.any() for joint in spec.joints)
        has_friction = any(joint.frictionloss for joint in spec.joints)
        if has_limits and not run.settings["enable_joint_limits"]:
            spec.option.disableflags |= int(mjtDisableBit.mjDSBL_LIMIT)
        if has_friction and not run.settings["enable_joint_friction"]:
            spec.option.disableflags |= int(mjtDisableBit.mjDSBL_FRICTIONLOSS)
        if not portable_settings(run)["enable_angular_friction"]:
            for part in (*spec.geoms, *spec.pairs):
                part.condim = min(part.condim, 3)
        if (rule := str(run.settings["friction_combine"])) not in _MIXES:
            spec.option.fricmix = getattr(mjtFricMix, f"mjFRICMIX_{rule.upper()}")
            return
        frictions = decimal(self._read("shape_material_mu")[pairs])
        mixed = frictions.mean(axis=1) if rule == "average" else frictions.prod(axis=1)
        uneven = np.flatnonzero(~np.isclose(mixed, frictions.max(axis=1, initial=0.0)))
        own = {frozenset((pair.geomname1, pair.geomname2)): pair for pair in spec.pairs}
        if len(uneven) > _MOST_PAIRS:
            self.note(f"MuJoCo takes the greater of two frictions, and the scene their {rule}.")
            return
        for index in uneven.tolist():
            two = [self._names.shape[shape] for shape in pairs[index]]
            geoms = [spec.geom(name) for name in two]
            if not all(geoms) or geoms[0].priority != geoms[1].priority:
                continue
            if (pair := own.get(frozenset(two))) is None:
                add_mixed_pair(spec, *two)
                pair = spec.pairs[-1]
            if pair.name.startswith(MIXED):
                pair.friction[:2] = mixed[index]
                self.note(f"MuJoCo has no {rule} of two frictions, so a <pair> gives it for each.")

    def _follow_softness(self) -> None:
        for edit in (edit for edit in self._edited.edits if edit.key in SOFTNESS):
            wanted = decimal(self._edited.now(edit.array)[edit.entry])
            if edit.kind == "shape":
                parts = [(self._spec.geom(self._names.shape[edit.part]), edit.key)]
            else:
                parts = [
                    (self._spec.joint(name), f"{edit.key}_limit")
                    for name in self._joint_names(edit.part)
                ]
                parts.append((self._spec.equality(self._names.joint[edit.part]), edit.key))
            for part, field in parts:
                if part is not None:
                    setattr(part, field, np.where(np.isnan(wanted), getattr(part, field), wanted))

    def _compensate_gravity(self) -> None:
        """A robot's driver applies `gravcomp` as a force, so the model does not have it."""
        run = self._edited.run
        for piece in Arrangement.of(run).pieces:
            if isinstance(piece.scene, RobotScene):
                setup = piece.scene.robot.setup(piece.values(run.settings))
                for body, share in setup.imported.gravity_compensation.items():
                    if made := self._spec.body(piece.prefix + setup.builder.body_label[body]):
                        made.gravcomp += share

    def _joint_names(self, joint: int) -> list[str]:
        is_whole = self._edited.geometry.joints.kind[joint] != "d6"
        count = 1 if is_whole else len(self._edited.dofs(joint))
        return [dof_name(self._names.joint[joint], k, count) for k in range(count)]

    def _add_motors(self) -> dict[str, float]:
        """Add the robots' motors, which are no drives. Return their controls, by name."""
        controls = {}
        for label, target, motor, control in self._motors():
            on = mjtTrn.mjTRN_JOINT if motor.tendon is None else mjtTrn.mjTRN_TENDON
            if (self._spec.joint if motor.tendon is None else self._spec.tendon)(target) is None:
                continue  # its body has been deleted
            name = f"{label}:motor" if self._spec.actuator(label) else label
            added = self._spec.add_actuator(name=name, target=target, trntype=on)
            added.gear[0], added.gainprm[0] = motor.gears[0], motor.gain
            for field, bounds in (("ctrl", motor.control_range), ("force", motor.force_range)):
                if np.isfinite(bounds).all():
                    setattr(added, f"{field}range", bounds)
            controls[name] = clamp(control, motor.control_range)
            force = clamp(motor.gain * controls[name], motor.force_range)
            self._pushes[on, target] += motor.gears[0] * force
        return controls

    def _motors(self) -> Iterator[tuple[str, str, Actuator, float]]:
        """Yield each motor's name, that of its joint or tendon, the motor, and its control."""
        run = self._edited.run
        for piece in Arrangement.of(run).pieces:
            if not isinstance(piece.scene, RobotScene):
                continue
            robot, values = piece.scene.robot, piece.values(run.settings)
            setup = robot.setup(values)
            joints = {dof.index: dof.name for dof in setup.dofs}
            for index, motor in enumerate(setup.actuators):
                name = robot.driver.actuator_names.get(index, "")
                if motor.has_state or not (motor.dofs or motor.tendon is not None):
                    self.note("Of the actuators, only plain servos and motors are written.")
                elif name and not motor.is_servo:
                    if motor.tendon is None:
                        target = joints[motor.dofs[0]]
                    else:
                        target = piece.built(run.settings).geometry.tendons.label[motor.tendon]
                    control = motor.start if values.get(name) is None else float(values[name])
                    yield piece.prefix + name, piece.prefix + target, motor, control

    def _add_start(self, controls: dict[str, float]) -> None:
        model, joints, read = self._spec.compile(), self._edited.geometry.joints, self._read
        qpos, qvel, ctrl = model.qpos0.copy(), np.zeros(model.nv), np.zeros(model.nu)
        for joint in np.flatnonzero(~joints.closes_loop).tolist():
            for k, name in enumerate(self._joint_names(joint)):
                if (own := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_JOINT, name)) < 0:
                    continue
                position, speed = self._coordinates(joint, k, mjtJoint(model.jnt_type[own]))
                qpos[model.jnt_qposadr[own] :][: len(position)] = position
                qvel[model.jnt_dofadr[own] :][: len(speed)] = speed
                if self._spec.actuator(name) is not None and name not in controls:
                    coordinate, dof = joints.q_start[joint] + k, joints.qd_start[joint] + k
                    ke, kd = (float(read(f"joint_target_{gain}")[dof]) for gain in ("ke", "kd"))
                    pull = (
                        ke * read("joint_target_q")[coordinate] + kd * read("joint_target_qd")[dof]
                    )
                    # The drive's target stands for its joint's motors too.
                    pull += read("joint_f")[dof] - self._pushes[mjtTrn.mjTRN_JOINT, name]
                    controls[name] = float(pull) / (ke or kd)
        for tendon, name in enumerate(self._names.tendon):
            own_name = f"{name}:tendon" if self._spec.actuator(f"{name}:tendon") else name
            columns = ("ke", "kd", "length", "velocity")
            ke, kd, length, rate = (
                float(read(f"steel.tendon_target_{c}")[tendon]) for c in columns
            )
            if (ke or kd) and self._spec.actuator(own_name) is not None:
                rest = read("steel.tendon_force")[tendon] - self._pushes[mjtTrn.mjTRN_TENDON, name]
                controls[own_name] = (ke * length + kd * rate + float(rest)) / (ke or kd)
        for name, control in controls.items():
            ctrl[model.actuator_ctrladr[model.actuator(name).id]] = control
        if qvel.any() or ctrl.any() or not np.allclose(qpos, model.qpos0, 0.0, 1e-7):
            self._spec.add_key(name="start", qpos=qpos, qvel=qvel, ctrl=ctrl)
            self.note(
                'The start is in the keyframe "start". steelviz begins there, and MuJoCo does '
                "after mj_resetDataKeyframe(model, data, 0)."
            )

    def _coordinates(self, joint: int, k: int, kind: mjtJoint) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return qpos and qvel. MuJoCo has the speed of a body's origin, and ω in its own axes."""
        joints, read = self._edited.geometry.joints, self._read
        q, qd = read("joint_q")[joints.q_start[joint] :], read("joint_qd")[joints.qd_start[joint] :]
        if kind in (mjtJoint.mjJNT_SLIDE, mjtJoint.mjJNT_HINGE):
            return decimal(q[k : k + 1]), decimal(qd[k : k + 1])
        if kind == mjtJoint.mjJNT_BALL:
            anchor, turn = Pose.of(read("joint_X_c")[joint]), Pose.of([0.0, 0.0, 0.0, *q[:4]])
            spin = (anchor * turn.inverse()).direction(qd[:3])
            return (anchor * turn * anchor.inverse()).rotation.as_quat(scalar_first=True), spin
        body = joints.child[joint]
        pose, (speed, spin) = (
            Pose.of(decimal(read("body_q")[body])),
            read("body_qd")[body].reshape(2, 3),
        )
        speed = speed - np.cross(spin, pose.direction(read("body_com")[body]))
        position = np.append(pose.position, pose.rotation.as_quat(scalar_first=True))
        return position, np.append(speed, pose.inverse().direction(spin))
