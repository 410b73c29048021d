"""Starts comparisons. They work on forks, so the user's runs stay where they are."""

from steelviz.analysis.compare.comparing import compare
from steelviz.analysis.compare.results import Comparison
from steelviz.analysis.compare.sides import Side
from steelviz.protocol.commands.compare import CompareFile, CompareRuns
from steelviz.session.context import Context, handle
from steelviz.session.variant import Fork, steps_by
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings, differences
from steelviz.sources.opening import open_source
from steelviz.sources.replays import refuse_replay
from steelviz.sources.scripts import is_script


@handle.register
def compare_runs(command: CompareRuns, context: Context) -> None:
    """A fork is compared as if it had differed from the start, and gets its parent's commands."""
    elder, member = context.member(command.first), context.member(command.second)
    first = _copy(elder.run)
    if isinstance(member, Fork) and member.descends_from(elder):
        second = Side(first, _own_settings(_copy(member.run), first), member.run.engine)
    else:
        second = Side(_copy(member.run))

    def work(progress: Progress) -> Comparison:
        return _compare((Side(first), second), command, context, progress)

    context.start_job(command.what, work)


@handle.register
def compare_file(command: CompareFile, context: Context) -> None:
    run = _copy(context.run(command.run))

    def work(progress: Progress) -> Comparison:
        refuse_replay(command.path, "compare")
        if is_script(command.path):
            raise InputError("a script is compared from the command line")
        device = run.spec.device.alias
        (other,) = open_source(
            command.path, [0], None, device, run.engine, controller=command.controller
        )
        controls = {control.name for control in run.scene.controls} & other.options.keys()
        chosen = {n: run.settings[n] for n in controls if run.settings[n] != run.options[n].default}
        sides = Side(other, chosen), Side(run, chosen)
        return _compare(sides, command, context, progress)

    context.start_job(command.what, work)


def _copy(run: Run) -> Run:
    return run.fork(run.timeline.last)


def _compare(
    sides: tuple[Side, Side], asked: CompareRuns | CompareFile, context: Context, progress: Progress
) -> Comparison:
    """The models and the motion are sent first, as the causes take far longer."""
    return compare(
        *sides, asked.seconds, asked.names, progress=progress, interim=context.send_interim
    )


def _own_settings(fork: Run, parent: Run) -> Settings:
    """Return what a fork has that its parent had not at that time, nor would have on its engine."""
    step = max(min(steps_by(parent, fork.time), parent.timeline.last), parent.timeline.first)
    return differences(parent.fork(step, engine=fork.engine).settings, fork.settings)
