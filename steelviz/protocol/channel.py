"""One end of the link between the window and the simulation, over two byte streams."""

import struct
import threading
import zlib
from contextlib import suppress
from enum import IntEnum
from importlib.metadata import version
from queue import SimpleQueue
from typing import BinaryIO

from steelviz.protocol.codec import Decoder, Encoder, ProtocolError, TypeTable

_GREETING = b"\nsteelviz speaks here, in version "
_MOST_NOISE = 2**16  # bytes ahead of the greeting, as from a shell's start-up files
_HEADER = struct.Struct("<B?Q")  # the message's lane, whether it is compressed, and its length
_WORTH_COMPRESSING = 2**12  # bytes
_PIECE = 2**24  # bytes that are read at once, so that a false length takes no memory


class Lane(IntEnum):
    """Of a message in a lane, only what differs from the one before it in that lane is sent."""

    NONE = 0
    STATE = 1
    FILM = 2


class Channel:
    """Any thread may send, and never waits for the other end. One thread receives."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO, table: TypeTable) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._encoder, self._decoder = Encoder(table), Decoder(table)
        self.is_greeted = False  # the other end has turned out to be this steelviz
        self.compresses = False  # worth its time only over a network
        self.bytes_received = 0
        self._version = f"{version('steelviz')} (messages {table.digest})"
        self._sent: dict[int, list[object]] = {}  # the last message of each lane
        self._received: dict[int, list[object]] = {}
        self._encoding = threading.Lock()
        self._outbox: SimpleQueue[tuple[bytes, ...]] = SimpleQueue()
        self._outbox.put((_GREETING, self._version.encode(), b"\n"))
        self._writer = threading.Thread(target=self._write, name="steelviz sender", daemon=True)
        self._writer.start()

    @property
    def is_backed_up(self) -> bool:
        """Whether messages are waiting for the other end to read earlier ones."""
        return not self._outbox.empty()

    def send(self, message: object, lane: Lane = Lane.NONE) -> int:
        """Returns how many bytes the message takes."""
        with self._encoding:
            data = self._encoder.encode(message, *self._sent.get(lane, ()))
            if lane:
                self._sent[lane] = [message]
            if is_compressed := self.compresses and len(data) >= _WORTH_COMPRESSING:
                data = zlib.compress(data, zlib.Z_BEST_SPEED)
            self._outbox.put((_HEADER.pack(lane, is_compressed, len(data)), data))
        return len(data)

    def receive(self) -> object:
        """Wait for the next message. Raises `EOFError` once the other end has gone."""
        try:
            if not self.is_greeted:
                self._read_greeting()
            lane, is_compressed, length = _HEADER.unpack(self._read(_HEADER.size))
            data = _decompressed(self._read(length)) if is_compressed else self._read(length)
            message = self._decoder.decode(data, *self._received.get(lane, ()))
        except (EOFError, ProtocolError):
            self._incoming.close()
            raise
        if lane:
            self._received[lane] = [message]
        return message

    def close(self, timeout: float = 0.0) -> None:
        """End the outgoing stream after what has been sent, and wait so long for that."""
        self._outbox.put(())
        self._writer.join(timeout)

    def _write(self) -> None:
        with suppress(OSError), self._outgoing:  # the receiver finds out that the other has gone
            while pieces := self._outbox.get():
                self._outgoing.writelines(pieces)
                self._outgoing.flush()

    def _read(self, length: int) -> bytes:
        pieces = []
        while length:
            if not (piece := self._incoming.read(min(length, _PIECE))):
                raise EOFError
            pieces.append(piece)
            length -= len(piece)
            self.bytes_received += len(piece)
        return b"".join(pieces)

    def _read_greeting(self) -> None:
        heard = bytearray()
        while not heard.endswith(_GREETING):
            if len(heard) > _MOST_NOISE:
                raise ProtocolError("it is not steelviz")
            heard += self._read(1)
        theirs = self._incoming.readline(100).strip().decode(errors="replace")
        if theirs != self._version:
            raise ProtocolError(f"it is steelviz {theirs}, and this is {self._version}")
        self.is_greeted = True


def _decompressed(data: bytes) -> bytes:
    try:
        return zlib.decompress(data)
    except zlib.error as error:
        raise ProtocolError(str(error)) from error
