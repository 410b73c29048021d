"""Messages arrive as they were sent, cost what has changed, and build nothing unlisted."""

import contextlib
import enum
import gc
import io
import os
import pickle
import weakref
from dataclasses import dataclass, replace
from pathlib import Path

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from steelviz.protocol.channel import Channel, Lane
from steelviz.protocol.codec import Decoder, Encoder, ProtocolError, TypeTable


class Side(enum.IntEnum):
    LEFT = 1


@dataclass(frozen=True, eq=False)
class Big:
    points: np.ndarray


@dataclass(frozen=True)
class Box:
    content: object
    side: Side | None = None
    big: Big | None = None


@dataclass
class Unlisted:
    text: str


TABLE = TypeTable([Box], shared=[Big])


class Link:
    """Each message goes as changes from the one before."""

    def __init__(self):
        self.encoder, self.decoder = Encoder(TABLE), Decoder(TABLE)
        self.sent, self.received = [], []

    def carry(self, message):
        data = self.encoder.encode(message, *self.sent)
        self.sent, self.received = [message], [self.decoder.decode(data, *self.received)]
        self.size = len(data)
        return self.received[0]


def exactly(value):
    """A form in which two values are equal only if their types and bits are."""
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, Box):
        return Box, exactly(value.content)
    if isinstance(value, dict):
        return dict, exactly(list(value.items()))
    if isinstance(value, tuple | list):
        return type(value), *map(exactly, value)
    return type(value), value if isinstance(value, frozenset) else repr(value)


VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, 0.0, -0.0, 2**70, "\ud800", float, Side.LEFT])
    | st.sampled_from([Path("a/b"), range(2, 9), frozenset({1, "a"}), float("nan")])
    | arrays.arrays(
        st.sampled_from([np.float32, np.bool_]),
        arrays.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3),
        elements=st.booleans(),
    ),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.sampled_from(["a", "b", 1]), inner)
        | st.builds(Box, inner)
    ),
    max_leaves=6,
)


@settings(max_examples=300)
@given(st.lists(VALUES, max_size=6))
def test_any_series_of_messages_arrives_bit_for_bit_and_stays_so(messages):
    link = Link()
    arrived = [link.carry(message) for message in messages]
    assert exactly(arrived) == exactly(messages)


def test_a_growing_table_costs_its_new_rows_and_earlier_frames_keep_theirs():
    table, link = np.random.default_rng(0).random((3000, 7)), Link()
    sent, arrived = [], []
    for count in (*range(1000, 3000, 100), 1500):
        sent.append(table[:count] if count % 300 else table[:count].copy())  # it may move
        arrived.append(link.carry(sent[-1]))
        assert len(sent) == 1 or link.size < 100 * 7 * 8 + 50
    sent.append(np.concatenate([table[:1500], -table[:10]]))  # another branch
    arrived.append(link.carry(sent[-1]))
    assert exactly(arrived) == exactly(sent)


def test_a_shared_object_goes_once_and_is_freed_with_the_senders():
    link, box = Link(), Box(1, big=Big(np.zeros(10_000)))
    big = weakref.ref(link.carry(box).big)
    assert link.carry([replace(box, content=2)])[0].big is big() and link.size < 100
    del box
    link.carry(None)
    gc.collect()
    link.carry(None)
    assert big() is None


@pytest.mark.parametrize("content", [Unlisted(""), print, np.array([None]), Unlisted])
def test_what_is_not_plain_data_is_refused_and_the_link_goes_on(content):
    link, big = Link(), Big(np.ones(3))
    with pytest.raises(TypeError):
        link.carry((big, content))
    assert link.carry(big).points.sum() == 3


@pytest.mark.parametrize(
    "node",
    [
        ["Unlisted", ""],
        ["os.system", "true"],
        ["type", "object"],
        ["array", "|O", [1], 0, bytes(8)],
        ["array", "<f8", [2**40], 0, bytes(8)],
        ["array", "<f8", [2**40], 2**40, b""],
        ["Box", 1],
        ["shared", 7],
        [],
        pickle.dumps(1),
        msgpack.ExtType(1, b""),
    ],
    ids=str,
)
def test_a_decoder_builds_only_what_is_listed(node):
    with pytest.raises(ProtocolError):
        Decoder(TABLE).decode(msgpack.packb([node, []]))


@settings(max_examples=300)
@given(st.integers(0, 200), st.binary(max_size=3))
def test_a_damaged_message_raises_one_kind_of_error(place, damage):
    data = Encoder(TABLE).encode(Box({"a": (1, np.ones(2))}, Side.LEFT, Big(np.ones(2))))
    place %= len(data)
    with pytest.raises(ProtocolError):
        Decoder(TABLE).decode(data[:place])
    with contextlib.suppress(ProtocolError):
        Decoder(TABLE).decode(data[:place] + damage + data[place + len(damage) :])


def test_a_sender_does_not_wait_and_noise_ahead_of_the_greeting_is_passed_over():
    reading, writing = os.pipe()
    os.write(writing, b"Welcome to gpu-box\n")
    sender = Channel(io.BytesIO(), os.fdopen(writing, "wb"), TABLE)
    for count in range(3):
        sender.send(np.full(10**6, count), Lane.STATE)  # far more than a pipe holds
    sender.close()
    assert sender.is_backed_up
    receiver = Channel(os.fdopen(reading, "rb"), io.BytesIO(), TABLE)
    assert [receiver.receive()[-1] for _ in range(3)] == [0, 1, 2]
    with pytest.raises(EOFError):
        receiver.receive()


def test_another_version_is_named():
    incoming = io.BytesIO(b"\nsteelviz speaks here, in version 0.0.1\n")
    with pytest.raises(ProtocolError, match=r"it is steelviz 0\.0\.1, and this is"):
        Channel(incoming, io.BytesIO(), TABLE).receive()
