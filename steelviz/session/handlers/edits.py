"""Carries out changes of settings, and drags."""

from steelviz.analysis.repair import repair_overflow
from steelviz.protocol.commands.edits import (
    Edit,
    HandBack,
    Hold,
    LetGo,
    Place,
    Pull,
    RepairOverflow,
    SetDown,
    Turn,
    UseTrial,
)
from steelviz.protocol.state import NoticeLevel
from steelviz.session import sandbox_commands
from steelviz.session.context import Context, handle
from steelviz.sim.run import Run
from steelviz.sim.settings.overrides import is_edit


@handle.register
def edit(command: Edit, context: Context) -> None:
    members = context.player.session.members
    changes = [(i, n, value) for key, n, value in command.changes for i in context.indices([key])]
    for index, _, _ in changes:
        members[index].require_live()
    context.player.edit(changes)
    for index in {index for index, name, _ in changes if is_edit(name)}:
        members[index].note_work()


@handle.register
def use_trial(command: UseTrial, context: Context) -> None:
    context.player.repeat(context.index(command.run), command.settings)
    if any(map(is_edit, command.settings)):
        context.member(command.run).note_work()


@handle.register
def repair(command: RepairOverflow, context: Context) -> None:
    run = _live_run(command.run, context)
    sizes = repair_overflow(run)
    context.player.stand_at(context.index(command.run))
    raised = " and ".join(f"{name} to {size:,}" for name, size in sizes.items())
    context.tell(f"Raised {raised}, and took step {run.step_count - 1:,} again.", NoticeLevel.INFO)


@handle.register
def hold(command: Hold, context: Context) -> None:
    _live_run(command.run, context).hold(command.body, command.pose)


@handle.register
def set_down(command: SetDown, context: Context) -> None:
    sandbox_commands.set_down(_live_run(command.run, context), command.body, command.pose)


@handle.register
def pull(command: Pull, context: Context) -> None:
    _live_run(command.run, context).pull(command.body, command.local_point, command.target)


@handle.register
def turn(command: Turn, context: Context) -> None:
    _live_run(command.run, context).turn(command.body, command.quaternion)


@handle.register
def place(command: Place, context: Context) -> None:
    _live_run(command.run, context).place(command.joint, command.dof, command.position)


@handle.register
def let_go(command: LetGo, context: Context) -> None:
    _live_run(command.run, context).let_go()


@handle.register
def hand_back(command: HandBack, context: Context) -> None:
    run = _live_run(command.run, context)
    for body in run.held:
        run.release(body)


def _live_run(key: int, context: Context) -> Run:
    member = context.member(key)
    member.require_live()
    return member.run
