"""Python runs this at the start of every process of a job that `steelviz record` has started.

That may be any Python, with or without steelviz, and its program may set things up before it
imports Warp. So this imports nothing of weight. It waits until the program imports Warp or a Steel
solver, and loads the recorder when the first solver is made.
"""

from __future__ import annotations

import functools
import importlib
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any

_SOLVERS = ("newton._src.solvers.steel.solver_steel", "steelviz_solver.solver")


class _Hooks:
    """An import finder, which finds what the others find and hooks three modules as they load."""

    def __init__(self) -> None:
        self._job: Any = None
        self._has_failed = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "warp" and name not in _SOLVERS:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is not None and spec.loader is not None:
            self._after_loading(name, spec.loader)
        return spec

    def _after_loading(self, name: str, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: Any) -> None:
            execute(module)
            if module.__name__ == name:
                loader.exec_module = execute
                if hasattr(module, "SolverSteel"):
                    self._hook_solver(module.SolverSteel)
                elif hasattr(module, "capture_launch"):
                    module.capture_launch = self._launching(module.capture_launch)

        loader.exec_module = exec_module

    def _launching(self, launch: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(launch)
        def capture_launch(graph: Any, *arguments: Any, **keywords: Any) -> None:
            launch(graph, *arguments, **keywords)
            if self._job is not None:
                self._job.after_launch(graph.device)

        return capture_launch

    def _hook_solver(self, kind: Any) -> None:
        construct = kind.__init__

        @functools.wraps(construct)
        def initialize(solver: Any, *arguments: Any, **options: Any) -> None:
            construct(solver, *arguments, **options)
            if self._job is None and not self._has_failed:
                self._load()
            if self._job is not None:
                self._job.add(solver, kind)

        kind.__init__ = initialize

    def _load(self) -> None:
        try:
            self._job = importlib.import_module("steelviz.flight.job").start()
        except (ImportError, SyntaxError, AttributeError, TypeError, KeyError) as error:
            self._has_failed = True  # this Python lacks steelviz, or has another Newton
            print(f"steelviz: {sys.executable} is not recorded: {error!r}", file=sys.stderr)


def _start() -> None:
    """Leave the import path as it would have been, and run the module that this one has hidden."""
    here = os.path.dirname(__file__)  # noqa: PTH120, as pathlib takes 10 ms to import
    sys.path[:] = [entry for entry in sys.path if entry != here]
    if "STEELVIZ_RECORD" in os.environ:
        sys.meta_path.insert(0, _Hooks())
    own = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


if __name__ == "sitecustomize":
    _start()
