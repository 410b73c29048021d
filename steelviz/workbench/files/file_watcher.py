"""Opens the open file again when it, or a file that it draws on, is saved.

A script is run again only on request, since it has effects of its own.

It compares what `stat` says. Unlike a subscription to changes, that outlives an editor which
saves by renaming, and works on a network's file system.
"""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from steelviz.session.loading import Request
from steelviz.session.playback import Player
from steelviz.session.state import KEPT_RELOADS, NoticeLevel
from steelviz.sources.scripts import is_python
from steelviz.sources.source_files import files_of
from steelviz.workbench.workbench import Workbench

Stamps = dict[Path, tuple[int, int, int] | None]  # time of change, size and inode; None if gone

_INTERVAL = 0.2  # s between looks. A save counts once two looks agree, so not while half written.


class Reloader:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._followed: Request | None = None
        self._loaded: Stamps = {}
        self._seen: Stamps = {}
        self._next = 0.0

    @property
    def can_reload(self) -> bool:
        return self._failed() is not None or bool(self._files())

    def reload(self) -> None:
        """Read the file again, and keep the user's work. The run from before stays as a ghost."""
        bench = self._bench
        if (failed := self._failed()) and not failed.is_reload:
            bench.open(replace(failed, asked_at=time.time_ns()))
        elif (opened := bench.request) and self._files():
            request = replace(
                opened,
                # The edits hold these too, but only for the variants that a script has reached.
                settings=opened.settings if self._is_script else {},
                engine=bench.chosen_engine,
                is_reload=True,
                saved=bench.editor.saved,
                asked_at=time.time_ns(),
            )
            bench.open(request, again=True, ask=self._would_lose_work)

    def poll(self, now: float) -> None:
        bench = self._bench
        if bench.loading or (request := bench.wanted) is None:
            return
        if request is not self._followed:
            self._follow(request)
        elif now >= self._next:
            self._next = now + _INTERVAL
            before, self._seen = self._seen, _stamps(self._loaded)
            if self._seen == before != self._loaded:
                self._loaded = self._seen
                self._answer_save(request)

    @property
    def _is_script(self) -> bool:
        return self._bench.snapshot.capabilities.follows_script

    @property
    def _would_lose_work(self) -> bool:
        """Whether the ghosts that must make room for another all hold unsaved work."""
        unsaved, variants = self._bench.editor.unsaved, self._bench.snapshot.variants
        reloads = {v.before_reload for v in variants if v.before_reload and v.key in unsaved}
        return len(reloads) >= KEPT_RELOADS

    def _files(self) -> list[Path]:
        """Those that the open source was read from, if it can be read again."""
        return files_of(self._bench.snapshot.scene)

    def _answer_save(self, request: Request) -> None:
        name = Path(request.source).name
        if self._would_lose_work:
            self._bench.tell(f"{name} has changed. F5 reloads it.", NoticeLevel.INFO)
        elif self._is_script and request is self._bench.request:
            self._bench.tell(f"{name} has changed. F5 runs it again.", NoticeLevel.INFO)
        else:
            self.reload()

    def _follow(self, request: Request) -> None:
        """The attempt to open this has just ended, one way or the other."""
        files = self._files()
        if self._failed():
            files += _suspects(Path(request.source), files)
        elif request.is_reload and request is self._bench.request and self._is_script:
            self._bench.send(Player.play, "Stepping")
        self._followed, self._seen, now = request, _stamps(files), time.time_ns()
        # What was saved while the file was being opened may not have been read.
        self._loaded = {
            path: None if stamp and request.asked_at < stamp[0] < now and path.is_file() else stamp
            for path, stamp in self._seen.items()
        }

    def _failed(self) -> Request | None:
        """The last request, if it failed and no other source is open."""
        wanted, opened = self._bench.wanted, self._bench.request
        if self._bench.loading or wanted is None or wanted is opened:
            return None
        return wanted if opened is None or opened.source == wanted.source else None


def is_stale(bench: Workbench) -> bool:
    """Whether the open model is an older one than its file, which does not load."""
    wanted = bench.wanted
    failed = not bench.loading and wanted is not bench.request
    return failed and wanted is not None and wanted.is_reload


def _suspects(path: Path, known: Iterable[Path]) -> list[Path]:
    """A file that fails does not say what it needs: the cure may be in a new include or mesh."""
    # For Python, any file that a program wrote beside it would count as a save.
    folders = set() if is_python(str(path)) else {f.absolute().parent for f in (path, *known)}
    with suppress(OSError):
        return [path, *folders, *path.parent.glob(f"*{path.suffix}")]
    return [path]


def _stamps(paths: Iterable[Path]) -> Stamps:
    stamps: Stamps = dict.fromkeys(paths)
    for path in stamps:
        with suppress(OSError):
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps
