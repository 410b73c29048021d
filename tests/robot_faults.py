"""Faults of robots' files, each beside a twin that is just on the healthy side of the line."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from robot_files import joint, link, mjcf, urdf, write
from steelviz.sim.run import Run
from steelviz.sources.robots.robot import robot_scene

FLOOR = '<geom name="floor" type="plane" size="0 0 1"/>'
ROD = '<geom type="capsule" size=".02" fromto="0 0 0 .3 0 0" mass="1"/>'
ROD_TORQUE = 9.81 * 0.15  # N·m


@dataclass(frozen=True)
class RobotFile:
    text: str
    seconds: float
    mesh: str = ""  # the text of part.obj
    targets: Callable | None = None  # of the stage, for all hinges
    settings: dict = field(default_factory=dict)

    def open(self, folder, budget=0, **settings):
        write(folder, "part.obj", self.mesh)
        name = "robot.urdf" if self.text.startswith("<robot") else "robot.xml"
        scene = robot_scene(write(folder, name, self.text))
        if self.targets:
            own = scene.on_step

            def control(stage):
                own(stage)
                values = self.targets(stage)
                stage.write("joint_target_q", slice(-len(values), None), values)

            scene = replace(scene, on_step=control)
        return Run(scene, settings=self.settings | settings, budget=budget)


def servo(name, kp, kv, target):
    actuator = f'<actuator><position joint="{name}" kp="{kp}" kv="{kv}"/></actuator>'
    return f'<option timestep=".004"/>{actuator}<keyframe><key ctrl="{target}"/></keyframe>'


def arm(kp, kv, target=0.0, axis="0 1 0", more="", seconds=1.0, **keywords):
    body = f'<body name="arm" pos="0 0 1"><joint name="pivot" axis="{axis}" {more}/>{ROD}</body>'
    return RobotFile(mjcf(body, servo("pivot", kp, kv, target)), seconds, **keywords)


def sagging(degrees):
    angle = math.radians(degrees)
    return arm(ROD_TORQUE * math.cos(angle) / angle, 1.5)


def ringing(ratio):
    """The rod's inertia about its end is 0.0329 kg·m²."""
    return arm(3.0, 2.0 * ratio * math.sqrt(3.0 * 0.0329), 0.5, "0 0 1", seconds=1.5)


def folding(target):
    """The third link swings towards the first, and meets it at about 1.1 rad."""
    world = f"""<body name="first" pos="0 0 1">{ROD}
      <body name="second" pos="0 .2 0"><joint name="fold" axis="0 0 -1"/>
        <geom size=".02" mass=".1" contype="0" conaffinity="0"/>
        <body name="third"><geom size=".02" pos=".18 0 0" mass=".5"/></body></body></body>"""
    return RobotFile(mjcf(world, servo("fold", 5, 0.6, target)), 1.0)


def turntable(overlap, target=1.0):
    world = f"""<geom name="stand" type="box" size=".1 .1 .05" pos="0 0 .05"/>
      <body name="table" pos="0 0 {0.12 - overlap}"><joint name="spin" axis="0 0 1"/>
      <geom type="box" size=".05 .05 .02"/></body>"""
    return RobotFile(mjcf(world, servo("spin", 1, 0.1, target)), 0.5)


def prism(corners, inner=0.0, height=0.02):
    """A mesh about z with these corners, and a hole of `inner` times its size."""
    count = len(corners)
    rings = [(1.0, -height), (1.0, height), (inner or 0.5, height), (inner or 0.5, -height)]
    lines = [f"v {scale * x} {scale * y} {z}" for scale, z in rings for x, y in corners]
    for ring, side in np.ndindex(4, count):
        a, b, c, d = (
            (ring + up) % 4 * count + (side + on) % count + 1
            for up, on in ((0, 0), (0, 1), (1, 1), (1, 0))
        )
        lines += [f"f {a} {b} {c}", f"f {a} {c} {d}"]
    return "\n".join(lines) + "\n"


def polygon(sides, radius):
    angles = np.linspace(0.0, 2.0 * np.pi, sides, endpoint=False)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


MESH = '<asset><mesh name="part" file="part.obj"/></asset>'


def ball_on_ring(radius, group=0):
    """The ring's hole has a radius of 30 mm."""
    world = f"""{FLOOR}<geom name="ring" type="mesh" mesh="part" pos="0 0 .03" group="{group}"/>
      <body name="ball" pos="0 0 {0.061 + radius}"><freejoint/><geom size="{radius}"/></body>"""
    return RobotFile(mjcf(world, MESH), 0.3, prism(polygon(12, 0.06), 0.5, 0.03))


def wheel(sides):
    world = f"""{FLOOR}<body name="tyre" pos="0 0 .1" euler="90 0 0"><freejoint/>
      <geom type="mesh" mesh="part"/></body>"""
    start = '<keyframe><key qvel="1.5 0 0 0 0 -15"/></keyframe>'
    return RobotFile(mjcf(world, MESH + start), 0.5, prism(polygon(sides, 0.1), height=0.04))


def top(friction, condim=3, speeds="0 0 0 0 0 30"):
    world = f"""<geom type="plane" size="0 0 1" condim="1"/><body name="top" pos="0 0 .03">
      <freejoint/><geom size=".03" condim="{condim}" friction="{friction}"/></body>"""
    return RobotFile(mjcf(world, f'<keyframe><key qvel="{speeds}"/></keyframe>'), 0.4)


def block(centre=0.0, moment=0.0017, kind="floating"):
    body = link("block", at=f"{centre} 0 0", inertia=(moment,) * 3)
    shape = '<collision><geometry><box size=".1 .1 .1"/></geometry></collision></link>'
    parts = '<link name="world"/>', body.replace("</link>", shape)
    return RobotFile(urdf(*parts, joint("root", kind, "world", "block", "0 0 .05")), 0.1)


def dropped(masks):
    world = f'{FLOOR}<body name="box" pos="0 0 .06"><freejoint/><geom size=".05" {masks}/></body>'
    return RobotFile(mjcf(world), 0.3)


def trestle(friction, seconds=1.0, controlled=True):
    """A torso on two legs that are spread by 30°, and which only friction keeps from the splits."""
    legs = "".join(
        f"""<body name="{name}" euler="0 {angle} 0"><joint name="{name} hip" axis="0 1 0"/>
        <geom type="capsule" size=".02" fromto="0 -.15 -.4 0 .15 -.4" mass=".3"/></body>"""
        for name, angle in (("front", -30), ("back", 30))
    )
    world = f"""{FLOOR}<body name="torso" pos="0 0 .3665"><freejoint/>
      <geom type="box" size=".04 .1 .02" mass="4"/>{legs}</body>"""
    servos = "".join(f'<position joint="{leg} hip" kp="2" kv=".3"/>' for leg in ("front", "back"))
    rest = f"""<option timestep=".004"/><default><geom friction="{friction}"/></default>
      <actuator>{servos}</actuator>"""

    def sway(stage):
        return [0.05 * math.sin(6.0 * stage.time)] * 2

    return RobotFile(mjcf(world, rest), seconds, targets=sway if controlled else None)


def twitching(calls):
    """A target that is set at 50 Hz, and turns round after so many calls."""

    def targets(stage):
        return [0.1 * math.cos(math.pi * (stage.step // 5) / calls)]

    return arm(30.0, 2.0, axis="0 0 1", seconds=0.6, targets=targets)


@dataclass(frozen=True)
class RobotFault:
    faulty: RobotFile
    twin: RobotFile
    names: str  # what the message must name
    fixable: bool = True


ROBOT_FAULTS = {
    "servo-sag": RobotFault(sagging(6.0), sagging(1.5), "joint 'pivot' sags, and rests 6°"),
    "servo-ringing": RobotFault(ringing(0.05), ringing(0.3), "joint 'pivot' rings"),
    "servo-at-limit": RobotFault(
        arm(20, 2, 0.7, "0 0 1", 'range="-30 30"'),
        arm(20, 2, 0.53, "0 0 1", 'range="-30 30"'),
        "limit of 30°",
    ),
    "servo-blocked": RobotFault(folding(1.4), folding(1.0), "'third' and 'first'"),
    "joint-jammed": RobotFault(turntable(0.0005), turntable(-0.0005), "jams joint 'spin'"),
    "implausible-inertia": RobotFault(block(moment=0.05), block(moment=0.004), "far too large"),
    "centre-of-mass-outside": RobotFault(block(0.07), block(0.045), "20 mm outside"),
    "no-collider": RobotFault(
        dropped('contype="2" conaffinity="2"'), dropped('contype="2"'), "'floor'"
    ),
    "hull-closes-hole": RobotFault(ball_on_ring(0.025), ball_on_ring(0.045), "60 mm deep"),
    "faceted-wheel": RobotFault(wheel(24), wheel(96), "24 sides", fixable=False),
    "friction-unused": RobotFault(top("1 .001"), top("1 .001", 4), "torsional friction"),
    "foot-slip": RobotFault(trestle(0.2), trestle(0.8), "slips"),
    "fall": RobotFault(trestle(0.05), trestle(0.8), "slipped at step"),
    "action-chatter": RobotFault(twitching(1), twitching(5), "every 20 ms", fixable=False),
}
