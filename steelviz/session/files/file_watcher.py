"""Tells the window when the open file, or a file that it draws on, has been saved.

It compares what `stat` says. Unlike a subscription to changes, that outlives an editor which
saves by renaming, and works on a network's file system.
"""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from steelviz.protocol.channel import Channel
from steelviz.protocol.messages import SourceChanged
from steelviz.sources.scripts import is_python

Stamps = dict[Path, tuple[int, int, int] | None]  # time of change, size and inode; None if gone

_INTERVAL = 0.2  # s between looks. A save counts once two looks agree, so not while half written.


class FileWatcher:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._loaded: Stamps = {}
        self._seen: Stamps = {}
        self._next = 0.0
        self._lock = threading.Lock()

    def follow(self, files: Iterable[Path], began: int = 0) -> None:
        """Watch these from now on. `began` is the `time_ns` at which their reading began."""
        with self._lock:
            self._seen, now = _stamps(path.absolute() for path in files), time.time_ns()
            # What was saved while the file was being opened may not have been read.
            self._loaded = {
                path: None if stamp and began < stamp[0] < now and path.is_file() else stamp
                for path, stamp in self._seen.items()
            }

    def look(self, now: float) -> None:
        with self._lock:
            if now >= self._next:
                self._next = now + _INTERVAL
                before, self._seen = self._seen, _stamps(self._loaded)
                if self._seen == before != self._loaded:
                    saved = tuple(path for path in before if before[path] != self._loaded[path])
                    self._loaded = self._seen
                    self._channel.send(SourceChanged(saved))


def suspects(path: Path, known: Iterable[Path]) -> list[Path]:
    """A file that fails does not say what it needs: the cure may be in a new include or mesh."""
    # For Python, any file that a program wrote beside it would count as a save.
    folders = set() if is_python(str(path)) else {f.absolute().parent for f in (path, *known)}
    with suppress(OSError, ValueError):
        return [path, *folders, *path.parent.glob(f"*{path.suffix}")]
    return [path]


def controller_suspects(path: Path) -> list[Path]:
    """Return a controller's file and, for Python, the modules that it may import."""
    with suppress(OSError, ValueError):
        return [path, *(path.parent.glob("*.py") if is_python(str(path)) else ())]
    return [path]


def _stamps(paths: Iterable[Path]) -> Stamps:
    stamps: Stamps = dict.fromkeys(paths)
    for path in stamps:
        with suppress(OSError, ValueError):
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps
