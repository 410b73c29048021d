"""Makes actuators of the joints' drives.

An acceleration drive's gains are for each unit of the inertia that its joint feels, 1/(H⁻¹)ᵢᵢ,
where H is the tree's mass matrix. PhysX works that out in each step, and here it is the start's.
"""

from functools import cache, partial

import newton
import numpy as np
from newton import JointType
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.actuator import UNBOUNDED, Actuator
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.masses import inertia_of
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import scalar_dofs, start_poses, subtrees
from steelviz.sources.robots.usd.building import Places

_LEAST = 1e-12  # kg or kg·m², so that a DOF with no mass beyond it does not make H singular


def add_drives(imported: Imported, places: Places) -> None:
    builder = imported.builder
    inertias = cache(partial(felt_inertias, builder))
    for dof in scalar_dofs(builder):
        axis = places.axes[dof.index]
        if (drive := axis.drive) is None:
            continue
        scale = 1.0
        if drive.gives_acceleration:
            scale = inertias(builder.joint_articulation[dof.joint]).get(dof.index, 1.0)
            text = "An acceleration drive has the gains that suit its joint's inertia at the start."
            imported.notes.add(Kind.CHANGED, text, dof.name)
        kp, kv = drive.stiffness * scale, drive.damping * scale
        reach = min(axis.limits[0], drive.position), max(axis.limits[1], drive.position)
        actuator = Actuator(
            name=dof.name,
            dofs=(dof.index,),
            gain=kp or kv,
            bias=kv * drive.velocity if kp else 0.0,
            kp=kp,
            kv=kv,
            start=drive.position if kp else drive.velocity,
            control_range=reach if kp else UNBOUNDED,
        )
        imported.actuators.append(actuator)


def felt_inertias(builder: newton.ModelBuilder, tree: int) -> dict[int, float]:
    dofs, matrix = mass_matrix(builder, tree)
    felt = 1.0 / np.diag(np.linalg.inv(matrix))
    return dict(zip(dofs, felt.tolist(), strict=True))


def mass_matrix(builder: newton.ModelBuilder, tree: int) -> tuple[list[int], NDArray[np.float64]]:
    """Return a tree's DOFs that respond, and H = Σ Jᵀ·diag(m, I)·J + armature at the start."""
    poses, carried = start_poses(builder), subtrees(builder)
    dofs, jacobians = [], []
    centres = np.array([poses[body].point(com) for body, com in enumerate(builder.body_com)])
    for joint in range(builder.articulation_start[tree], builder.articulation_end[tree]):
        child = builder.joint_child[joint]
        if builder.body_flags[child] & newton.BodyFlags.KINEMATIC:
            continue
        pivot = poses[child].point(builder.joint_X_c[joint][:3])
        for offset, axis in enumerate(_world_axes(builder, joint, poses)):
            column, moved = np.zeros((builder.body_count, 6)), carried[child]
            if offset < builder.joint_dof_dim[joint][0]:
                column[moved, :3] = axis
            else:
                column[moved, :3], column[moved, 3:] = np.cross(axis, centres[moved] - pivot), axis
            dofs.append(builder.joint_qd_start[joint] + offset)
            jacobians.append(column)
    jacobian = np.reshape(jacobians, (len(dofs), builder.body_count, 6))
    matrix = np.diag([builder.joint_armature[dof] + _LEAST for dof in dofs])
    for body in np.flatnonzero(jacobian.any(axis=(0, 2))).tolist():
        linear = jacobian[:, body, :3]
        angular = jacobian[:, body, 3:] @ poses[body].rotation.as_matrix()
        matrix += builder.body_mass[body] * linear @ linear.T
        matrix += angular @ inertia_of(builder, body) @ angular.T
    return dofs, matrix


def _world_axes(
    builder: newton.ModelBuilder, joint: int, poses: list[Pose]
) -> list[NDArray[np.float64]]:
    turn = (poses[builder.joint_parent[joint]] * Pose.of(builder.joint_X_p[joint])).rotation
    slides, hinges = builder.joint_dof_dim[joint]
    axes = []
    for offset in range(slides + hinges):
        axis = np.array(builder.joint_axis[builder.joint_qd_start[joint] + offset], float)
        axes.append(turn.apply(axis))
        if builder.joint_type[joint] == JointType.D6 and offset >= slides:
            angle = builder.joint_q[builder.joint_q_start[joint] + offset]
            turn *= Rotation.from_rotvec(angle * axis)
    return axes
