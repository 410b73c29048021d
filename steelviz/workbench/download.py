"""Writes an export on the window's machine, from the pieces that another machine sends.

The path is the one that the user chose, and never leaves this process. The far end gives only
the content. It has no OpenGL, so for a picture or a video it sends the frames to draw.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import partial
from queue import SimpleQueue
from typing import Any

from steelviz.formats.files import replacing
from steelviz.protocol.answers import Written
from steelviz.protocol.channel import Channel
from steelviz.protocol.commands.exports import Export, ExportPicture, ExportVideo
from steelviz.protocol.messages import WINDOWS_FOLDER, Cancel, Done, Piece, PieceTaken
from steelviz.render.still import render_png
from steelviz.render.video import render_mp4
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.world_frames import unpacked
from steelviz.sim.errors import InputError, one_line

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Downloaded(Done):
    """The answer to an export, once its file is written here or given up. No message holds one."""


class Download:
    """It has a thread of its own. The file is written whole or not at all."""

    def __init__(
        self, number: int, command: Export, channel: Channel, post: Callable[[Done], None]
    ) -> None:
        self.far_command = replace(command, path=WINDOWS_FOLDER / command.path.name)
        self._number, self._command, self._channel, self._post = number, command, channel, post
        self._arrived: SimpleQueue[Piece | Done] = SimpleQueue()
        self._done = Done(number, False)
        self._thread = threading.Thread(target=self._run, name="steelviz download", daemon=True)
        self._thread.start()

    def take(self, message: Piece | Done) -> None:
        self._arrived.put(message)

    def give_up(self, timeout: float | None = 0.0) -> None:
        self.take(Done(self._number, False))
        self._thread.join(timeout)

    def _run(self) -> None:
        written, failure = None, ""
        try:
            self._write()
            if isinstance(answer := self._done.answer, Written):
                written = replace(answer, text=self._with_our_path(answer.text))
        except CancelledError:
            failure = self._with_our_path(str(self._done.failure))
        except InputError as error:
            failure = str(error)
        except Exception as error:
            _log.exception("writing %s failed", self._command.path)
            failure = f"{self._command.path} was not written: {one_line(error)}"
        if written is None:
            self._channel.send(Cancel(self._number))
        self._post(Downloaded(self._number, written is not None, written, failure))

    def _write(self) -> None:
        match self._command:
            case ExportPicture(path=path, shooting=shooting):
                [frames] = self._moments()
                render_png(frames, path, shooting.width, shooting.height, view=shooting.view)
            case ExportVideo(path=path, shooting=shooting):
                moments = self._moments()
                view = partial(shooting.view_at, next(moments))  # what the viewport showed
                size = shooting.width, shooting.height
                render_mp4(moments, path, *size, fps=shooting.fps, view=view)
            case Export(path=path):
                with replacing(path) as draft, draft.open("wb") as file:
                    file.writelines(self._contents())

    def _moments(self) -> Iterator[list[Frame]]:
        return (list(map(unpacked, frames)) for frames in self._contents())

    def _contents(self) -> Iterator[Any]:
        while isinstance(message := self._arrived.get(), Piece):
            self._channel.send(PieceTaken(self._number))
            yield message.content
        self._done = message
        if not (message.succeeded and isinstance(message.answer, Written)):
            raise CancelledError

    def _with_our_path(self, text: str) -> str:
        return text.replace(str(self.far_command.path), str(self._command.path))
