"""A small training loop: in each world, a driven pendulum and a cube on the ground."""

import newton
import numpy as np
import warp as wp

from steelviz_solver import SolverSteel
from toys import add_cube, at

DT = 1 / 240
ENGINES = ("steelviz", "newton")  # those with a solver that a program can import


def one_world():
    world = newton.ModelBuilder()
    world.default_shape_cfg.gap = 0.01
    arm = world.add_link(xform=at(1.0, 0.0, 1.0), label="arm")
    world.add_shape_box(arm, xform=at(0.2, 0.0, 0.0), hx=0.2, hy=0.02, hz=0.02)
    hinge = world.add_joint_revolute(
        -1, arm, parent_xform=at(1.0, 0.0, 1.0), axis=(0.0, 1.0, 0.0), label="hinge"
    )
    world.add_articulation([hinge])
    add_cube(world, "cube", at(0.0, 0.0, 0.05))
    return world


class Training:
    """World w has bodies 2w and 2w + 1, DOFs from 7w, and coordinates from 8w."""

    def __init__(self, worlds=4, engine="steelviz", world=None, matching="disabled", **options):
        builder = newton.ModelBuilder()
        builder.add_ground_plane()
        builder.replicate(world or one_world(), worlds)
        self.start(builder.finalize(), engine, matching, **options)

    def start(self, model, engine="steelviz", matching="disabled", **options):
        self.model = model
        self.pipeline = newton.CollisionPipeline(self.model, contact_matching=matching)
        self.contacts = self.pipeline.contacts()
        kind = SolverSteel if engine == "steelviz" else newton.solvers.SolverSteel
        self.solver = kind(self.model, **options)
        self.states = [self.model.state(), self.model.state()]
        self.control = self.model.control()
        newton.eval_fk(self.model, self.model.joint_q, self.model.joint_qd, self.state)
        self.graph = None

    @property
    def state(self):
        return self.states[0]

    def step(self, count=1, dt=DT):
        for _ in range(count):
            self.pipeline.collide(self.state, self.contacts)
            self.solver.step(*self.states, self.control, self.contacts, dt)
            self.states.reverse()

    def launch(self, count=1):
        """Each launch is two steps."""
        if self.graph is None:
            with wp.ScopedCapture() as capture:
                self.step(2)
            self.graph = capture.graph
        for _ in range(count):
            wp.capture_launch(self.graph)

    def reset(self, world):
        for name in ("joint_q", "joint_qd"):
            start = getattr(self.model, name).numpy().reshape(self.model.world_count, -1)
            own = slice(world * start.shape[1], (world + 1) * start.shape[1])
            put(getattr(self.state, name), own, start[world])
        newton.eval_fk(self.model, self.state.joint_q, self.state.joint_qd, self.state)
        mask = np.arange(self.model.world_count + 1) == world
        self.solver.reset(self.state, world_mask=wp.array(mask, dtype=wp.bool))


def put(array, index, value):
    values = array.numpy().copy()
    values[index] = value
    array.assign(values)
