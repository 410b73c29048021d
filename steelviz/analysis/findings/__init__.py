"""Says in plain words what is wrong with a run, where and when, and which settings cure it.

`inspection` makes one pass over the steps, and hands them in segments to the `detectors`. `causes`
puts what they saw in order, and `fixes` tries their remedies on forks. Those need Warp and Newton,
and load on first use, so that the window can show a `Finding` without them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from steelviz.analysis.findings.finding import Figure, Finding, Fix, Severity, has_faults
from steelviz.sim.data.progress import Progress

if TYPE_CHECKING:
    from steelviz.analysis.findings.fixes import check_run, try_fixes
    from steelviz.analysis.findings.inspection import Cancelled
else:
    _NEED_WARP = {"Cancelled": "inspection", "check_run": "fixes", "try_fixes": "fixes"}

    def __getattr__(name: str) -> Any:
        if name not in _NEED_WARP:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_NEED_WARP[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_NEED_WARP})


__all__ = [
    "Cancelled",
    "Figure",
    "Finding",
    "Fix",
    "Progress",
    "Severity",
    "check_run",
    "has_faults",
    "try_fixes",
]
