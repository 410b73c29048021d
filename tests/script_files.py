"""Newton scripts as users write them, and a scene file."""

import textwrap

G, DT = 9.81, 1.0 / 240.0

PRELUDE = """\
import sys
import newton
import numpy as np
import warp as wp
from newton.solvers import SolverSteel

DT = 1.0 / 240.0


def box(height=1.0, worlds=1):
    one = newton.ModelBuilder()
    body = one.add_body(xform=wp.transform((0.0, 0.0, height), wp.quat_identity()), label="box")
    one.add_shape_box(body, hx=0.05, hy=0.05, hz=0.05)  # 1 kg
    builder = newton.ModelBuilder()
    builder.replicate(one, worlds)
    builder.add_ground_plane()
    return builder.finalize()


class Sim:
    def __init__(self, model, **options):
        self.model, self.solver = model, SolverSteel(model, **options)
        self.pipeline = newton.CollisionPipeline(model)
        self.contacts, self.control = self.pipeline.contacts(), model.control()
        self.state, self.next = model.state(), model.state()

    def step(self, count=1, dt=DT):
        for _ in range(count):
            self.pipeline.collide(self.state, self.contacts)
            self.solver.step(self.state, self.next, self.control, self.contacts, dt)
            self.state, self.next = self.next, self.state


"""

# The torque flips in every step, since h·kd/I = 2.5 is above 2.
PD_ARM = """
import os
print(os.getpid(), file=open("processes", "a"), flush=True)
builder = newton.ModelBuilder()
arm = builder.add_link(label="arm")
builder.add_shape_capsule(arm, radius=0.02, half_height=0.2)
builder.add_articulation([builder.add_joint_revolute(-1, arm, label="shoulder")])
model = builder.finalize()
model.joint_armature.fill_(globals().get("ARMATURE", 0.0))
solver, state, control = SolverSteel(model), model.state(), model.control()
for _ in range(240):
    q, qd = state.joint_q.numpy()[0], state.joint_qd.numpy()[0]
    control.joint_f.assign([np.clip(200.0 * (0.5 - q) - 5.0 * qd, -40.0, 40.0)])
    solver.step(state, state, control, None, DT)
"""

SCENE = """\
import newton
import warp as wp
from steelviz_scenes import Metric, Scene, Variant

from sizes import HEIGHT


def build(values):
    builder = newton.ModelBuilder()
    body = builder.add_body(xform=wp.transform((0.0, 0.0, HEIGHT), wp.quat_identity()), label="box")
    builder.add_shape_box(body, hx=0.05, hy=0.05, hz=0.05)
    builder.add_ground_plane()
    return builder


SCENE = Scene(
    id="mine", title="My box", group="Mine", summary="It falls.", look_at=[], try_this=[],
    build=build, variants=[Variant("a"), Variant("b")], seconds=0.1,
    metrics=[Metric("height", "m", lambda view: view.position("box")[2])],
)
"""


def write_script(folder, body, name="script.py"):
    path = folder / name
    path.write_text(PRELUDE + textwrap.dedent(body).lstrip("\n"))
    return path


def write_scene(folder, height):
    (folder / "sizes.py").write_text(f"HEIGHT = {height}\n")
    (folder / "mine.py").write_text(SCENE)
    return folder / "mine.py"


def fallen(steps, dt=DT):
    """How far semi-implicit Euler lets a body fall from rest."""
    return G * dt**2 * steps * (steps + 1) / 2.0


# World 5 is forced to NaN in step 10, and reset before step 14. World 9's box is the heaviest.
TRAINING = """
WORLDS = int(sys.argv[1]) if sys.argv[1:] else 12
model = box(0.06, WORLDS)
mass = np.linspace(1.0, 1.2, WORLDS, dtype=np.float32)
mass[9] = 3.0
model.body_mass.assign(mass)
model.body_inv_mass.assign(1.0 / mass)
sim, viewer = Sim(model), newton.viewer.ViewerNull()
start = model.joint_q.numpy().reshape(WORLDS, 7).copy()
for step in range(40):
    force = np.zeros((WORLDS, 6), np.float32)
    force[5, 0] = np.nan if step == 10 else 0.0
    force[7, 2] = 50.0
    sim.control.joint_f.assign(force.ravel())
    if step == 14:
        q = sim.state.joint_q.numpy().reshape(WORLDS, 7).copy()
        qd = sim.state.joint_qd.numpy().reshape(WORLDS, 6).copy()
        q[5], qd[5] = start[5], 0.0
        sim.state.joint_q.assign(q.ravel())
        sim.state.joint_qd.assign(qd.ravel())
        newton.eval_fk(model, sim.state.joint_q, sim.state.joint_qd, sim.state)
        sim.solver.reset(sim.state, wp.array(np.arange(WORLDS + 1) == 5, dtype=wp.bool))
    sim.step()
    viewer.log_array("reward", wp.array(-np.arange(WORLDS), dtype=float))
"""
