"""Finds fixes for a script by running it again with each remedy."""

from collections.abc import Sequence
from dataclasses import replace

from steelviz.analysis.findings.finding import Finding, Fix, assignments
from steelviz.analysis.findings.fix_trials import is_worse
from steelviz.analysis.findings.fixes import search_fixes
from steelviz.analysis.rerun.call import RerunOutcome, ScriptCall
from steelviz.analysis.rerun.launch import run_again
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError
from steelviz.sim.settings.options import Settings

_ROUNDS = 3  # for a script that does not repeat itself, where one run could pass by chance


def confirm_by_rerun(
    call: ScriptCall, findings: Sequence[Finding], progress: Progress | None = None
) -> list[Finding]:
    """Return the findings, each with a fix if running the script again confirmed one.

    A suggestion is tried first, and none is left afterwards. To cancel, raise from `progress`.
    """
    fixes = search_fixes(findings, _Reruns(call, findings, progress).fix)
    return [
        replace(each, fix=fixes.get(each.code), suggestion=None, tried_on="") for each in findings
    ]


class _Reruns:
    def __init__(
        self, call: ScriptCall, findings: Sequence[Finding], progress: Progress | None
    ) -> None:
        self._call, self._findings, self._progress = call, findings, progress
        self._outcomes: dict[tuple[frozenset[object], int], RerunOutcome] = {}

    def fix(self, finding: Finding, settings: Settings) -> Fix | None:
        """Return a fix if the fault shows in every unchanged run, and in none with `settings`."""
        code, first = finding.code, self._unchanged(0).faults.get(finding.code)
        if first is None:
            return None
        for number in range(1 if first.figure == finding.figure else _ROUNDS):
            if code not in self._unchanged(number).faults:
                return None
            outcome = self._outcome(settings, number)
            if outcome.refused or code in outcome.faults or self._is_worse(outcome):
                return None
        after = self._outcome(settings, 0).measured.get(code)
        figure = after.figure if after else replace(finding.figure, value=0.0)
        return Fix(settings, finding.figure, figure)

    def _is_worse(self, outcome: RerunOutcome) -> bool:
        return any(
            is_worse(code, fault.severity, fault.figure, self._findings)
            for code, fault in outcome.faults.items()
        )

    def _unchanged(self, number: int) -> RerunOutcome:
        outcome = self._outcome({}, number)
        if outcome.refused:
            raise InputError(f"the script could not be run again: {outcome.refused}")
        return outcome

    def _outcome(self, settings: Settings, number: int) -> RerunOutcome:
        key = frozenset[object](settings.items()), number
        if key not in self._outcomes:
            what = f"Running the script with {', '.join(assignments(settings)) or 'no change'}"
            call = self._call.with_settings(settings)
            self._outcomes[key] = run_again(call, what, self._progress)
        return self._outcomes[key]
