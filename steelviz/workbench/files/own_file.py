"""Knows the file that Save writes without asking: the one that was opened, or last saved."""

from contextlib import suppress
from pathlib import Path

from steelviz.formats.suffixes import SAVED_RUN
from steelviz.protocol.sources import Request
from steelviz.workbench.workbench import Workbench

_FLIGHT = "flight"  # the scene of a recorded incident, whose file holds more than a save writes


class OwnFile:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._file: tuple[Path, object] | None = None  # with its stamp, as it was read or written
        self._source: Request | None = None
        bench.opened.connect(self._follow_source)

    @property
    def path(self) -> Path | None:
        """It is None where a save has to ask, as when another program has written the file."""
        if self._file is None or self._bench.snapshot.opened_world is not None:
            return None
        path, stamp = self._file
        return path if _stamp(path) in (stamp, None) else None

    def note_saved(self, path: Path, request: Request | None) -> None:
        """A file has been written with the runs of this request."""
        if request is self._source and self._bench.snapshot.opened_world is None:
            self._file = path.absolute(), _stamp(path)

    def _follow_source(self) -> None:
        """A run that is changed as it opens lacks some of its file, so its first save asks."""
        bench, request = self._bench, self._bench.request
        if request is self._source:  # one of its worlds was opened or left
            return
        self._source = request
        if request is None or request.is_reload:
            self._file = None
            return
        is_changed = request.settings or request.engine or request.controller or request.recovered
        is_incident = bench.snapshot.scene is not None and bench.snapshot.scene.id == _FLIGHT
        is_own = request.source.lower().endswith(SAVED_RUN) and bench.link.host is None
        path = bench.absolute(request.source)
        self._file = (path, _stamp(path)) if is_own and not (is_changed or is_incident) else None


def _stamp(path: Path) -> object:
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None
