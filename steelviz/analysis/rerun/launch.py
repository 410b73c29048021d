"""Starts a new process for a script, so that nothing of an earlier run can reach this one."""

import json
import subprocess
import sys
import zlib
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from steelviz.analysis.rerun.call import RerunOutcome, ScriptCall
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError
from steelviz.sim.inputs.scripted import ScriptScene
from steelviz.sim.run import Run

_POLL = 0.02  # s
_FOR_ITS_CLEANUP = 5.0  # s
_OVERTIME = 20.0  # s of simulated time that a script may last longer than it did


def call_of(run: Run, seconds: float | None = None) -> ScriptCall:
    """The call that gives this run again, with the user's present settings from its start."""
    scene = run.scene
    if not isinstance(scene, ScriptScene):
        raise InputError(f"only a script can be run again, and {scene.title!r} is none")
    call = ScriptCall(
        path=str(scene.path),
        arguments=tuple(scene.arguments),
        engine=run.engine,
        device=run.spec.device.alias,
        variant=scene.solver,
        seconds=seconds,
        longest=max(2.0 * run.seconds, run.seconds + _OVERTIME),
    )
    return call.with_settings(scene.inputs.overrides(run.settings, run.time))


def checksum_of(run: Run) -> int:
    """Return a checksum of the run's state, which shows whether a script repeats itself."""
    frame = run.frame()
    return zlib.crc32(frame.poses.tobytes() + frame.velocities.tobytes())


def run_again(
    call: ScriptCall, what: str, progress: Progress | None, error: str | None = None
) -> RerunOutcome:
    """Run the script in a new process, and return its findings and a sweep's `error`.

    To cancel, raise from `progress`.
    """
    with TemporaryDirectory(prefix="steelviz-") as name:
        asked, answer, log = (Path(name) / file for file in ("asked", "answer", "log"))
        asked.write_text(json.dumps({"call": asdict(call), "error": error}), encoding="utf-8")
        # -P keeps the working folder off the import path, where the user's files could hide ours.
        command = [sys.executable, "-P", "-m", str(__package__), str(asked), str(answer)]
        with log.open("wb") as output:
            child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        try:
            while child.poll() is None:
                if progress:
                    progress(what, 0, 1)
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL)
        finally:
            _end(child)
        if not answer.exists():
            last = log.read_bytes()[-2000:].decode(errors="replace").strip().splitlines()[-1:]
            words = (f"its process ended with status {child.returncode}", *last)
            return RerunOutcome(refused=": ".join(words))
        return RerunOutcome.from_data(json.loads(answer.read_text(encoding="utf-8")))


def _end(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        child.wait(_FOR_ITS_CLEANUP)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
