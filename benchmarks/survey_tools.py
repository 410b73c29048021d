"""Starts a robot's file in the tool that it was written for, and gives its fastest body's speed."""

import ctypes
import os
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import mujoco
import newton
import numpy as np

SECONDS = 0.1
_DT = 0.002  # s, for a file that gives none


def start_in_own_tool(path: Path, package: str) -> tuple[str, float] | None:
    """Return the tool's name and the speed in m/s, or None if no tool finds a body in the file."""
    tools = {"MuJoCo": in_mujoco} if path.suffix == ".xml" else {}
    if package == "newton":
        tools["Newton"] = in_newton
    elif package == "pybullet" or not tools:
        tools["PyBullet"] = in_pybullet
    for name, tool in tools.items():
        with suppress(Exception), _silence():  # each refuses in its own way
            return name, float(np.nanmax(list(tool(path))))
    return None


def in_mujoco(path: Path) -> Iterator[float]:
    mujoco.set_mju_user_warning(lambda text: None)
    model = mujoco.MjModel.from_xml_path(str(path))
    data, twist = mujoco.MjData(model), np.zeros(6)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    for _ in range(round(SECONDS / model.opt.timestep) + 1):
        mujoco.mj_step(model, data)  # which leaves the twists of the state before it
        for body in range(1, model.nbody):
            mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_BODY, body, twist, 0)
            yield np.linalg.norm(twist[3:])


def in_pybullet(path: Path) -> Iterator[float]:
    import pybullet

    pybullet.connect(pybullet.DIRECT)
    try:
        pybullet.setGravity(0.0, 0.0, -9.81)
        pybullet.setTimeStep(_DT)
        if path.suffix == ".xml":
            bodies = pybullet.loadMJCF(str(path))
            if not any(
                pybullet.getNumJoints(b) or pybullet.getDynamicsInfo(b, -1)[0] for b in bodies
            ):
                return  # it is a ground alone, with no body
        else:
            with _as_urdf(path) as urdf:
                flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_IGNORE_VISUAL_SHAPES
                bodies = [pybullet.loadURDF(str(urdf), useFixedBase=True, flags=flags)]
        links = [(body, link) for body in bodies for link in range(pybullet.getNumJoints(body))]
        for body, link in links:  # PyBullet holds each joint with a motor, which no file asks for
            if pybullet.getJointInfo(body, link)[2] == pybullet.JOINT_SPHERICAL:
                slack = {"targetPosition": (0.0, 0.0, 0.0, 1.0), "force": (0.0, 0.0, 0.0)}
                pybullet.setJointMotorControlMultiDof(
                    body, link, pybullet.POSITION_CONTROL, **slack
                )
            else:
                pybullet.setJointMotorControl2(body, link, pybullet.VELOCITY_CONTROL, force=0.0)
        for _ in range(round(SECONDS / _DT)):
            pybullet.stepSimulation()
            yield from (np.linalg.norm(pybullet.getBaseVelocity(body)[0]) for body in bodies)
            yield from (np.linalg.norm(pybullet.getLinkState(*link, 1)[6]) for link in links)
    finally:
        pybullet.disconnect()


def in_newton(path: Path) -> Iterator[float]:
    builder = newton.ModelBuilder()
    {".xml": builder.add_mjcf, ".urdf": builder.add_urdf}.get(path.suffix, builder.add_usd)(
        str(path)
    )
    if not builder.joint_count:
        return
    model = builder.finalize(device="cpu")
    solver, pipeline = newton.solvers.SolverSteel(model), newton.CollisionPipeline(model)
    before, after, contacts = model.state(), model.state(), pipeline.contacts()
    newton.eval_fk(model, model.joint_q, model.joint_qd, before)
    for _ in range(round(SECONDS / _DT)):
        pipeline.collide(before, contacts)
        solver.step(before, after, model.control(), contacts, _DT)
        before, after = after, before
        yield from np.linalg.norm(before.body_qd.numpy()[:, :3], axis=1)


@contextmanager
def _as_urdf(path: Path) -> Iterator[Path]:
    """Expand a xacro, and make `package://` a path, as ROS would for PyBullet."""
    import xacrodoc

    if path.suffix != ".xacro" and "package://" not in path.read_text(errors="replace"):
        yield path
        return
    nearby = [*path.parents[:6], *(other for up in path.parents[:4] for other in up.iterdir())]
    xacrodoc.packages.reset()
    xacrodoc.packages.update_package_cache({each.name: each for each in nearby if each.is_dir()})
    with chdir(path.parent), tempfile.NamedTemporaryFile("w", suffix=".urdf", dir=".") as file:
        file.write(xacrodoc.XacroDoc.from_file(path).to_urdf_string(use_protocols=False))
        file.flush()
        yield Path(file.name).absolute()


@contextmanager
def _silence() -> Iterator[None]:
    """Hide what the tools print from C."""
    kept = {stream: os.dup(stream) for stream in (1, 2)}
    with Path(os.devnull).open("w") as nowhere:
        for stream in kept:
            os.dup2(nowhere.fileno(), stream)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        for stream, copy in kept.items():
            os.dup2(copy, stream)
            os.close(copy)
