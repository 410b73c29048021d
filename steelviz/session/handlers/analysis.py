"""Sets breakpoints, and starts checks, sweeps and tuning."""

import re
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import asdict, replace

from steelviz.analysis.breakpoints import Watch, parse_breakpoint
from steelviz.analysis.findings import Finding, Severity, check_run, has_faults, try_fixes
from steelviz.analysis.rerun import ScriptCall, call_of, confirm_by_rerun
from steelviz.analysis.sweep import error_names, iterations_or_steps, parse_vary, sweep
from steelviz.analysis.trials import Sweep
from steelviz.analysis.tuning.results import TuningResult
from steelviz.analysis.tuning.tuner import tune
from steelviz.protocol.answers import CheckResult
from steelviz.protocol.commands.analysis import (
    CheckRun,
    ReadBreakpoint,
    ReadErrorNames,
    RerunScript,
    SetBreakpoints,
    SweepRun,
    TuneServos,
)
from steelviz.session.context import Context, handle
from steelviz.sim.data.progress import Progress
from steelviz.sim.data.time_range import StepClock, TimeRange
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz_solver import Value

# One NAME=V1,V2... Names and values may hold spaces, so only a value's end ends it.
_AXIS = re.compile(r"[\s;]*([^=]+=\s*(?:[^,=]*,\s*)*[^\s,;]*)[\s;]*")


@handle.register
def read_breakpoint(command: ReadBreakpoint, context: Context) -> str:
    try:
        parse_breakpoint(command.text, context.run(command.run))
    except InputError as error:
        return str(error)
    return ""


@handle.register
def set_breakpoints(command: SetBreakpoints, context: Context) -> dict[str, str]:
    """A watch is kept, since it knows which conditions hold already."""
    session, misfits = context.player.session, {}
    for member in session.members:
        run, parsed = member.run, []
        for text in command.texts if command.run in (None, member.key) else ():
            try:
                parsed.append(parse_breakpoint(text, run))
            except InputError as error:
                misfits[text] = f"“{run.label}” {error}"
        if parsed:
            session.watches.setdefault(run, Watch(())).breakpoints = tuple(parsed)
        else:
            session.watches.pop(run, None)
    return misfits


@handle.register
def start_check(command: CheckRun, context: Context) -> None:
    """A run that is shorter than its scene is checked to the scene's end, as `check` does."""
    original, times = context.run(command.run), command.times
    timeline, since = original.timeline, times.start if times else 0.0
    stop = StepClock(timeline.time, original.dt).steps_of(times).stop if times else None
    run = original.fork(min(stop or timeline.last, timeline.last))

    def work(progress: Progress) -> CheckResult:
        steps = stop or run.step_count + max(round((run.seconds - run.time) / run.dt), 0)
        findings = check_run(run, steps, fixes=False, progress=progress, since=since)
        if times and not findings and run.time <= since:
            raise InputError(f"The run ends at {run.time:.6g} s, before the range.")
        call = None if times else _call_for(run, findings)
        judged = TimeRange(since, run.time) if times else None

        def result_of(found: Sequence[Finding], tried: bool) -> CheckResult:
            result = CheckResult(found, run.time, timeline.branch, tried, call is not None, judged)
            context.services.rerun = None if call is None else (call, result)
            return result

        def offer(found: Sequence[Finding]) -> None:
            context.send_interim(result_of(found, False))

        if has_faults(findings):
            offer(findings)
            findings = try_fixes(run, findings, progress=progress, since=since, offer=offer)
        return result_of(findings, True)

    context.start_job(command.what, work)


@handle.register
def start_rerun(command: RerunScript, context: Context) -> None:
    if context.services.rerun is None:
        raise CancelledError
    call, result = context.services.rerun

    def work(progress: Progress) -> CheckResult:
        findings = confirm_by_rerun(call, result.findings, progress)
        return replace(result, findings=findings, tried=True, can_rerun=False)

    context.start_job(command.what, work)


@handle.register
def read_error_names(command: ReadErrorNames, context: Context) -> tuple[str, ...]:
    return error_names(context.run(command.run))


@handle.register
def start_sweep(command: SweepRun, context: Context) -> None:
    context.player.pause()  # so that the costs are those of the trials alone
    original = context.run(command.run)
    run = original.fork(original.timeline.last)

    def work(progress: Progress) -> Sweep:
        vary = parse_grid(run, command.grid) or iterations_or_steps(run)
        seconds = run.time + run.seconds
        return sweep(run, vary, seconds=seconds, error=command.error, progress=progress)

    context.start_job(command.what, work)


@handle.register
def start_tuning(command: TuneServos, context: Context) -> None:
    run = context.run(command.run).fork()

    def work(progress: Progress) -> TuningResult:
        return tune(run, command.joint, **asdict(command.goal), progress=progress)

    context.start_job(command.what, work)


def parse_grid(run: Run, text: str) -> dict[str, tuple[Value, ...]]:
    """Read any number of NAME=V1,V2..., with spaces or semicolons between them."""
    grid: dict[str, tuple[Value, ...]] = {}
    text = text.strip()
    while text:
        axis = _AXIS.match(text)
        name, values = parse_vary(run, axis[1] if axis else text)
        if name in grid:
            raise InputError(f"{name} is varied twice")
        grid[name], text = values, text[axis.end() :] if axis else ""
    return grid


def _call_for(run: Run, findings: Sequence[Finding]) -> ScriptCall | None:
    """The script is to go as far as it has come, and further if the run was lost."""
    if not (run.capabilities.follows_script and has_faults(findings)):
        return None
    is_lost = any(finding.severity is Severity.ERROR for finding in findings)
    return call_of(run, max(2.0 * run.time, run.time + 1.0) if is_lost else run.time)
