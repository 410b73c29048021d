"""The process in which a script runs again. Its arguments are the files for the call and answer."""

import json
import signal
import sys
from dataclasses import asdict
from pathlib import Path

from steelviz.analysis.findings.script_check import ScriptCheck
from steelviz.analysis.rerun.call import Measured, RerunOutcome, ScriptCall
from steelviz.analysis.rerun.launch import checksum_of
from steelviz.analysis.trial_meter import TrialMeter
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.stepping.probe import Probe
from steelviz.sources.scripts import Script


def outcome_of(call: ScriptCall, error: str | None) -> RerunOutcome:
    meters: list[TrialMeter] = []
    seconds = call.longest if call.seconds is None else call.seconds

    def observe(probe: Probe) -> None:
        for meter in meters:
            meter.observe(probe)

    check = ScriptCheck(observe)

    def step(run: Run) -> bool:
        if error is not None and not meters:
            meters.append(TrialMeter(run, error))
        if is_due := run.time + run.dt / 2.0 < seconds:
            check.advance(run)
        return is_due

    choices = ([call.variant], call.settings, call.device, call.engine)
    try:
        [run] = Script(Path(call.path), call.arguments, *choices).play(step, call.seconds is None)
    except InputError as refusal:
        return RerunOutcome(refused=str(refusal))
    findings = check.findings(run)
    measured = {code: Measured(None, figure) for code, figure in check.figures(run).items()}
    measured |= {finding.code: Measured(finding.severity, finding.figure) for finding in findings}
    trial = meters[0].trial({}, findings) if meters else None
    return RerunOutcome(measured, trial, checksum=checksum_of(run))


def main(asked: Path, answer: Path) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # the script's `finally` blocks run
    request = json.loads(asked.read_text(encoding="utf-8"))
    outcome = outcome_of(ScriptCall(**request["call"]), request["error"])
    answer.write_text(json.dumps(asdict(outcome), default=float), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
