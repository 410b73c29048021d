"""Carries out the sandbox's commands, and remembers how each is taken back."""

from collections.abc import Callable

from steelviz.protocol.commands.sandbox import (
    AddRobot,
    AddSolid,
    CopyWorlds,
    DeleteBody,
    MoveBody,
    Reverse,
)
from steelviz.session.context import Context, handle
from steelviz.session.sandbox_commands import SandboxAction, moving, rearranging
from steelviz.session.spawn_point import place_for_robot, place_for_solid
from steelviz.sources.sandbox import Sandbox


@handle.register
def add_solid(command: AddSolid, context: Context) -> str:
    place = place_for_solid(context.run(command.run).frame(), command.aim, command.size)
    return _add(
        command.run, lambda sandbox: sandbox.add(command.kind, place, command.size), context
    )


@handle.register
def add_robot(command: AddRobot, context: Context) -> str:
    place = place_for_robot(context.run(command.run).frame(), command.aim)
    return _add(command.run, lambda sandbox: sandbox.add_robot(command.path, place), context)


@handle.register
def delete_body(command: DeleteBody, context: Context) -> None:
    _do(command.run, rearranging(lambda sandbox: sandbox.delete(command.label)), context)


@handle.register
def copy_worlds(command: CopyWorlds, context: Context) -> None:
    _do(command.run, rearranging(lambda sandbox: sandbox.copy(command.worlds)), context)


@handle.register
def move_body(command: MoveBody, context: Context) -> None:
    _do(command.run, moving(command.label, command.start, command.end), context)


@handle.register
def reverse(command: Reverse, context: Context) -> None:
    reversals, number = context.player.reversals, command.number
    reversals[number] = context.player.build(context.index(command.run), reversals[number])


def _add(key: int, add: Callable[[Sandbox], str], context: Context) -> str:
    labels: list[str] = []
    _do(key, rearranging(lambda sandbox: labels.append(add(sandbox))), context)
    return labels[0]


def _do(key: int, action: SandboxAction, context: Context) -> None:
    player = context.player
    player.reversals[context.number] = player.build(context.index(key), action)
