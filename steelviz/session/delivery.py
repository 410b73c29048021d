"""Sends an export to a window on another machine, which writes the file itself."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from steelviz.protocol.answers import Written
from steelviz.protocol.channel import Channel, Lane
from steelviz.protocol.commands.exports import Export
from steelviz.protocol.messages import Done, Piece
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.progress import Progress

# 256 KiB on their way fill 20 Mbit/s over a round trip of 0.1 s, and keep play waiting no longer.
_PIECE = 2**16  # bytes
_IN_FLIGHT = 4  # pieces
_POLL = 0.01  # s between two reports of progress, while the window has no room


class Delivery:
    """The handler gets `command`, which has the file's name in a temporary folder."""

    def __init__(self, channel: Channel, number: int, asked: Export) -> None:
        self._channel, self._number, self._asked = channel, number, asked
        self._folder = Path(tempfile.mkdtemp(prefix="steelviz-export-"))
        self._room = threading.Semaphore(_IN_FLIGHT)
        self.command = replace(asked, path=self._folder / asked.path.name)

    def make_room(self) -> None:
        self._room.release()

    def send_frames(self, frames: Sequence[Frame], while_waiting: Callable[[], object]) -> None:
        while not self._room.acquire(timeout=_POLL):
            while_waiting()
        self._channel.send(Piece(self._number, tuple(frames)), Lane.FILM)

    def send_file(self, progress: Progress) -> None:
        """Send what the handler has written, if it has written anything."""
        if not (path := self.command.path).is_file():
            return
        count = -(-path.stat().st_size // _PIECE)
        with path.open("rb") as file:
            for done in range(count):
                progress("Fetching", done, count)
                while not self._room.acquire(timeout=_POLL):
                    progress("Fetching", done, count)
                self._channel.send(Piece(self._number, np.frombuffer(file.read(_PIECE), np.uint8)))

    def close(self, done: Done) -> Done:
        """Delete the folder, and return the answer with the path that the window asked for."""
        shutil.rmtree(self._folder, ignore_errors=True)
        paths, answer = (str(self.command.path), str(self._asked.path)), done.answer
        if isinstance(answer, Written):
            answer = replace(answer, text=answer.text.replace(*paths))
        return replace(done, answer=answer, failure=done.failure.replace(*paths))
