"""Packs the live contacts of a step into one table on the device, and unpacks them again.

The table is of 32-bit words. Row 0 holds the buffer's counters and the deepest overlap, and each
further row one contact, with all that a solver reads of it. Saved runs hold these tables.
"""

# To mypy, Warp's decorators are Any.
# mypy: disallow-untyped-decorators=false, warn-return-any=false

from typing import TypeAlias

import newton
import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.sim.data.transforms import IDENTITY, Array, dot, to_world
from steelviz.sim.errors import InputError
from steelviz.sim.state.transfer import host_view, send

Packed = NDArray[np.int32]  # (1 + contacts, WORDS)

WORDS = 17
NO_CONTACTS: Packed = np.zeros((1, WORDS), dtype=np.int32)
# Row 0. From its first word on come Newton's counters, of which the first is the contacts found.
_COUNTERS, _GENERATION, _MATCH_GENERATION, _DEEPEST = 8, 8, 9, 10
_OTHER_BUFFER = 1 << 30
# The other rows.
_SHAPES, _MATCH, _MARGINS, _POINT_0, _POINT_1, _NORMAL, _SURFACE = 0, 2, 3, 5, 8, 11, 14


@wp.struct
class ContactBuffer:
    contact_counters: wp.array[int]
    contact_generation: wp.array[int]
    rigid_contact_shape0: wp.array[int]
    rigid_contact_shape1: wp.array[int]
    rigid_contact_margin0: wp.array[float]
    rigid_contact_margin1: wp.array[float]
    rigid_contact_point0: wp.array[wp.vec3]
    rigid_contact_point1: wp.array[wp.vec3]
    rigid_contact_normal: wp.array[wp.vec3]
    rigid_contact_surface_velocity: wp.array[wp.vec3]  # may be absent, as may the next two
    rigid_contact_match_index: wp.array[int]
    rigid_contact_match_generation: wp.array[int]


Row: TypeAlias = wp.types.vector(WORDS, wp.int32)  # type: ignore[valid-type]


def buffer_of(contacts: newton.Contacts | None) -> ContactBuffer:
    buffer = ContactBuffer()
    for name in ContactBuffer.vars:  # type: ignore[attr-defined]
        if getattr(contacts, name, None) is not None:
            setattr(buffer, name, getattr(contacts, name))
    return buffer


class ContactPacker:
    def __init__(self, contacts: newton.Contacts) -> None:
        self._capacity, self._device = int(contacts.rigid_contact_max), contacts.device
        self._buffer = buffer_of(contacts)
        self.table = wp.zeros((1 + self._capacity, WORDS), dtype=wp.int32, device=self._device)
        # Slicing a Warp array is slow, and reading all of a GPU's is too. These double in length.
        lengths = (
            min(2**power, len(self.table)) for power in range(self._capacity.bit_length() + 1)
        )
        self._fronts = [self.table[:length] for length in lengths]
        self._views = [self.table, self.table.view(wp.float32)]

    def pack(self, shape_body: wp.array, body_q: wp.array) -> None:
        """Copy the live contacts into the table. It runs on the device, so it can be captured."""
        self._fronts[0].zero_()
        inputs = [self._buffer, shape_body, body_q, *self._views]
        wp.launch(_pack, max(self._capacity, 1), inputs, device=self._device)

    def read(self) -> Packed:
        """Return a host copy of the table's live rows."""
        head: Packed = host_view(self._fronts[0])
        live = min(found(head), self._capacity)
        return (host_view(self._fronts[live.bit_length()])[: 1 + live] if live else head).copy()

    def unpack(self, packed: Packed) -> None:
        if len(packed) > len(self.table):
            raise InputError(
                f"a step has more contacts than the {self._capacity} there is room for"
            )
        front = self._fronts[(len(packed) - 1).bit_length()]
        send(front, np.resize(packed, front.shape))  # the rows past its own are never read
        inputs = [self._buffer, len(packed) - 1, *self._views]
        wp.launch(_unpack, len(packed), inputs, device=self._device)


def found(packed: Packed) -> int:
    """How many contacts there were, whether they fitted or not."""
    return int(packed[0, 0])


def deepest(packed: Packed) -> float:
    """The greatest overlap of any contact, in m."""
    return float(packed[0].view(np.float32)[_DEEPEST])


def deepest_of_each(heads: Packed) -> list[float]:
    """Return `deepest` of several tables, from their rows 0."""
    depths: list[float] = heads[:, _DEEPEST].view(np.float32).tolist()
    return depths


def shapes(packed: Packed) -> NDArray[np.int32]:
    return packed[1:, _SHAPES : _SHAPES + 2]


def overlaps(packed: Packed, bodies: Array, body_q: Array) -> Array:
    """Return each contact's overlap in m, as `gap_of` has it. `bodies` are those of its shapes."""
    rows, poses = packed[1:].view(np.float32), np.vstack([body_q, IDENTITY], dtype=np.float32)
    with np.errstate(all="ignore"):
        first = to_world(poses[bodies[:, 0]], rows[:, _POINT_0 : _POINT_0 + 3])
        second = to_world(poses[bodies[:, 1]], rows[:, _POINT_1 : _POINT_1 + 3])
        apart = dot(rows[:, _NORMAL : _NORMAL + 3], second - first)
        return np.asarray(rows[:, _MARGINS] + rows[:, _MARGINS + 1] - apart)


def measure_deepest(packed: Packed, bodies: Array, body_q: Array) -> None:
    """Set the deepest overlap of a table from which rows were taken."""
    packed.view(np.float32)[0, _DEEPEST] = np.fmax.reduce(
        overlaps(packed, bodies, body_q), initial=0
    )


def surface_velocities(packed: Packed) -> NDArray[np.float32]:
    """Return the surface velocity of each contact's second shape against its first, in m/s."""
    return packed[1:, _SURFACE : _SURFACE + 3].view(np.float32)


def matches(packed: Packed) -> NDArray[np.int32]:
    """Return each contact's index in the collision pass before, or a negative number."""
    return packed[1:, _MATCH]


def generation(packed: Packed) -> int:
    """Return the buffer's generation counter, which changes with each collision pass."""
    return int(packed[0, _GENERATION])


def with_other_generations(packed: Packed) -> Packed:
    """Return a copy with altered generations, so that its contacts match none from the buffer."""
    table = packed.copy()
    for word in (_GENERATION, _MATCH_GENERATION):
        table[0, word] ^= _OTHER_BUFFER if table[0, word] >= 0 else 0
    return table


def table_of(rows: NDArray[np.int32], generations: tuple[int, int], overlap: float) -> Packed:
    """Build a table from contact rows.

    `generations` are those of the contacts, and of the ones that they were matched with.
    """
    head = np.zeros((1, WORDS), np.int32)
    head[0, [0, _GENERATION, _MATCH_GENERATION]] = len(rows), *generations
    head.view(np.float32)[0, _DEEPEST] = overlap
    return np.concatenate([head, rows])


def with_rows(packed: Packed, chosen: NDArray[np.bool_]) -> Packed:
    table = packed[np.append(True, chosen)]
    table[0, 0] = len(table) - 1
    return table


@wp.func
def row_of(buffer: ContactBuffer, i: int) -> Row:
    row = Row()
    row[_SHAPES] = buffer.rigid_contact_shape0[i]
    row[_SHAPES + 1] = buffer.rigid_contact_shape1[i]
    row[_MARGINS] = wp.cast(buffer.rigid_contact_margin0[i], wp.int32)
    row[_MARGINS + 1] = wp.cast(buffer.rigid_contact_margin1[i], wp.int32)
    surface = wp.vec3()
    if buffer.rigid_contact_surface_velocity.shape[0] > 0:
        surface = buffer.rigid_contact_surface_velocity[i]
    if buffer.rigid_contact_match_index.shape[0] > 0:
        row[_MATCH] = buffer.rigid_contact_match_index[i]
    for axis in range(3):
        row[_POINT_0 + axis] = wp.cast(buffer.rigid_contact_point0[i][axis], wp.int32)
        row[_POINT_1 + axis] = wp.cast(buffer.rigid_contact_point1[i][axis], wp.int32)
        row[_NORMAL + axis] = wp.cast(buffer.rigid_contact_normal[i][axis], wp.int32)
        row[_SURFACE + axis] = wp.cast(surface[axis], wp.int32)
    return row


@wp.func
def _get(floats: wp.array2d[float], row: int, word: int) -> wp.vec3:
    return wp.vec3(floats[row, word], floats[row, word + 1], floats[row, word + 2])


@wp.func
def _in_world(body_q: wp.array[wp.transform], body: int, point: wp.vec3) -> wp.vec3:
    if body < 0:
        return point
    return wp.transform_point(body_q[body], point)


@wp.func
def gap_of(
    buffer: ContactBuffer, i: int, bodies: wp.vec2i, body_q: wp.array[wp.transform]
) -> float:
    """Return the distance between a contact's surfaces in m, negative where they overlap."""
    first = _in_world(body_q, bodies[0], buffer.rigid_contact_point0[i])
    second = _in_world(body_q, bodies[1], buffer.rigid_contact_point1[i])
    apart = wp.dot(buffer.rigid_contact_normal[i], second - first)
    return apart - buffer.rigid_contact_margin0[i] - buffer.rigid_contact_margin1[i]


@wp.kernel(enable_backward=False)
def _pack(
    buffer: ContactBuffer,
    shape_body: wp.array[int],
    body_q: wp.array[wp.transform],
    ints: wp.array2d[int],
    floats: wp.array2d[float],
) -> None:
    i = wp.tid()
    if i == 0:
        for counter in range(wp.min(buffer.contact_counters.shape[0], _COUNTERS)):
            ints[0, counter] = buffer.contact_counters[counter]
        ints[0, _GENERATION] = buffer.contact_generation[0]
        if buffer.rigid_contact_match_generation.shape[0] > 0:
            ints[0, _MATCH_GENERATION] = buffer.rigid_contact_match_generation[0]
    if i >= buffer.contact_counters[0] or i >= buffer.rigid_contact_shape0.shape[0]:
        return

    row = row_of(buffer, i)
    for word in range(WORDS):
        ints[i + 1, word] = row[word]
    shape_0, shape_1 = row[_SHAPES], row[_SHAPES + 1]
    if shape_0 >= 0 and shape_1 >= 0:
        gap = gap_of(buffer, i, wp.vec2i(shape_body[shape_0], shape_body[shape_1]), body_q)
        if gap < 0.0:
            wp.atomic_max(floats, 0, _DEEPEST, -gap)


@wp.kernel(enable_backward=False)
def _unpack(
    buffer: ContactBuffer, live: int, ints: wp.array2d[int], floats: wp.array2d[float]
) -> None:
    i = wp.tid()
    if i == live:
        for counter in range(wp.min(buffer.contact_counters.shape[0], _COUNTERS)):
            buffer.contact_counters[counter] = ints[0, counter]
        buffer.contact_generation[0] = ints[0, _GENERATION]
        if buffer.rigid_contact_match_generation.shape[0] > 0:
            buffer.rigid_contact_match_generation[0] = ints[0, _MATCH_GENERATION]
        return

    row = i + 1
    buffer.rigid_contact_shape0[i] = ints[row, _SHAPES]
    buffer.rigid_contact_shape1[i] = ints[row, _SHAPES + 1]
    buffer.rigid_contact_margin0[i] = floats[row, _MARGINS]
    buffer.rigid_contact_margin1[i] = floats[row, _MARGINS + 1]
    buffer.rigid_contact_point0[i] = _get(floats, row, _POINT_0)
    buffer.rigid_contact_point1[i] = _get(floats, row, _POINT_1)
    buffer.rigid_contact_normal[i] = _get(floats, row, _NORMAL)
    if buffer.rigid_contact_surface_velocity.shape[0] > 0:
        buffer.rigid_contact_surface_velocity[i] = _get(floats, row, _SURFACE)
    if buffer.rigid_contact_match_index.shape[0] > 0:
        match = ints[row, _MATCH]  # one that is past the buffer can only come from a damaged file
        is_within = match < buffer.rigid_contact_match_index.shape[0]
        buffer.rigid_contact_match_index[i] = wp.where(is_within, match, -1)
