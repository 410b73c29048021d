"""Reports the search for fixes as one task, whose progress never goes back."""

from collections.abc import Sequence

from steelviz.analysis.findings.finding import Finding, Severity
from steelviz.sim.data.progress import Progress

_TOTAL = 1000


class SearchProgress:
    """Each fault has an equal share, which its remedies divide. A fix completes the share."""

    def __init__(self, findings: Sequence[Finding], progress: Progress | None) -> None:
        self._progress = progress
        self._shares = {f.code: 0.0 for f in findings if f.severity is not Severity.INFO}

    def __call__(self, what: str, done: int = 0, total: int = 0) -> None:
        """Report some work. Its own progress is told in words."""
        if self._progress:
            overall = sum(self._shares.values()) / max(len(self._shares), 1)
            words = f"{what} ({done / total:.0%})" if total else what
            self._progress(words, round(_TOTAL * overall), _TOTAL)

    def reach(self, finding: Finding, share: float) -> None:
        if finding.code in self._shares:
            self._shares[finding.code] = max(self._shares[finding.code], min(share, 1.0))

    def name(self, finding: Finding, remedy: int, remedies: int) -> str:
        """Say where in the search a trial is. Remedies count from 0."""
        codes = list(self._shares)
        fault = f" for fault {codes.index(finding.code) + 1} of {len(codes)}"
        return f"remedy {remedy + 1} of {remedies}{fault if len(codes) > 1 else ''}"
