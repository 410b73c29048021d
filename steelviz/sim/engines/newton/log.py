"""Records on the device what is needed to read a step's rows afterwards.

It must be on the device, since a replayed graph runs no Python.
"""

import newton
import warp as wp

from steelviz.sim.engines.newton.private import OpenSteel
from steelviz.sim.state.host_mirror import whole_state


@wp.struct
class StepStamp:
    unread: wp.bool  # a step has been taken since the host last looked
    h: float  # s
    traced: wp.bool
    contacts: int  # found, whether they fitted or not
    room: int


@wp.struct
class LoggedContact:
    """One contact, as it was before the step."""

    bodies: wp.vec2i
    point: wp.vec3  # m, midway between the two surfaces
    normal: wp.vec3  # it pushes bodies[0]
    gap: float  # m


@wp.kernel(enable_backward=False)
def _stamp(
    stamp: StepStamp, found: wp.array[int], stamps: wp.array[StepStamp], most: wp.array[int]
) -> None:
    stamps[0] = stamp
    if found:
        stamps[0].contacts = found[0]
        most[0] = wp.max(most[0], found[0])


@wp.kernel(enable_backward=False)
def _raise_peaks(articulation: wp.array[int], free: wp.array[int], peaks: wp.array2d[int]) -> None:
    world = wp.tid()
    peaks[0, world] = wp.max(peaks[0, world], articulation[world])
    peaks[1, world] = wp.max(peaks[1, world], free[world])


@wp.func
def _in_world(poses: wp.array[wp.transform], body: int, point: wp.vec3) -> wp.vec3:
    if body < 0:
        return point
    return wp.transform_point(poses[body], point)


@wp.kernel(enable_backward=False)
def _locate(
    found: wp.array[int],
    shape_0: wp.array[int],
    shape_1: wp.array[int],
    point_0: wp.array[wp.vec3],
    point_1: wp.array[wp.vec3],
    margin_0: wp.array[float],
    margin_1: wp.array[float],
    normal: wp.array[wp.vec3],
    shape_body: wp.array[int],
    poses: wp.array[wp.transform],
    touches: wp.array[LoggedContact],
) -> None:
    i = wp.tid()
    if i < found[0]:
        bodies = wp.vec2i(shape_body[shape_0[i]], shape_body[shape_1[i]])
        a = _in_world(poses, bodies[0], point_0[i]) + margin_0[i] * normal[i]
        b = _in_world(poses, bodies[1], point_1[i]) - margin_1[i] * normal[i]
        touches[i] = LoggedContact(bodies, 0.5 * (a + b), -normal[i], wp.dot(normal[i], b - a))


_CONTACT_FIELDS = ("count", "shape0", "shape1", "point0", "point1", "margin0", "margin1", "normal")
_STATE_FIELDS = ("joint_q", "joint_qd", "body_q", "body_qd", "body_f")


class StepLog:
    """Holds the last step's input state and contacts, and the peak use of each capacity.

    It is kept when a change of options rebuilds the solver.
    """

    def __init__(self, model: newton.Model) -> None:
        self._model = model
        self.before = whole_state(model)  # what the step started from
        self.stamp = wp.zeros(1, dtype=StepStamp, device=model.device)
        self.touches = wp.zeros(0, dtype=LoggedContact, device=model.device)
        self.row_peaks = wp.zeros((2, max(model.world_count, 1)), dtype=int, device=model.device)
        self.contact_peak = wp.zeros(1, dtype=int, device=model.device)

    @property
    def peaks(self) -> dict[str, wp.array]:
        return {"row_peaks": self.row_peaks, "contact_peak": self.contact_peak}

    def reserve(self, contacts: int) -> None:
        if contacts != len(self.touches):
            self.touches = wp.zeros(contacts, dtype=LoggedContact, device=self._model.device)

    def begin(self, state: newton.State) -> newton.State:
        """Return a copy of `state` to step from. With sleeping, Newton cannot step in place."""
        for name in _STATE_FIELDS:
            if getattr(state, name) is not None:
                wp.copy(getattr(self.before, name), getattr(state, name))
        return self.before

    def end(self, solver: OpenSteel, contacts: newton.Contacts | None, h: float) -> None:
        model, device = self._model, self._model.device
        stamp = StepStamp()
        stamp.unread, stamp.h, stamp.traced = True, h, solver.tracing
        found = None
        if contacts is not None:
            found, stamp.room = contacts.rigid_contact_count, contacts.rigid_contact_max
            given = [getattr(contacts, f"rigid_contact_{name}") for name in _CONTACT_FIELDS]
            inputs = [*given, model.shape_body, self.before.body_q, self.touches]
            wp.launch(_locate, stamp.room, inputs, device=device)
        wp.launch(_stamp, 1, [stamp, found, self.stamp, self.contact_peak], device=device)
        if model.articulation_count:
            needed = [solver.on_device("needed", buffer) for buffer in range(2)]
            wp.launch(_raise_peaks, solver.solved_worlds, [*needed, self.row_peaks], device=device)
