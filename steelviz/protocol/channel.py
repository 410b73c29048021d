"""One end of the link between the window and the simulation, over two byte streams."""

import struct
import threading
from contextlib import suppress
from importlib.metadata import version
from queue import SimpleQueue
from typing import BinaryIO

from steelviz.protocol.codec import Decoder, Encoder, ProtocolError, TypeTable

_GREETING = b"\nsteelviz speaks here, in version "
_MOST_NOISE = 2**16  # bytes ahead of the greeting, as from a shell's start-up files
_HEADER = struct.Struct("<?Q")  # whether the message is given as changes, and its length
_PIECE = 2**24  # bytes that are read at once, so that a false length takes no memory


class Channel:
    """Any thread may send, and never waits for the other end. One thread receives."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO, table: TypeTable) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._encoder, self._decoder = Encoder(table), Decoder(table)
        self._sent: list[object] = []  # the last message that went as changes, if one has
        self._received: list[object] = []
        self._is_greeted = False
        self._encoding = threading.Lock()
        self._outbox: SimpleQueue[tuple[bytes, ...]] = SimpleQueue()
        self._outbox.put((_GREETING, version("steelviz").encode(), b"\n"))
        self._writer = threading.Thread(target=self._write, name="steelviz sender", daemon=True)
        self._writer.start()

    @property
    def is_backed_up(self) -> bool:
        """Whether messages are waiting for the other end to read earlier ones."""
        return not self._outbox.empty()

    def send(self, message: object, as_changes: bool = False) -> None:
        """With `as_changes`, only what differs from the last message that was sent so goes."""
        with self._encoding:
            data = self._encoder.encode(message, *(self._sent if as_changes else ()))
            if as_changes:
                self._sent = [message]
            self._outbox.put((_HEADER.pack(as_changes, len(data)), data))

    def receive(self) -> object:
        """Wait for the next message. Raises `EOFError` once the other end has gone."""
        try:
            if not self._is_greeted:
                self._read_greeting()
            as_changes, length = _HEADER.unpack(self._read(_HEADER.size))
            data = self._read(length)
            message = self._decoder.decode(data, *(self._received if as_changes else ()))
        except (EOFError, ProtocolError):
            self._incoming.close()
            raise
        if as_changes:
            self._received = [message]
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
        return b"".join(pieces)

    def _read_greeting(self) -> None:
        heard = bytearray()
        while not heard.endswith(_GREETING):
            if len(heard) > _MOST_NOISE:
                raise ProtocolError("it is not steelviz")
            heard += self._read(1)
        theirs = self._incoming.readline(100).strip().decode(errors="replace")
        if theirs != (ours := version("steelviz")):
            raise ProtocolError(f"it is steelviz {theirs}, and this is {ours}")
        self._is_greeted = True
