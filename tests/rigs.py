"""Small models, and a loop that steps either solver on them."""

import math
import warnings

import newton
import numpy as np
import warp as wp

from steelviz_solver import CollisionPipeline, SolverSteel

H = 1 / 240
G = 9.81
Cfg = newton.ModelBuilder.ShapeConfig
Dof = newton.ModelBuilder.JointDofConfig


def at(x=0.0, y=0.0, z=0.0, rotation=(0.0, 0.0, 0.0, 1.0)):
    return wp.transform((x, y, z), rotation)


def turned(axis, angle):
    return wp.quat_from_axis_angle(wp.normalize(wp.vec3(*axis)), angle)


def new_builder(gravity=G, ground=False):
    builder = newton.ModelBuilder(gravity=(0.0, 0.0, -gravity))
    SolverSteel.register_custom_attributes(builder)
    if ground:
        builder.add_ground_plane()
    return builder


def add_box(builder, pose, half=(0.05, 0.05, 0.05), cfg=None, **keywords):
    """With the defaults, a cube of 1 kg."""
    body = builder.add_body(xform=pose, **keywords)
    builder.add_shape_box(body, hx=half[0], hy=half[1], hz=half[2], cfg=cfg)
    return body


def add_ball(builder, pose, radius=0.05, cfg=None, **keywords):
    body = builder.add_body(xform=pose, **keywords)
    builder.add_shape_sphere(body, radius=radius, cfg=cfg)
    return body


def add_bob(builder, mass=1.0, inertia=1e-3, **keywords):
    """A link with no shape."""
    return builder.add_link(mass=mass, inertia=wp.mat33(np.eye(3) * inertia), **keywords)


def add_slider(builder, axis=(0, 0, 1), **keywords):
    """1 kg on a rail."""
    joint = builder.add_joint_prismatic(-1, add_bob(builder), axis=axis, **keywords)
    builder.add_articulation([joint])
    return joint


def add_parallelogram(builder, angle=0.6, length=0.5):
    """Two pendulums that are articulations of their own, and a bar hinged to both."""
    left, right = (add_bob(builder, com=(0, 0, -length / 2)) for _ in range(2))
    bar = add_bob(builder, mass=2.0, com=(0.2, 0, 0), label="bar")
    hinge = builder.add_joint_revolute
    tip = at(z=-length)
    builder.add_articulation(
        [
            hinge(-1, left, axis=(0, 1, 0), parent_xform=at(z=1)),
            hinge(left, bar, axis=(0, 1, 0), parent_xform=tip),
        ]
    )
    builder.add_articulation([hinge(-1, right, axis=(0, 1, 0), parent_xform=at(0.4, 0, 1))])
    builder.joint_q[-3:] = [angle, -angle, angle]
    return hinge(bar, right, axis=(0, 1, 0), parent_xform=at(0.4), child_xform=tip, label="pin")


class Rig:
    def __init__(self, model, solver=SolverSteel, pipeline=None, observe=(), **options):
        self.model = model.finalize() if isinstance(model, newton.ModelBuilder) else model
        self.pipeline = CollisionPipeline(
            self.model, include_static_kinematic_pairs=False, **(pipeline or {})
        )
        self.contacts = self.pipeline.contacts()
        self.solver = solver(self.model, warn_constraint_overflow=False, **options)
        self.state, self.next = self.model.state(), self.model.state()
        self.control = self.model.control()
        self.seen = self.solver.observables(observe, contacts=self.contacts) if observe else None
        self._graphs = {}
        self.write()

    def write(self, **arrays):
        for name, values in arrays.items():
            array = getattr(self.state if hasattr(self.state, name) else self.control, name)
            array.assign(np.asarray(values, np.float32).reshape(array.numpy().shape))
        if self.model.joint_count:
            newton.eval_fk(self.model, self.state.joint_q, self.state.joint_qd, self.state)

    def step(self, dt=H):
        self.pipeline.collide(self.state, self.contacts)
        self.solver.step(
            self.state, self.next, self.control, self.contacts, dt, observables=self.seen
        )
        for name in ("joint_q", "joint_qd", "body_q", "body_qd"):
            if getattr(self.state, name) is not None:
                wp.copy(getattr(self.state, name), getattr(self.next, name))

    def run(self, steps, dt=H):
        key = (getattr(self.solver, "capture_key", None), dt)
        if key not in self._graphs:
            with wp.ScopedCapture(self.model.device) as capture:
                self.step(dt)
            self._graphs[key] = capture.graph
        for _ in range(steps):
            wp.capture_launch(self._graphs[key])
        return self

    def read(self, name):
        owner = self.state if hasattr(self.state, name) else self.seen
        return getattr(owner, name).numpy().astype(np.float64)

    @property
    def q(self):
        return self.read("joint_q")

    @property
    def qd(self):
        return self.read("joint_qd")

    @property
    def positions(self):
        return self.read("body_q")[:, :3]

    def rows(self, kind, field):
        rows = self.solver.report().rows
        return getattr(rows, field)[rows.kind == kind]


def edit(array, index, value):
    values = array.numpy().copy()
    values[index] = value
    array.assign(values)


def _random_pose(rng, reach):
    return at(*rng.uniform(-reach, reach, 3), turned(rng.normal(size=3), rng.uniform(0, math.pi)))


def _random_dof(rng, axis, passive):
    if passive:
        return Dof(axis=axis)
    driven, limited, sprung = rng.random(3) < (0.4, 0.5, 0.3)
    return Dof(
        axis=axis,
        target_q=rng.uniform(-0.2, 0.2),
        target_qd=rng.uniform(-0.5, 0.5),
        target_ke=driven * rng.uniform(5, 200),
        target_kd=driven * rng.uniform(0.5, 5),
        effort_limit=rng.uniform(2, 40),
        velocity_limit=rng.uniform(1, 6),
        limit_lower=-rng.uniform(0.1, 0.3) if limited else -math.inf,
        limit_upper=rng.uniform(0.1, 0.3) if limited else math.inf,
        armature=rng.uniform(0, 0.02),
        damping=rng.uniform(0, 0.2),
        stiffness=sprung * rng.uniform(1, 10),
    )


def _add_random_joint(builder, rng, kind, parent, child, passive):
    frames = {"parent_xform": _random_pose(rng, 0.15), "child_xform": _random_pose(rng, 0.1)}
    if parent < 0:
        frames["parent_xform"] = at(z=1.0) * frames["parent_xform"]
    if kind in ("revolute", "prismatic"):
        axis = _random_dof(rng, wp.normalize(wp.vec3(*rng.normal(size=3))), passive)
        return getattr(builder, f"add_joint_{kind}")(parent, child, axis=axis, **frames)
    if kind == "d6":
        linear, angular = (
            [_random_dof(rng, np.eye(3)[k].tolist(), passive) for k in rng.permutation(3)[:count]]
            for count in (rng.integers(0, 3), rng.integers(1, 4))
        )
        return builder.add_joint_d6(
            parent, child, linear_axes=linear, angular_axes=angular, **frames
        )
    if kind == "distance":
        return builder.add_joint_distance(
            parent, child, min_distance=-1.0, max_distance=0.1, **frames
        )
    return getattr(builder, f"add_joint_{kind}")(parent=parent, child=child, **frames)


INNER_JOINTS = ("revolute", "prismatic", "ball", "d6", "fixed")
ROOT_JOINTS = (*INNER_JOINTS, "free", "distance")


def random_tree(seed, root=None, passive=False, closure=None, ground=False, gravity=G):
    """Five to seven links on random joints, moving. They collide with the ground alone."""
    rng = np.random.default_rng(seed)
    builder = new_builder(gravity)
    joints = []
    for index in range(rng.integers(5, 8)):
        body = builder.add_link()
        cfg = Cfg(mu=rng.uniform(0.2, 1), collision_group=-1, gap=0.02)
        if rng.random() < 0.5:
            hx, hy, hz = rng.uniform(0.03, 0.09, 3)
            builder.add_shape_box(body, xform=_random_pose(rng, 0.04), hx=hx, hy=hy, hz=hz, cfg=cfg)
        else:
            builder.add_shape_capsule(
                body, xform=_random_pose(rng, 0.04), radius=0.04, half_height=0.06, cfg=cfg
            )
        kind = rng.choice(INNER_JOINTS) if index else root or ROOT_JOINTS[seed % len(ROOT_JOINTS)]
        parent = int(rng.integers(max(index - 2, 0), index)) if index else -1
        joints.append(_add_random_joint(builder, rng, kind, parent, body, passive))
    builder.add_articulation(joints)

    posed = builder.finalize()
    state = posed.state()
    newton.eval_fk(posed, posed.joint_q, posed.joint_qd, state)
    poses = [wp.transform(*pose) for pose in state.body_q.numpy().tolist()]
    if closure:
        frames = {"parent_xform": wp.transform_inverse(poses[0]) * poses[-1]}
        if closure == "revolute":
            frames["axis"] = (0, 0, 1)
        with warnings.catch_warnings(action="ignore"):  # of a second joint between two bodies
            getattr(builder, f"add_joint_{closure}")(0, len(poses) - 1, **frames)
    else:
        builder.joint_qd[:] = rng.uniform(-0.8, 0.8, len(builder.joint_qd)).tolist()
    if ground:
        builder.add_ground_plane(height=min(pose.p[2] for pose in poses) - 0.17, cfg=Cfg(gap=0.02))
    return builder
