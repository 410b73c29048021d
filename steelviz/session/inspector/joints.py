"""What the inspector shows of a joint and of a tendon."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from steelviz.protocol.inspection import Inspection, Line, Property, Reading, Remark, Section
from steelviz.session.inspector.bodies import numbers
from steelviz.session.inspector.reader import Reader
from steelviz.sim.data.world_labels import original
from steelviz.sim.errors import InputError
from steelviz.sim.signals.drives import actuation, require_drives
from steelviz.sim.signals.joints import joint_signal
from steelviz.sim.signals.tendons import DRIVES, unit_of
from steelviz.sources.robots.actuator import Actuator
from steelviz.sources.robots.robot import RobotScene
from steelviz.sources.robots.tendons import coefficients
from steelviz_solver import Option

_DRIVE = ("target_ke", "target_kd", "effort_limit")
_LIMITS = ("limit_lower", "limit_upper")
_PASSIVE = ("armature", "damping", "friction", "stiffness")
_SCALAR = ("revolute", "prismatic", "d6")  # each of their coordinates is one DOF
_SATURATED = 0.99  # of the effort limit
_NEEDS = {
    "target": "A target does nothing until the drive has a stiffness.",
    "target_velocity": "A target speed does nothing until the drive has damping.",
}
_AT_ITS_LIMIT = Remark("The drive is at its effort limit, so more gain adds no force.", True)
_PLACE = "Type a position to put the joint there, at rest. In play it then moves as it will."


def inspect_joint(reader: Reader, joint: int) -> Inspection:
    joints = reader.geometry.joints
    label, kind = joints.label[joint], joints.kind[joint]
    about: list[Line] = [
        Reading("Kind", kind + ", closes a loop" * bool(joints.closes_loop[joint]))
    ]
    for title, body in (("Child", int(joints.child[joint])), ("Parent", int(joints.parent[joint]))):
        about.append(Reading(title, reader.body_name(body), link=reader.body_link(body)))
    if joints.closes_loop[joint]:  # its coordinates are not solved
        sections = []
    elif kind in _SCALAR:
        count = int(joints.qd_start[joint + 1] - joints.qd_start[joint])
        sections = [each for dof in range(count) for each in _of_dof(reader, joint, dof, count)]
    else:
        passive = [] if kind == "free" else list(reader.fields("joint", label, *_PASSIVE))
        sections = [
            Section("State", list(_state(reader, joint))),
            Section("Limits", _limits(reader, list(reader.fields("joint", label, "cone_angle")))),
            Section("Passive", passive),
        ]
    softness = Section("Softness", list(reader.fields("joint", label, "solref", "solimp")), True)
    return Inspection("Joint", label, [*sections, Section("Bodies", about), softness])


def inspect_tendon(reader: Reader, tendon: int) -> Inspection:
    label = reader.geometry.tendons.label[tendon]
    count = len(reader.geometry.tendons.label) // reader.copies
    controls = _controls(reader, lambda actuator, _: actuator.tendon == tendon % count)
    passive = reader.fields("tendon", label, *_PASSIVE, "rest_lower", "rest_upper")
    sections = [
        Section("Drive", [*controls, *_tendon_drive(reader, tendon)]),
        Section("Limits", list(reader.fields("tendon", label, *_LIMITS))),
        Section("Passive", list(passive)),
    ]
    return Inspection("Tendon", label, sections)


def _of_dof(reader: Reader, joint: int, dof: int, count: int) -> list[Section]:
    joints, read, simulation = reader.geometry.joints, reader.read, reader.run.simulation
    label, part = joints.label[joint], f"[{dof}]" if count > 1 else ""
    q, qd = int(joints.q_start[joint]) + dof, int(joints.qd_start[joint]) + dof
    unit, force_unit = ("m", "N") if dof < joints.linear_dofs[joint] else ("rad", "N·m")

    def fields(*keys: str) -> list[Line]:
        return list(reader.fields("joint", label, *keys, dof=part))

    target = float(joint_signal(simulation, label, "target", None).values(simulation)[dof])
    force = math.nan
    with suppress(InputError):  # the engine does not tell
        require_drives(simulation)
        if reader.step is not None:
            force = float(actuation(reader.step, np.array([qd]), np.array([q]))[0])
    limit = float(read("joint_effort_limit")[qd])
    has_drive = bool(read("joint_target_ke")[qd] or read("joint_target_kd")[qd])
    is_saturated = (
        has_drive and limit > 0.0 and abs(force - read("joint_f")[qd]) >= _SATURATED * limit
    )

    name = original(label, reader.copies) + part
    tendons = _fixed_tendons(reader, name)
    if not simulation.engine.observes("joint_actuation"):  # MuJoCo has counted them already
        force += sum(share * _tendon_force(reader, tendon) for tendon, share in tendons.items())

    position = Option("position", 0.0, _PLACE, unit, low=-1e6, high=1e6)
    state: list[Line] = [
        Property("Position", position, round(float(read("joint_q")[q]), 6), place=(joint, dof)),
        Reading("Speed", float(read("joint_qd")[qd]), f"{unit}/s"),
        Reading(
            "Force" if unit == "m" else "Torque",
            force,
            force_unit,
            "What its drive, its motors and its fixed tendons' drives applied in the step",
            is_alarming=is_saturated,
        ),
    ]
    # An actuator writes the target, so its control is what there is to edit.
    if drive := list[Line](_controls(reader, lambda _, moved: name in moved)):
        if not math.isnan(target):
            state.insert(1, Reading("Target", target, unit, "Where its servo pulls it"))
    else:
        for key, gain in (("target", "target_ke"), ("target_velocity", "target_kd")):
            drive += fields(key)
            is_set = reader.name("joint", label, key, part) in reader.run.settings
            if is_set and not read(f"joint_{gain}")[qd]:
                drive.append(Remark(_NEEDS[key], is_warning=True))
    for tendon in tendons:  # a gripper's squeeze is often a tendon's
        drive.append(Reading("Tendon", reader.geometry.tendons.label[tendon]))
        drive += _tendon_drive(reader, tendon)
    if tendons:
        drive.append(Remark("The joint's own drive:"))
    drive += fields(*_DRIVE)
    if is_saturated:
        drive.append(_AT_ITS_LIMIT)
    axis = f" of axis {dof}" if part else ""
    return [
        Section(f"State{axis}", state),
        Section(f"Drive{axis}", drive, starts_folded=bool(part)),
        Section(
            f"Limits{axis}",
            [*_limits(reader, fields(*_LIMITS)), *fields("velocity_limit")],
            starts_folded=bool(part),
        ),
        Section(f"Passive{axis}", fields(*_PASSIVE, "rest"), starts_folded=bool(part)),
        Section(f"Start{axis}", fields("start"), starts_folded=True),
    ]


def _tendon_drive(reader: Reader, tendon: int) -> Iterator[Line]:
    geometry, force = reader.geometry, _tendon_force(reader, tendon)
    limit = float(reader.read("steel.tendon_effort_limit")[tendon])
    is_saturated = abs(force) >= _SATURATED * limit > 0.0
    unit = unit_of(geometry, tendon, "force")
    yield Reading("Drive force", force, unit, "A pull is negative", is_alarming=is_saturated)
    yield from reader.fields("tendon", geometry.tendons.label[tendon], *_DRIVE)
    if is_saturated:
        yield _AT_ITS_LIMIT


def _tendon_force(reader: Reader, tendon: int) -> float:
    return float(reader.step.tendon_forces(DRIVES)[tendon]) if reader.step else math.nan


def _fixed_tendons(reader: Reader, dof: str) -> dict[int, float]:
    """Return the robot's driven tendons that sum this DOF, each with its coefficient."""
    run = reader.run
    if not isinstance(run.scene, RobotScene):
        return {}
    setup = run.scene.robot.setup(run.settings)
    terms, driven = coefficients(setup.builder), {each.tendon for each in setup.actuators}
    if len(terms) * reader.copies != len(reader.geometry.tendons.label):  # some came or went
        return {}
    first = reader.world * len(terms) if reader.copies > 1 else 0
    index = next((each.index for each in setup.dofs if each.name == dof), -1)
    return {first + t: own[index] for t, own in enumerate(terms) if index in own and t in driven}


def _limits(reader: Reader, lines: list[Line]) -> list[Line]:
    is_limited = any(isinstance(line, Property) and line.value is not None for line in lines)
    if is_limited and reader.run.settings.get("enable_joint_limits") is False:
        text = "The limits do nothing, since enable_joint_limits is off."
        return [*lines, Remark(text, True, "Turn limits on", {"enable_joint_limits": True})]
    return lines


def _state(reader: Reader, joint: int) -> Iterator[Reading]:
    """Of a joint whose coordinates end in a quaternion. A fixed one has none."""
    joints = reader.geometry.joints
    q = reader.read("joint_q")[joints.q_start[joint] : joints.q_start[joint + 1]]
    qd = reader.read("joint_qd")[joints.qd_start[joint] : joints.qd_start[joint + 1]]
    slides = int(joints.linear_dofs[joint])
    for title, values, unit in (
        ("Position", q[:slides], "m"),
        ("Quaternion", q[slides:], ""),
        ("Velocity", qd[:slides], "m/s"),
        ("Spin", qd[slides:], "rad/s"),
    ):
        if len(values):
            yield Reading(title, numbers(values), unit)


def _controls(reader: Reader, acts: Callable[[Actuator, set[str]], bool]) -> Iterator[Property]:
    """Yield the controls of a robot's actuators. `acts` gets each with the DOFs that it moves."""
    run = reader.run
    if not isinstance(run.scene, RobotScene):
        return
    robot = run.scene.robot
    setup = robot.setup(run.settings)
    names = {dof.index: dof.name for dof in setup.dofs}
    of_tendons = coefficients(setup.builder)
    for index, control in robot.driver.actuator_names.items():
        actuator = setup.actuators[index]
        dofs = actuator.dofs if actuator.tendon is None else of_tendons[actuator.tendon]
        if acts(actuator, {names[dof] for dof in dofs if dof in names}):
            value = run.settings[control]
            is_off = actuator.is_ours and not run.settings["hold_pose"]
            shown = actuator.start if value is None and not is_off else value
            title = "Set target" if actuator.is_ours else f"Control: {control}"
            yield Property(title, run.options[control], shown, "off")
