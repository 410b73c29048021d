"""Opens the open file again when it is saved, on request, or to attach a controller.

A script is run again only on request, since it has effects of its own.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from steelviz.formats.suffixes import XACRO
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
            self._open_again(opened, opened.controller)

    def attach(self, controller: str | None) -> None:
        """Put a controller into the loop, or with None take it out. The rest is as in a reload."""
        bench = self._bench
        wanted = bench.wanted
        if wanted and not wanted.is_reload and (bench.loading or bench.request is None):
            bench.open(replace(wanted, controller=controller), ask=False)
        elif bench.request:
            self._open_again(bench.request, controller)
        else:
            bench.tell("A controller needs a robot or a scene. Open one first.")

    @property
    def arguments(self) -> list[str] | None:
        """The arguments of the xacro that is open, or that failed to, or None if there is none."""
        bench, (request, is_open) = self._bench, self._xacro()
        if request is None:
            return None
        known = bench.snapshot.scene.arguments if is_open and bench.snapshot.scene else {}
        if not (known or request.source.lower().endswith(XACRO)):
            return None
        return [f"{name}:={value}" for name, value in known.items()] or list(request.arguments)

    def set_arguments(self, lines: Sequence[str]) -> None:
        """Expand the xacro again. What the user has not changed still follows its default."""
        (request, is_open), shown = self._xacro(), self.arguments or []
        if request is None:
            return
        words = [line.strip() for line in lines if line.strip()]
        given = tuple(word for word in words if word in request.arguments or word not in shown)
        if is_open:
            self._open_again(replace(request, arguments=given), request.controller)
        else:
            self._bench.open(replace(request, arguments=given))

    def _xacro(self) -> tuple[Request | None, bool]:
        """The request to which arguments go, and whether it is the one that is open."""
        wanted, opened = self._bench.wanted, self._bench.request
        failed = wanted and wanted is not opened and not wanted.is_reload
        if failed and wanted and wanted.source.lower().endswith(XACRO):
            return wanted, False
        return opened, True

    def _open_again(self, opened: Request, controller: str | None) -> None:
        bench = self._bench
        request = replace(
            opened,
            # The edits hold these too, but only for the variants that a script has reached.
            settings=opened.settings if self._is_script else {},
            engine=bench.chosen_engine,
            is_reload=True,
            saved=bench.editor.saved,
            controller=controller,
        )
        bench.open(request, again=True, ask=self._would_lose_work)

    @property
    def _is_script(self) -> bool:
        return self._bench.snapshot.capabilities.follows_script

    @property
    def _would_lose_work(self) -> bool:
        """Whether an open world holds unsaved work, or all ghosts that must make room do."""
        unsaved, variants = self._bench.editor.unsaved, self._bench.snapshot.variants
        if self._bench.snapshot.set_aside:
            return any(v.key in unsaved for v in variants)
        reloads = {v.before_reload for v in variants if v.before_reload and v.key in unsaved}
        return len(reloads) >= KEPT_RELOADS

    @property
    def _has_files(self) -> bool:
        scene = self._bench.snapshot.scene
        return scene is not None and scene.can_reload

    def _answer_save(self, files: tuple[Path, ...]) -> None:
        bench = self._bench
        if bench.loading or (request := bench.wanted) is None:  # what loads is watched anew
            return
        name = Path(request.source).name
        refused = self._refused_controller()
        if refused and any(_may_cure(file, bench.absolute(refused)) for file in files):
            self.attach(refused)
        elif self._would_lose_work:
            bench.tell(f"{name} has changed. F5 reloads it.", NoticeLevel.INFO)
        elif self._is_script and not self._failed():
            name = Path((bench.request or request).source).name
            bench.tell(f"{name} has changed. F5 runs it again.", NoticeLevel.INFO)
        else:
            self.reload()

    def _play_script(self) -> None:
        if self._bench.snapshot.reopened and self._is_script:
            self._bench.send(Play())

    def _refused_controller(self) -> str | None:
        """The controller that the user last tried to attach to what is open, if that failed."""
        failed, opened = self._failed(), self._bench.request
        if failed and opened and failed.is_reload and failed.controller != opened.controller:
            return failed.controller
        return None

    def _failed(self) -> Request | None:
        """The last request, if it failed and no other source is open."""
        wanted, opened = self._bench.wanted, self._bench.request
        if self._bench.loading or wanted is None or wanted is opened:
            return None
        return wanted if opened is None or opened.source == wanted.source else None


def _may_cure(saved: Path, controller: Path) -> bool:
    """Whether a file is the controller, or a module that it may import."""
    return (saved.parent, saved.suffix) == (controller.parent, controller.suffix)


def is_stale(bench: Workbench) -> bool:
    """Whether the open model is an older one than its file, which does not load."""
    wanted, opened = bench.wanted, bench.request
    if bench.loading or wanted is None or opened is None or wanted is opened:
        return False
    is_alike = (wanted.controller, wanted.arguments) == (opened.controller, opened.arguments)
    return wanted.is_reload and is_alike
