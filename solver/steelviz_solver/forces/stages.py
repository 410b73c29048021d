"""The launches of a step that a model's forces add."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import newton
import numpy as np
import warp as wp

from steelviz_solver.clear import is_chosen
from steelviz_solver.compiling import PLAIN_OPTIONS
from steelviz_solver.data.binding import ArrayBinder, Arrays, arrays_of
from steelviz_solver.data.carry import ActuatorState, Carry
from steelviz_solver.data.forces import ActuatorArrays, DragArrays, Fluid, JointArrays
from steelviz_solver.data.joints import host
from steelviz_solver.data.planning import HostPlan
from steelviz_solver.data.tendons import Tendons
from steelviz_solver.forces.actuators import list_actuators
from steelviz_solver.forces.cones import list_cones
from steelviz_solver.forces.fluid import find_drag, list_drag
from steelviz_solver.forces.passive import list_passive_forces
from steelviz_solver.forces.planning import HostForces, grouped

wp.get_module(__name__).options.update(PLAIN_OPTIONS)

Call = tuple[wp.Kernel, tuple[Any, ...]]  # a kernel, with its arguments after the step's buffers

_STRUCTS = (JointArrays, DragArrays, ActuatorArrays)
# Planning has checked these, and kernels follow them unchecked, so a later write must not count.
_READ_ONCE = ("transmission", "law", "tendon", "body", "other_body")


class Forces:
    """Holds the structure of a model's forces on the device."""

    def __init__(self, model: newton.Model, host_plan: HostPlan, planned: HostForces) -> None:
        self._model, device, worlds = model, model.device, len(host_plan.worlds)
        self.cones, self.passive, self.dragged, self.actuators = (
            each.to_device(worlds, device) if len(each) else None
            for each in (planned.cones, planned.passive, planned.dragged, planned.actuators)
        )
        names = [f"actuator_{name}" for name in _READ_ONCE] if self.actuators is not None else []
        self._copies = {name: wp.clone(getattr(model.steel, name)) for name in names}
        if self.dragged is not None:
            self.fluid = Fluid()
            order, self.fluid.ranges = grouped(
                host(model.steel.drag_body), model.body_count, device
            )
            self.fluid.entries = wp.array(order, dtype=int, device=device)
            self.fluid.wrenches = wp.zeros(model.body_count, dtype=wp.spatial_vector, device=device)
        if self.actuators is not None:
            bodies = np.maximum(
                host(model.steel.actuator_body), host(model.steel.actuator_other_body)
            )
            entries = np.append(host_plan.trees["entry"][host_plan.body_tree], 0)[bodies]
            entries = np.where(bodies < 0, planned.actuators.worlds, entries)
            self._mask_entries = wp.array(entries, dtype=int, device=device)

    def arrays(self) -> tuple[Arrays, ...]:
        """Return the model's arrays that the kernels read. A user may replace them."""
        arrays = SimpleNamespace(**vars(self._model.steel) | self._copies)
        return tuple(arrays_of(struct, arrays) for struct in _STRUCTS)

    def reset(self, carry: Carry, world_mask: wp.array | None) -> None:
        """Put the actuators of the chosen worlds back in their states at the start."""
        if self.actuators is not None:
            arguments = [self._mask_entries, world_mask, carry.actuators]
            wp.launch(_reset, len(carry.actuators), arguments, device=self._model.device)


class BoundForces:
    """A model's forces, bound to its arrays as they are for one step."""

    def __init__(self, forces: Forces, binder: ArrayBinder) -> None:
        self._forces = forces
        self._joints, self._drag, self._actuators = map(binder.bind, _STRUCTS, forces.arrays())

    def before_free_motion(self) -> Iterator[Call]:
        """Yield the kernels that take the step and the scratch, with a thread for each body."""
        if self._forces.dragged is not None:
            yield find_drag, (self._forces.fluid, self._drag)

    def row_lists(self, tendons: "Tendons | None") -> Iterator[Call]:
        """Yield the kernels that list rows, each with a thread for each world."""
        forces = self._forces
        if forces.dragged is not None:
            yield list_drag, (forces.dragged, forces.fluid)
        if forces.actuators is not None:
            yield list_actuators, (forces.actuators, self._actuators, tendons or Tendons())
        if forces.passive is not None:
            yield list_passive_forces, (forces.passive, self._joints)
        if forces.cones is not None:
            yield list_cones, (forces.cones, self._joints)


@wp.kernel
def _reset(entries: wp.array[int], mask: wp.array[bool], states: wp.array[ActuatorState]) -> None:
    own = wp.tid()
    if is_chosen(mask, entries[own]):
        states[own] = ActuatorState()
