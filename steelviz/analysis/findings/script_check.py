"""Judges each step of a script as it is taken, so that it does not matter what history keeps."""

from steelviz.analysis.findings.finding import Figure, Finding, Severity
from steelviz.analysis.findings.inspection import Inspection, Observe
from steelviz.sim.run import Run


class ScriptCheck:
    """Checks a script's runs. `Script.play` must take every step through `advance`.

    Steps before the time `since` are not judged.
    """

    def __init__(self, observe: Observe | None = None, *, since: float = 0.0) -> None:
        self.skipped_solver: int | None = None  # the first at which the script was cut short
        self._observe, self._since = observe, since
        self._inspections: dict[Run, Inspection] = {}

    def advance(self, run: Run) -> None:
        """Take one step, and judge it."""
        if run.time + run.dt / 2.0 < self._since:
            run.advance()
        else:
            self._inspection(run).take_step()

    def findings(self, run: Run) -> list[Finding]:
        """Return one solver's findings, once the script has ended."""
        inspection = self._inspection(run)
        inspection.finish()
        findings = inspection.findings()
        if self.skipped_solver is not None and run is next(reversed(self._inspections)):
            findings.append(_solvers_not_judged(self.skipped_solver, run))
        return findings

    def figures(self, run: Run) -> dict[str, Figure]:
        """Return every measured figure, by the code of its kind of fault."""
        return self._inspection(run).collector.figures()

    def _inspection(self, run: Run) -> Inspection:
        if run not in self._inspections:
            self._inspections[run] = Inspection(
                run, 0, self._observe, since=min(self._since, run.time)
            )
        return self._inspections[run]


def _solvers_not_judged(first: int, last_run: Run) -> Finding:
    return Finding(
        code="steps-not-judged",
        severity=Severity.WARNING,
        title="Some steps were not judged",
        message=f"The script was ended as it came to solver {first}, for which there is no room. "
        f"The steps until then were judged. To judge that solver, give --variant {first}.",
        step=last_run.step_count,
        time=last_run.time,
        worst_step=max(last_run.step_count - 1, 0),
        figure=Figure("first solver not judged", first),
    )
