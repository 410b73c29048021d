"""Faults that are planted in small models, each beside a twin that lacks only the fault."""

from dataclasses import dataclass, field, replace

import newton
import numpy as np
import warp as wp

from steelviz.sim.run import Run
from steelviz_scenes import SCENES, Scene, new_builder
from toys import add_cube, at, falling, resting, toy

X, Z = (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)
Material = newton.ModelBuilder.ShapeConfig


@dataclass(frozen=True, eq=False)
class Case:
    scene: Scene
    seconds: float
    settings: dict = field(default_factory=dict)
    variant: int = 0

    def but(self, **settings):
        return replace(self, settings=self.settings | settings)

    def open(self, engine="steelviz", **keywords):
        return Run(self.scene, self.variant, self.settings, engine=engine, **keywords)

    def steps(self, run):
        return round(self.seconds / run.dt)


def case(build, seconds, settings=None, **fields):
    return Case(toy(build, metrics=[], **fields), seconds, settings or {})


def lesson(scene, seconds, variant=0, **settings):
    return Case(SCENES[scene], seconds, settings, variant)


def slider(start=0.0, speed=0.0, gravity=0.0, **joint):
    """A cube of 1 kg on a vertical slide."""

    def build(_values):
        builder = new_builder(gravity=gravity)
        cube = builder.add_link(label="cube")
        builder.add_shape_box(cube, hx=0.05, hy=0.05, hz=0.05)
        slide = builder.add_joint_prismatic(-1, cube, axis=Z, label="slide", **joint)
        builder.add_articulation([slide])
        builder.joint_q[0], builder.joint_qd[0] = start, speed
        return builder

    return build


def sprung(ratio, dt=1 / 240):
    """With h·√(k/m) at that ratio."""
    return slider(0.001, stiffness=(ratio / dt) ** 2, rest_q=0.0)


def damper(gain):
    def control(stage):
        stage.write("joint_f", 0, -gain * stage.joint_velocity("slide"))

    return case(slider(speed=0.1), 0.15, on_step=control)


def pushed(force):
    def control(stage):
        stage.write("joint_f", 0, force if stage.step == 5 else 0.0)

    return case(slider(), 0.1, on_step=control)


def stacked(top_mass):
    def build(values):
        builder = resting(values)
        top = builder.add_body(xform=at(0.0, 0.0, 0.15), label="top")
        builder.add_shape_box(top, hx=0.05, hy=0.05, hz=0.05, cfg=Material(density=1e3 * top_mass))
        return builder

    return build


def sunk(depth):
    def build(_values):
        builder = new_builder()
        builder.add_ground_plane()
        add_cube(builder, "cube", at(0.0, 0.0, 0.05 - depth))
        return builder

    return build


def crossed_links(_values):
    """Two arms of one tree, built in each other."""
    builder = new_builder(gravity=0.0)
    links = [builder.add_link(label=label) for label in ("base", "left", "right")]
    hinges = [builder.add_joint_fixed(-1, links[0])]
    for link, x in zip(links[1:], (-0.04, 0.04), strict=True):
        builder.add_shape_box(link, hx=0.05, hy=0.05, hz=0.05)
        hinges.append(builder.add_joint_prismatic(links[0], link, parent_xform=at(x, 0, 0), axis=X))
    builder.add_articulation(hinges)
    return builder


def with_moments(*moments):
    def build(_values):
        builder = new_builder()
        builder.add_body(label="cube", mass=1.0, inertia=wp.mat33(np.diag(moments)))
        return builder

    return build


def ball_joint(limit):
    def build(_values):
        builder = new_builder()
        cube = builder.add_link(label="cube")
        builder.add_shape_box(cube, hx=0.05, hy=0.05, hz=0.05)
        builder.add_articulation([builder.add_joint_ball(-1, cube, label="socket")])
        builder.joint_limit_upper[:] = [limit] * 3
        return builder

    return build


def bouncing(_values):
    """A ball that is 0.5 mm above a floor, and loses nothing in a bounce."""
    builder = new_builder()
    lively = Material(restitution=1.0)
    builder.add_ground_plane(cfg=lively)
    ball = builder.add_body(xform=at(0.0, 0.0, 0.0205), label="ball")
    builder.add_shape_sphere(ball, radius=0.02, cfg=lively)
    return builder


def teleport(array):
    def control(stage):
        if stage.step == 10:
            stage.write(array, 0 if array == "body_q" else slice(7), (1, 0, 0.05, 0, 0, 0, 1))

    return case(resting, 0.1, on_step=control)


def forget_the_step(stage):
    """As a loop does that never swaps its two states."""
    stage.write("joint_q", slice(7), (0, 0, 1, 0, 0, 0, 1))
    stage.write("joint_qd", slice(6), 0.0)


def regrip(flag, notify_first=False):
    def control(stage):
        if stage.step == 10:
            if notify_first:
                stage.edit("shape_material_restitution", 0, 0.0, flag)
            stage.edit("shape_material_mu", 1, 0.1, None if notify_first else flag)

    return case(resting, 0.1, on_step=control)


def fail(stage):
    if stage.step == 4:
        raise ValueError("no such gait")


LIMITED = {"limit_lower": -0.1, "limit_upper": 0.1}
SERVO = {"gravity": 9.81, "target_ke": 5000.0, "target_kd": 100.0}
RESTING = case(resting, 0.5)
FOUR_BAR = lesson("loop-closure", 1.0, 0)
CLOSED = lesson("loop-closure", 1.0, 2)
SHAPES = newton.ModelFlags.SHAPE_PROPERTIES


@dataclass(frozen=True)
class Planted:
    faulty: Case
    twin: Case
    names: str  # what the message must name
    fixable: bool = True


PLANTED = {
    "rows-dropped": Planted(RESTING.but(free_body_constraint_max=2), RESTING, "'cube'"),
    "contacts-dropped": Planted(RESTING.but(rigid_contact_max=1), RESTING, "rigid_contact_max"),
    "not-converged": Planted(FOUR_BAR, CLOSED, "closure rows"),
    "loop-open": Planted(FOUR_BAR, CLOSED, "mm"),
    "mimic-apart": Planted(
        lesson("mimic-gear", 0.5, iterations=0), lesson("mimic-gear", 0.5), "mimic joint"
    ),
    "warm-start-bursts": Planted(
        lesson("contact-warmstart", 1.5, 1), lesson("contact-warmstart", 1.5, 3), "'cube "
    ),
    "preelimination-off": Planted(
        CLOSED.but(velocity_iterations=1), CLOSED, "velocity iterations", fixable=False
    ),
    "blow-up": Planted(case(sprung(3.0), 1.0), case(sprung(1.5), 1.0), "joint 'slide'"),
    "scene-failed": Planted(
        case(falling, 0.1, on_step=fail), case(falling, 0.1), "no such gait", fixable=False
    ),
    "stiff-spring": Planted(case(sprung(2.05), 0.1), case(sprung(1.95), 0.1), "joint 'slide'"),
    "stiff-gain": Planted(damper(2.2 * 240), damper(0.9 * 240), "joint 'slide'"),
    "energy-gain": Planted(lesson("armature", 2.0, 1), lesson("armature", 2.0, 3), "'link "),
    "tunnelling": Planted(
        lesson("speculative-contacts", 0.1, 0), lesson("speculative-contacts", 0.1, 1), "'wall'"
    ),
    "fall-through": Planted(RESTING.but(free_body_constraint_max=1), RESTING, "'cube'"),
    "penetration": Planted(
        case(stacked(8.0), 0.5, {"iterations": 1, "dt": 0.01}), case(stacked(8.0), 0.5), "'cube'"
    ),
    "jitter": Planted(
        case(bouncing, 1.5, {"restitution_velocity_threshold": 0.0}), case(bouncing, 1.5), "'ball'"
    ),
    "creep": Planted(
        lesson("patch-friction", 2.5, 0, iterations=8), lesson("patch-friction", 2.0, 1), "'box'"
    ),
    "grasp-slip": Planted(
        lesson("mimic-gripper", 1.5, 2), lesson("mimic-gripper", 1.5, 0), "'left finger'"
    ),
    "mass-ratio": Planted(case(stacked(100.0), 0.3), case(stacked(2.0), 0.3), "100 to 1"),
    "invalid-inertia": Planted(
        case(with_moments(0.01, 0.01, 0.05), 0.02),
        case(with_moments(0.01, 0.01, 0.02), 0.02),
        "0.05",
    ),
    "start-overlap": Planted(case(sunk(0.02), 0.3), case(sunk(0.0), 0.3), "20 mm"),
    "start-outside-limits": Planted(
        case(slider(0.15, **LIMITED), 0.1, {"enable_joint_limits": True}),
        case(slider(0.1, **LIMITED), 0.1, {"enable_joint_limits": True}),
        "50 mm",
    ),
    "limits-ignored": Planted(
        case(slider(gravity=9.81, **LIMITED), 0.3),
        case(slider(gravity=9.81, **LIMITED), 0.3, {"enable_joint_limits": True}),
        "joint 'slide'",
    ),
    "limits-unsupported": Planted(
        case(ball_joint(0.5), 0.02), case(ball_joint(1e10), 0.02), "'socket'", fixable=False
    ),
    "speed-limits-ignored": Planted(
        case(slider(0.3, velocity_limit=1.0, **SERVO), 0.1),
        case(slider(0.3, velocity_limit=100.0, **SERVO), 0.1),
        "1 m/s",
    ),
    "friction-ignored": Planted(
        case(slider(gravity=9.81, friction=20.0), 0.1),
        case(slider(gravity=9.81, friction=20.0), 0.1, {"enable_joint_friction": True}),
        "20 N",
    ),
    "drive-saturated": Planted(
        case(slider(effort_limit=6.0, **SERVO), 0.3),
        case(slider(effort_limit=20.0, **SERVO), 0.3),
        "6 N",
    ),
    "edit-not-notified": Planted(regrip(None), regrip(SHAPES), "SHAPE_PROPERTIES", fixable=False),
    "kinematic-no-velocity": Planted(
        lesson("kinematic-bodies", 0.3, write_velocity=False),
        lesson("kinematic-bodies", 0.3),
        "'paddle'",
        fixable=False,
    ),
    "pose-in-body-q": Planted(teleport("body_q"), teleport("joint_q"), "1000 mm", fixable=False),
    "state-stuck": Planted(
        case(falling, 0.1, on_step=forget_the_step), case(falling, 0.1), "24 steps", fixable=False
    ),
}
