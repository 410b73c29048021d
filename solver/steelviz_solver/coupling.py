"""Lets the solver be an entry of Newton's coupled solvers, as beside a cloth.

A coupler asks how heavy a point of a body is. With J the point's Jacobian and H the mass matrix of
its tree, that is 3/trace(J·H⁻¹·Jᵀ): one over the point's mobility, averaged over the three axes.
Closures, drives and contacts do not count. A coupler may also solve one step several times, and
each of those solves must begin with the same carry.
"""

from typing import Any

import newton
import numpy as np
import warp as wp
from newton import BodyFlags, ModelFlags, StateFlags
from newton.solvers.experimental.coupled import CouplingInterface  # type: ignore[import-not-found]
from numpy.typing import NDArray

from steelviz_solver.compiling import PLAIN_OPTIONS
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.joints import host
from steelviz_solver.data.records import field_types

wp.get_module(__name__).options.update(PLAIN_OPTIONS)

_MOTION = StateFlags.BODY_Q | StateFlags.BODY_QD | StateFlags.JOINT_Q | StateFlags.JOINT_QD
_STATUS = ("overflow", "warned", "watermarks", "most_contacts")  # these count every solve
_KINEMATIC_ARMATURE = 1e10  # a coupler needs a finite mass, even of what cannot be pushed
_ON_AXIS = 1e-5  # of the levers: a Jacobian this small is only their rounding
_NO_DESTINATION = "SolverSteel can be the source of a proxy coupling, but not its destination"


class Coupling(CouplingInterface):  # type: ignore[misc]
    """The part of `SolverSteel` that answers a coupler."""

    model: newton.Model
    _carry: Carry
    _saved_carry: dict[str, wp.array] | None = None  # None unless the coupler repeats steps
    _saves = _rewinds = False  # what the next step does with that first

    def coupling_notify_iteration_restarts(self, enabled: bool) -> None:
        self._saved_carry = {} if enabled else None
        if enabled:
            self._pair_with_saved_carry()  # allocates, before any capture

    def coupling_notify_input_state_update(
        self, state: newton.State, flags: int, *, iteration_restart: bool = False, dt: float = 0.0
    ) -> None:
        self._rewinds |= iteration_restart and dt > 0.0  # a reset is a restart with no dt
        self._saves |= bool(flags & _MOTION)

    def coupling_effective_mass_refresh_flags(self) -> int:
        return int(super().coupling_effective_mass_refresh_flags() | ModelFlags.JOINT_PROPERTIES)

    def coupling_eval_effective_mass(
        self,
        endpoint_kind: wp.array,
        endpoint_index: wp.array,
        endpoint_local_pos: wp.array,
        out: wp.array,
    ) -> None:
        """Give each point its mass in its tree. One that no joint moves has its body's own."""
        super().coupling_eval_effective_mass(endpoint_kind, endpoint_index, endpoint_local_pos, out)
        linear, _ = _mobilities(self.model, endpoint_kind, endpoint_index, endpoint_local_pos).T
        out.assign(np.divide(1.0, linear, out=out.numpy().copy(), where=linear > 0.0))

    def coupling_eval_effective_mass_block(
        self,
        endpoint_kind: wp.array,
        endpoint_index: wp.array,
        endpoint_local_pos: wp.array,
        out_mass: wp.array,
        out_inertia: wp.array | None = None,
    ) -> None:
        """Also give each body's inertia, scaled up by how much harder its tree makes it to turn."""
        endpoints = (endpoint_kind, endpoint_index, endpoint_local_pos)
        self.coupling_eval_effective_mass(*endpoints, out_mass)
        if out_inertia is None or not out_inertia.size:
            return
        _, angular = _mobilities(self.model, *endpoints).T
        inertias = np.zeros((len(angular), 3, 3))
        is_body = host(endpoint_kind) == self.EndpointKind.BODY
        inertias[is_body] = self.model.body_inertia.numpy()[host(endpoint_index)[is_body]]
        alone = np.trace(np.linalg.pinv(inertias), axis1=1, axis2=2) / 3.0
        scale = np.divide(alone, angular, out=np.ones_like(alone), where=angular > 0.0)
        out_inertia.assign((inertias * scale.clip(1.0)[:, None, None]).astype(np.float32))

    def coupling_eval_gravity_acceleration(
        self, out_body_acceleration: wp.array | None, out_particle_acceleration: wp.array | None
    ) -> None:
        super().coupling_eval_gravity_acceleration(out_body_acceleration, out_particle_acceleration)
        disabled = getattr(getattr(self.model, "steel", None), "disable_gravity", None)
        if disabled is not None and (out := out_body_acceleration) is not None:
            wp.launch(_zero_where, len(out), [disabled, out], device=out.device)

    def coupling_prepare_proxy_contacts(self, *arguments: Any, **keywords: Any) -> None:
        raise NotImplementedError(_NO_DESTINATION)

    coupling_rewind_proxy_body = coupling_harvest_proxy_wrenches = coupling_prepare_proxy_contacts

    def _begin_coupled_step(self) -> None:
        """Save the carry before a step's first solve, and put it back before each other."""
        if self._saved_carry is not None and (self._saves or self._rewinds):
            for own, saved in self._pair_with_saved_carry():
                wp.copy(*((own, saved) if self._rewinds else (saved, own)))
        self._saves = self._rewinds = False

    def _pair_with_saved_carry(self) -> list[tuple[wp.array, wp.array]]:
        assert self._saved_carry is not None
        pairs = []
        for name in field_types(Carry):
            own = getattr(self._carry, name)
            if name in _STATUS or own is None or not own.size:
                continue
            own = _memory_of(own)
            if name not in self._saved_carry or self._saved_carry[name].shape != own.shape:
                self._saved_carry[name] = wp.clone(own)
            pairs.append((own, self._saved_carry[name]))
        return pairs


def _memory_of(array: wp.array) -> wp.array:
    """Return all that a view spans, gaps included. A CPU cannot capture a copy that has gaps."""
    last = sum((count - 1) * step for count, step in zip(array.shape, array.strides, strict=True))
    length = 1 + last // wp.types.type_size_in_bytes(array.dtype)
    return wp.array(ptr=array.ptr, dtype=array.dtype, shape=length, device=array.device)


@wp.kernel
def _zero_where(chosen: wp.array[bool], vectors: wp.array[wp.vec3]) -> None:
    if chosen[wp.tid()]:
        vectors[wp.tid()] = wp.vec3()


def _mobilities(
    model: newton.Model, kinds: wp.array, indices: wp.array, offsets: wp.array
) -> NDArray[np.float64]:
    """Return each point's mean linear and angular mobility, or zeros if no joint moves it.

    An offset leads from the body's centre of mass, in the body's axes.
    """
    mobilities = np.zeros((len(kinds), 2))
    if not len(kinds) or not model.articulation_count or not model.joint_dof_count:
        return mobilities
    state = model.state()
    newton.eval_fk(model, model.joint_q, model.joint_qd, state)
    on_device = newton.eval_jacobian(model, state)
    masses = newton.eval_mass_matrix(model, state, J=on_device).numpy().astype(np.float64)
    jacobians, poses, levers = on_device.numpy(), state.body_q.numpy(), offsets.numpy()
    trees, children = host(model.joint_articulation), host(model.joint_child)
    first_joint, dofs = host(model.articulation_start), np.diff(host(model.joint_qd_start))
    is_kinematic = (host(model.body_flags) & int(BodyFlags.KINEMATIC)) != 0
    joint_of = {int(children[joint]): joint for joint in np.flatnonzero(trees >= 0)}
    bodies = host(indices)
    for row in np.flatnonzero(host(kinds) == CouplingInterface.EndpointKind.BODY):
        if (body := int(bodies[row])) not in joint_of or is_kinematic[body]:
            continue
        tree = trees[joint_of[body]]
        joints = np.arange(first_joint[tree], first_joint[tree + 1])
        joints = joints[trees[joints] == tree]
        armature = _KINEMATIC_ARMATURE * np.repeat(is_kinematic[children[joints]], dofs[joints])
        count, link = len(armature), 6 * (joint_of[body] - first_joint[tree])
        linear, angular = np.split(jacobians[tree, link : link + 6, :count].astype(np.float64), 2)
        lever = np.array(wp.quat_rotate(wp.quat(*poses[body, 3:]), wp.vec3(*levers[row])))
        swing = np.cross(angular.T, lever).T
        point = linear + swing
        if np.linalg.norm(point) > _ON_AXIS * (np.linalg.norm(linear) + np.linalg.norm(swing)):
            matrix = masses[tree, :count, :count] + np.diag(armature)
            mobilities[row] = [np.vdot(j.T, np.linalg.solve(matrix, j.T)) for j in (point, angular)]
    return mobilities / 3.0
