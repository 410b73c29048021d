"""What the window remembers from one start to the next. Nothing here is worth an error message."""

import json
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from steelviz.formats.files import read_json, write_whole
from steelviz.sim.errors import InputError
from steelviz.workbench.files.plot_layout import Layout, read_layouts
from steelviz.workbench.observable import Observable

VERSION = 3  # 2 had one layout for all jobs, and 1 had neither controllers nor plots
OWN_LAYOUT = "own"
_MOST_RECENT = 10
_MOST_LAYOUTS = 50
_MOST_BYTES = 1 << 23


@dataclass(frozen=True)
class WindowState:
    scheme: str = ""
    geometry: str = ""
    layouts: Mapping[str, str] = field(default_factory=dict)  # of the panels, where changed
    pinned_layout: str = ""  # the one for every source; if empty, the source chooses
    recent: tuple[str, ...] = ()  # absolute paths, the newest first
    controllers: Mapping[str, str] = field(default_factory=dict)  # given to those, by the user
    plots: Mapping[str, Layout] = field(default_factory=dict)  # by source, the newest last


class Preferences(Observable):
    """With no path, they last as long as the window."""

    def __init__(self, path: Path | None = None) -> None:
        self.now = _read(path) if path else WindowState()
        self._path = path
        self._writer = ThreadPoolExecutor(1, "steelviz preferences")

    def change(self, how: Callable[[WindowState], WindowState]) -> None:
        self.now = how(self.now)
        if self._path:
            self._writer.submit(_rewrite, self._path, how)

    def add_recent(self, file: Path, controller: Path | None = None) -> None:
        def moved_up(old: WindowState) -> WindowState:
            recent = tuple(dict.fromkeys((name, *old.recent)))[:_MOST_RECENT]
            others = {n: path for n, path in old.controllers.items() if n in recent[1:]}
            return replace(old, recent=recent, controllers=others | own)

        name = str(file.absolute())
        own = {name: str(controller.absolute())} if controller else {}
        self.change(moved_up)

    def keep_plots(self, source: str, layout: Layout | None) -> None:
        """Remember the plots of a source, or with None forget them."""

        def kept(old: WindowState) -> WindowState:
            layouts = [entry for entry in old.plots.items() if entry[0] != source]
            layouts += [] if layout is None else [(source, layout)]
            return replace(old, plots=dict(layouts[-_MOST_LAYOUTS:]))

        self.change(kept)

    def keep_layout(self, key: str, state: str | None) -> None:
        """Remember where the panels of one layout are, or with None forget it."""

        def kept(old: WindowState) -> WindowState:
            others = {name: each for name, each in old.layouts.items() if name != key}
            return replace(old, layouts=others if state is None else others | {key: state})

        self.change(kept)

    def finish(self) -> None:
        """Wait until the file has every change so far."""
        self._writer.submit(lambda: None).result()


def _read(path: Path) -> WindowState:
    """An entry that is damaged has its default."""
    try:
        stored = read_json(path, _MOST_BYTES)
    except InputError:
        return WindowState()
    if not isinstance(stored, dict) or stored.get("version") not in (1, 2, VERSION):
        return WindowState()
    if stored["version"] < 3 and (only := stored.get("layout")) and isinstance(only, str):
        stored |= {"layouts": {OWN_LAYOUT: only}, "pinned_layout": OWN_LAYOUT}
    texts = [stored.get(name) for name in ("scheme", "geometry", "pinned_layout")]
    scheme, geometry, pinned = (text if isinstance(text, str) else "" for text in texts)
    states = stored["layouts"] if isinstance(stored.get("layouts"), dict) else {}
    layouts = {key: state for key, state in states.items() if isinstance(state, str)}
    listed = stored["recent"] if isinstance(stored.get("recent"), list) else []
    recent = [name for name in listed if _is_path(name)][:_MOST_RECENT]
    given = stored["controllers"] if isinstance(stored.get("controllers"), dict) else {}
    controllers = {name: given[name] for name in recent if _is_path(given.get(name))}
    plots = read_layouts(stored.get("plots"))
    return WindowState(scheme, geometry, layouts, pinned, tuple(recent), controllers, plots)


def _is_path(entry: object) -> bool:
    return isinstance(entry, str) and Path(entry).is_absolute()


def _rewrite(path: Path, how: Callable[[WindowState], WindowState]) -> None:
    """The file is read afresh, since another window may have changed it."""
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        stored = {"version": VERSION, **asdict(how(_read(path)))}
        write_whole(path, json.dumps(stored, indent=2).encode())
