"""How many threads this process may keep busy. No result depends on that number."""

import ctypes
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from numbers import Integral
from pathlib import Path, PurePosixPath

VARIABLE = "STEELVIZ_THREADS"
MOST_THREADS = 256

# Native code reads it at each launch, so a captured graph obeys a change. It is 0 until it is set.
LIMIT = ctypes.c_int(0)


def get_threads() -> int:
    """Return the most threads that a step on the CPU uses."""
    if not LIMIT.value:
        set_threads(None)
    return LIMIT.value


def set_threads(count: int | None) -> None:
    """Set the most threads for this process. A solver divides its worlds when it is built.

    None is the default: `STEELVIZ_THREADS`, or else every core that the process may use.
    """
    name, given = "threads", object() if isinstance(count, bool) else count
    if count is None:
        name, text = VARIABLE, os.environ.get(VARIABLE, "").strip()
        given = int(text) if text.isdecimal() else text or min(usable_cores(), MOST_THREADS)
    if not (isinstance(given, Integral) and 1 <= int(given) <= MOST_THREADS):
        shown = given if count is None else count
        raise ValueError(f"{name} must be a whole number from 1 to {MOST_THREADS}, not {shown!r}")
    LIMIT.value = int(given)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Set the most threads for a while."""
    before = LIMIT.value
    set_threads(count)
    try:
        yield
    finally:
        LIMIT.value = before


def usable_cores(root: Path = Path("/")) -> int:
    """Count the cores of the process's affinity, or those that its CPU quota can keep busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *(math.ceil(quota) for quota in _quotas(root) if quota > 0.0)])


def _quotas(root: Path) -> Iterator[float]:
    """Yield the quota, in cores, of each control group that the process is within."""
    groups, mount = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    for line in groups.read_text(errors="replace").splitlines() if groups.exists() else ():
        _, controllers, name = line.split(":", 2)
        if "cpu" in controllers.split(","):  # the first version of control groups
            top, files = mount / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        elif not controllers:
            top, files = mount, ["cpu.max"]
        else:
            continue
        own = PurePosixPath(name.lstrip("/"))
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # it has no quota, or one of "max"
                quota, period = " ".join((top / group / file).read_text() for file in files).split()
                yield int(quota) / int(period)
