"""The scenes of `speed.py`. Each is one MJCF text, which MuJoCo and Newton both read."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import mujoco
import newton
import numpy as np
import warp as wp

DT = 1 / 240  # s
ITERATIONS = 12
GAP = 0.01  # m
KP, KV = 500.0, 20.0  # of the servos that a robot is given
FLOOR = '<geom type="plane" size="0 0 1"/>'

Error = Callable[[mujoco.MjData], float]  # of a state, which MuJoCo holds whoever reached it


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    bodies: str
    errors: Mapping[str, Error]
    rest: str = ""  # the sections after <worldbody>
    options: Mapping[str, Any] = field(default_factory=dict)  # of both Steel solvers
    pipeline: Mapping[str, Any] = field(default_factory=dict)

    def mjcf(self, floor: str = "") -> str:
        return (
            f'<mujoco><option timestep="{DT}" iterations="{ITERATIONS}" integrator="implicitfast"/>'
            f"<worldbody>{floor}{self.bodies}</worldbody>{self.rest}</mujoco>"
        )

    def for_mujoco(self) -> mujoco.MjModel:
        return mujoco.MjModel.from_xml_string(self.mjcf(FLOOR))

    def for_newton(self, worlds: int, device: Any) -> newton.Model:
        world, builder = newton.ModelBuilder(), newton.ModelBuilder()
        world.add_mjcf(self.mjcf(), ctrl_direct=False)
        builder.add_ground_plane()
        builder.replicate(world, worlds)
        builder.shape_gap[:] = [GAP] * builder.shape_count
        return builder.finalize(device=device)


@dataclass(frozen=True, eq=False)
class RobotFile(Scene):
    """A scene whose `bodies` are a whole MJCF text, with no floor."""

    def mjcf(self, floor: str = "") -> str:
        return self.bodies.replace("<worldbody>", f"<worldbody>{floor}", 1)


def with_servos(spec: mujoco.MjSpec) -> str:
    """A robot's MJCF, to be read anywhere. If it has no actuators, servos hold its first pose."""
    folder = Path(spec.modelfiledir).resolve()
    spec.meshdir, spec.texturedir = str(folder / spec.meshdir), str(folder / spec.texturedir)
    if spec.actuators:
        return spec.to_xml()
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    servos = ""
    for number, joint in enumerate(spec.joints):
        if joint.type == mujoco.mjtJoint.mjJNT_HINGE:
            joint.name = joint.name or f"hinge {number}"
            # A spec would write it as <general>, of which Newton's reader makes no drive.
            servos += f'<position joint={quoteattr(joint.name)} kp="{KP}" kv="{KV}"/>'
    return spec.to_xml().replace("</mujoco>", f"<actuator>{servos}</actuator></mujoco>")


def standing(path: Path) -> Scene:
    """The robot of an MJCF file that has no actuators, with servos that hold its first pose."""
    spec = mujoco.MjSpec.from_file(str(path))
    spec.option.timestep, spec.option.iterations = DT, ITERATIONS
    for part in (*spec.worldbody.geoms, *spec.sensors):
        spec.delete(part)
    errors = {"penetration (mm)": _penetration}
    return RobotFile(path.stem, with_servos(spec), errors, options={"enable_joint_limits": True})


def _penetration(data: mujoco.MjData) -> float:
    return -1000.0 * float(data.contact.dist.min(initial=0.0))


def _box(position: tuple[float, ...], yaw: float = 0.0) -> str:
    x, y, z = position
    return (
        f'<body pos="{x} {y} {z}" euler="0 0 {yaw}"><freejoint/>'
        '<geom type="box" size="0.05 0.05 0.05"/></body>'
    )


def chain() -> Scene:
    """An arm whose drives hold it straight against gravity, beside four boxes at rest."""
    arm = ""
    for link in reversed(range(6)):
        arm = (
            f'<body pos="{"0.2 0 0" if link else "0 0 1"}">'
            f'<joint name="j{link}" axis="{"0 1 0" if link % 2 else "0 0 1"}" armature="0.01"/>'
            f'<geom type="capsule" fromto="0 0 0 0.2 0 0" size="0.03" conaffinity="0"/>{arm}</body>'
        )
    drives = "".join(f'<position joint="j{link}" kp="500" kv="20"/>' for link in range(6))
    return Scene(
        "chain",
        arm + "".join(_box((0.3 * index, 0.5, 0.05)) for index in range(4)),
        {
            "penetration (mm)": _penetration,
            "drive error (mrad)": lambda data: 1000.0 * float(np.abs(data.qpos[:6]).max()),
        },
        f"<actuator>{drives}</actuator>",
    )


def pile(boxes: int = 200) -> Scene:
    """Five layers, each shifted by half a box, so that they all lean on one another."""
    rng = np.random.default_rng(0)
    side = math.ceil(math.sqrt(boxes / 5))
    places = [(index % side, index // side % side, index // side**2) for index in range(boxes)]
    bodies = "".join(
        _box(
            (0.125 * (x + z % 2 / 2), 0.125 * (y + z % 2 / 2), 0.051 + 0.102 * z),
            rng.uniform(-10.0, 10.0),
        )
        for x, y, z in places
    )
    return Scene(
        "pile",
        bodies,
        {"penetration (mm)": _penetration},
        options={"free_body_constraint_max": 64 * boxes},
        pipeline={"broad_phase": "sap"},
    )


def _limb(position: str, joints: Mapping[str, str], end: str, radius: float, *beyond: str) -> str:
    """A capsule on hinges, each given as its axis and its range in degrees."""
    hinges = "".join(
        f'<joint axis="{axis}" range="{span}" armature="0.01" damping="0.5"/>'
        for axis, span in joints.items()
    )
    return (
        f'<body pos="{position}">{hinges}'
        f'<geom type="capsule" fromto="0 0 0 {end}" size="{radius}"/>{"".join(beyond)}</body>'
    )


def humanoid() -> Scene:
    """27 DOFs with joint limits and self-collision, let down on its back."""
    x, y, z = "1 0 0", "0 1 0", "0 0 1"

    def leg(side: int) -> str:
        foot = _limb("0 0 -0.42", {y: "-45 45", x: "-30 30"}, "0.16 0 0", 0.035)
        shin = _limb("0 0 -0.42", {y: "-2 150"}, "0 0 -0.34", 0.045, foot)
        hip = {x: "-30 30", z: "-45 45", y: "-120 20"}
        return _limb(f"0 {0.1 * side} -0.14", hip, "0 0 -0.35", 0.06, shin)

    def arm(side: int) -> str:
        forearm = _limb(f"0 {0.1 * side} -0.27", {y: "-140 2"}, f"0 {0.05 * side} -0.28", 0.035)
        shoulder = {x: "-80 80", y: "-150 50"}
        return _limb(f"0 {0.2 * side} 0.16", shoulder, f"0 {0.08 * side} -0.21", 0.04, forearm)

    pelvis = _limb("0 0 -0.17", {x: "-30 30"}, "0 0 -0.04", 0.085, leg(1), leg(-1))
    waist = _limb("0 0 -0.16", {z: "-40 40", y: "-25 60"}, "0 0 -0.04", 0.075, pelvis)
    return Scene(
        "humanoid",
        '<body pos="0 0 0.15" euler="0 -90 0"><freejoint/>'
        '<geom type="capsule" fromto="0 0 0 0 0 0.12" size="0.11"/>'
        f'<geom pos="0 0 0.33" size="0.09"/>{waist}{arm(1)}{arm(-1)}</body>',
        {"penetration (mm)": _penetration, "past a limit (mrad)": _past_a_limit},
        options={"enable_joint_limits": True},
    )


def _past_a_limit(data: mujoco.MjData) -> float:
    lower, upper = data.model.jnt_range[1:].T
    return 1000.0 * float(np.maximum(lower - data.qpos[7:], data.qpos[7:] - upper).max(initial=0))


def rope(links: int, device: Any, lies: bool = False) -> newton.Model:
    """Capsules on limited hinges about two axes in turn: tied at both ends, or lying on the floor.

    It is no MJCF, which would be nested too deeply to be read.
    """
    builder, joints = newton.ModelBuilder(), []
    length, radius = 0.05, 0.01
    height = radius if lies else 1.0
    shape = newton.ModelBuilder.ShapeConfig(collision_group=-2, gap=GAP)  # it does not meet itself
    along_x = wp.transform((length / 2, 0, 0), wp.quat_rpy(0.0, math.pi / 2, 0.0))
    builder.add_ground_plane()
    for link in range(links):
        builder.add_link()
        builder.add_shape_capsule(
            link, xform=along_x, radius=radius, half_height=length / 2, cfg=shape
        )
        joints.append(
            builder.add_joint_revolute(
                link - 1,
                link,
                axis=(0, 0, 1) if link % 2 else (0, 1, 0),
                parent_xform=wp.transform((length, 0, 0) if link else (0, 0, height)),
                limit_lower=-1.0,
                limit_upper=1.0,
            )
        )
    builder.add_articulation(joints)
    if not lies:
        end = wp.transform((length * (links - 1), 0, height))
        builder.add_joint_ball(-1, links - 1, parent_xform=end)
    return builder.finalize(device=device)


def four_bar() -> Scene:
    """A crank and rocker, let go with the crank upright. A joint outside the tree closes it."""

    def bar(name: str, position: str, end: str, beyond: str = "") -> str:
        return (
            f'<body name="{name}" pos="{position}"><joint axis="0 1 0"/><geom type="capsule" '
            f'fromto="0 0 0 {end}" size="0.01" contype="0" conaffinity="0"/>{beyond}</body>'
        )

    rocker = bar("rocker", "0.38 0 0.18", "-0.02 0 -0.3")
    return Scene(
        "four-bar",
        bar("crank", "0 0 0.6", "0 0 0.12", bar("coupler", "0 0 0.12", "0.38 0 0.18", rocker)),
        {"loop gap (mm)": lambda data: 1000.0 * float(np.linalg.norm(data.efc_pos[:3]))},
        '<equality><connect body1="rocker" anchor="-0.02 0 -0.3"/></equality>',
    )
