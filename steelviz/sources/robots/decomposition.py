"""Splits meshes into convex parts, side by side in child processes, and caches them on disk."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from steelviz.formats.files import write_whole
from steelviz.sim.data.progress import report_progress
from steelviz.sim.errors import InputError

Points = NDArray[np.float64]

_CHILD = Path(__file__).with_name("coacd_child.py")
_PARAMETERS = {  # a narrower search than CoACD's own; a shallower one gives far more parts
    "threshold": 0.05,
    "mcts_nodes": 8,
    "mcts_iterations": 24,
    "mcts_max_depth": 3,
    "preprocess_resolution": 40,
    "resolution": 1000,
    "seed": 0,
}
_POLL = 0.1  # s between two reports of progress, each a chance to cancel


@dataclass(frozen=True, eq=False)
class Splitting:
    """One mesh that is to be split."""

    name: str
    vertices: Points
    faces: NDArray[np.int64]
    most_parts: int = 0  # no limit

    @property
    def parameters(self) -> str:
        return json.dumps({**_PARAMETERS, "max_convex_hull": self.most_parts or -1})

    @cached_property
    def cache_file(self) -> Path:
        heading = f"{version('coacd')} {self.parameters} {len(self.vertices)}".encode()
        digest = hashlib.sha256(heading + self.vertices.tobytes() + self.faces.tobytes())
        return cache_folder() / f"{digest.hexdigest()}.npz"


def cache_folder() -> Path:
    return user_cache_path("steelviz") / "convex_parts"


def decompose(splittings: Sequence[Splitting]) -> list[list[Points]]:
    """Return the vertices of each mesh's parts. A mesh on which CoACD fails has none."""
    distinct = {each.cache_file: each for each in splittings}
    parts = {file: _read(file) for file in distinct}
    if waiting := [each for file, each in distinct.items() if not parts[file]]:
        for each, result in _run(waiting):
            parts[each.cache_file] = _read(result)
            with suppress(OSError, InputError):  # a cache that cannot be written only costs time
                cache_folder().mkdir(parents=True, exist_ok=True)
                write_whole(each.cache_file, result.read_bytes())
    return [parts[each.cache_file] for each in splittings]


def _read(file: Path) -> list[Points]:
    try:
        with file.open("rb") as stream, np.load(stream) as arrays:
            return [arrays[name] for name in arrays.files]
    except (OSError, ValueError, EOFError, BadZipFile):
        return []


def _run(waiting: list[Splitting]) -> Iterator[tuple[Splitting, Path]]:
    """Yield each mesh with the file of its parts, as its process ends."""
    total, cores = len(waiting), _core_count()
    running: dict[subprocess.Popen[bytes], tuple[Splitting, Path]] = {}
    with TemporaryDirectory() as folder, ExitStack() as children:
        while waiting or running:
            while waiting and len(running) < cores:
                each = waiting.pop(0)
                result = Path(folder, each.cache_file.name)
                running[children.enter_context(_child(each, result))] = each, result
            oldest = next(iter(running))
            what = f"Splitting {running[oldest][0].name} into convex parts"
            report_progress(what, total - len(waiting) - len(running), total)
            with suppress(subprocess.TimeoutExpired):
                oldest.wait(_POLL)
            yield from [running.pop(child) for child in list(running) if child.poll() is not None]
    report_progress("Building", total, total)


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def _child(each: Splitting, result: Path) -> Iterator[subprocess.Popen[bytes]]:
    mesh = result.with_suffix(".mesh.npz")
    np.savez(mesh, vertices=each.vertices, faces=each.faces, parameters=each.parameters)
    with subprocess.Popen(
        [sys.executable, "-P", _CHILD, mesh, result],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OMP_NUM_THREADS": "1"},  # with more, the parts vary from run to run
    ) as child:
        try:
            yield child
        finally:
            child.kill()
