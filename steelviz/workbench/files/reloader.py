"""Opens the open file again when it is saved, or on request.

A script is run again only on request, since it has effects of its own.
"""

from dataclasses import replace
from pathlib import Path

from steelviz.protocol.commands.playback import Play
from steelviz.protocol.sources import Request
from steelviz.protocol.state import KEPT_RELOADS, NoticeLevel
from steelviz.workbench.workbench import Workbench


class Reloader:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        bench.source_changed.connect(self._answer_save)
        bench.opened.connect(self._play_script)

    @property
    def can_reload(self) -> bool:
        return self._failed() is not None or self._has_files

    def reload(self) -> None:
        """Read the file again, and keep the user's work. The run from before stays as a ghost."""
        bench = self._bench
        if (failed := self._failed()) and not failed.is_reload:
            bench.open(replace(failed))
        elif (opened := bench.request) and self._has_files:
            request = replace(
                opened,
                # The edits hold these too, but only for the variants that a script has reached.
                settings=opened.settings if self._is_script else {},
                engine=bench.chosen_engine,
                is_reload=True,
                saved=bench.editor.saved,
            )
            bench.open(request, again=True, ask=self._would_lose_work)

    @property
    def _is_script(self) -> bool:
        return self._bench.snapshot.capabilities.follows_script

    @property
    def _would_lose_work(self) -> bool:
        """Whether the ghosts that must make room for another all hold unsaved work."""
        unsaved, variants = self._bench.editor.unsaved, self._bench.snapshot.variants
        reloads = {v.before_reload for v in variants if v.before_reload and v.key in unsaved}
        return len(reloads) >= KEPT_RELOADS

    @property
    def _has_files(self) -> bool:
        scene = self._bench.snapshot.scene
        return scene is not None and scene.can_reload

    def _answer_save(self) -> None:
        bench = self._bench
        if bench.loading or (request := bench.wanted) is None:  # what loads is watched anew
            return
        name = Path(request.source).name
        if self._would_lose_work:
            bench.tell(f"{name} has changed. F5 reloads it.", NoticeLevel.INFO)
        elif self._is_script and not self._failed():
            name = Path((bench.request or request).source).name
            bench.tell(f"{name} has changed. F5 runs it again.", NoticeLevel.INFO)
        else:
            self.reload()

    def _play_script(self) -> None:
        if self._bench.snapshot.reopened and self._is_script:
            self._bench.send(Play())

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
