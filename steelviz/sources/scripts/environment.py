"""Gives a script its own arguments, import paths, modules and versions of Newton's classes."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import warp as wp

Patches = Mapping[tuple[object, str], Any]  # by an attribute's owner and name

_ABSENT = object()
_BACKEND = "MPLBACKEND"
_plotters: set[object] = set()  # the programs for which it is set


@contextmanager
def plots_in_files(program: object) -> Iterator[None]:
    """Make Matplotlib draw without a window, which would need the main thread.

    Programs can overlap, so the last one to end undoes that.
    """
    if _plotters or _BACKEND not in os.environ:
        _plotters.add(program)
        os.environ.setdefault(_BACKEND, "agg")
    try:
        yield
    finally:
        if _plotters == {program}:
            os.environ.pop(_BACKEND, None)
        _plotters.discard(program)


class ScriptEnvironment:
    """Swaps the process's global state between a script's and the host's at each turn.

    Neither sees the other's. So a script can stay open while the next one loads, and its own
    modules are read anew each time.
    """

    def __init__(
        self, main: ModuleType, argv: Sequence[str], patches: Patches, device: wp.Device
    ) -> None:
        self._patches = {
            (sys, "argv"): list(argv),
            (sys, "path"): [str(Path(argv[0]).resolve().parent), *sys.path],
            (sys, "stdout"): sys.stderr,
            (sys, "dont_write_bytecode"): True,  # which misses a second save within a second
            **patches,
        }
        self._modules = {main.__name__: main}
        self._hidden: dict[str, ModuleType] = {}
        self._folder, self._device = str(Path.cwd()), device
        self._hosts_paths = set(sys.path)
        self._seen: set[str] = set()

    @property
    def files(self) -> list[Path]:
        """The script's file, and those of the modules beside it that it has imported."""
        names = (vars(module).get("__file__") for module in self._modules.values())
        return [Path(name) for name in names if name]

    def enter(self) -> None:
        modules = sys.modules
        self._hidden = {name: modules[name] for name in self._modules if name in modules}
        modules.update(self._modules)
        if len(self._seen) != len(modules):
            self._seen = set(modules)
        self._swap()

    def leave(self) -> None:
        modules = sys.modules
        if len(self._seen) != len(modules):
            self._claim(set(modules) - self._seen)
        for name in self._modules:
            self._modules[name] = modules.pop(name, self._modules[name])
        modules.update(self._hidden)
        self._swap()

    def _claim(self, names: set[str]) -> None:
        """Take the new modules that were found in the script's folder, or on a path of its own."""
        main = next(iter(self._modules.values()))
        homes = {Path(entry).resolve() for entry in set(sys.path) - self._hosts_paths}
        homes.add(Path(str(main.__file__)).resolve().parent)
        for name in names:
            top = name.partition(".")[0]
            spec = getattr(sys.modules.get(top), "__spec__", None)
            if spec is not None and (top in names or top in self._modules):
                places = spec.submodule_search_locations or [spec.origin or ""]
                if any(Path(place).resolve().parent in homes for place in filter(None, places)):
                    self._modules[name] = sys.modules[name]

    def _swap(self) -> None:
        for (owner, name), value in self._patches.items():
            self._patches[owner, name] = vars(owner).get(name, _ABSENT)
            if value is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, value)
        if (folder := os.getcwd()) != self._folder:  # noqa: PTH109
            os.chdir(self._folder)
            self._folder = folder
        if (device := wp.get_device()) is not self._device:
            wp.set_device(self._device)
            self._device = device
