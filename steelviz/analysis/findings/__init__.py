"""Says in plain words what is wrong with a run, where and when, and which settings cure it.

`inspection` makes one pass over the steps, and hands them in segments to the `detectors`. `causes`
puts what they saw in order, and `fixes` tries their remedies on forks.
"""

from steelviz.analysis.findings.finding import Figure, Finding, Fix, Severity, has_faults
from steelviz.analysis.findings.fixes import check_run, try_fixes
from steelviz.analysis.findings.inspection import Cancelled
from steelviz.sim.data.progress import Progress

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
