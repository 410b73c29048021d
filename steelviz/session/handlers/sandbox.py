"""Carries out the sandbox's commands, and remembers how each is taken back."""

from collections.abc import Callable

import numpy as np

from steelviz.protocol.commands.sandbox import (
    AddMesh,
    AddRobot,
    AddSolid,
    ChangeJoint,
    CopyWorlds,
    DeleteBody,
    DuplicateBody,
    JoinBodies,
    LowerBody,
    MoveBody,
    PutBody,
    ReadJoints,
    RemoveJoint,
    ResizeBody,
    Reverse,
    SandboxJoint,
)
from steelviz.session.context import Context, handle
from steelviz.session.sandbox_commands import (
    SandboxAction,
    lowering,
    moving,
    putting,
    rearranging,
    resizing,
)
from steelviz.session.spawn_point import place_for_duplicate, place_for_robot, place_for_solid
from steelviz.sim.data.world_labels import labels_of
from steelviz.sim.errors import InputError
from steelviz.sim.settings.overrides import WORLD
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
def add_mesh(command: AddMesh, context: Context) -> str:
    place = place_for_solid(context.run(command.run).frame(), command.aim, 0.0)
    return _add(command.run, lambda sandbox: sandbox.add_mesh(command.path, place), context)


@handle.register
def duplicate_body(command: DuplicateBody, context: Context) -> str:
    frame, label = context.run(command.run).frame(), command.label
    if label not in frame.geometry.bodies.label:
        raise InputError(f"there is no body {label!r}")
    place = place_for_duplicate(frame, frame.geometry.bodies.label.index(label))
    return _add(command.run, lambda sandbox: sandbox.duplicate(label, place), context)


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
def put_body(command: PutBody, context: Context) -> None:
    _do(command.run, putting(command.label, command.numbers), context)


@handle.register
def lower_body(command: LowerBody, context: Context) -> None:
    _do(command.run, lowering(command.label), context)


@handle.register
def resize_body(command: ResizeBody, context: Context) -> None:
    _do(command.run, resizing(command.label, command.size), context)


@handle.register
def join_bodies(command: JoinBodies, context: Context) -> str:
    described = command.kind, command.body, command.to, command.at, command.axis
    return _add(command.run, lambda sandbox: sandbox.join(*described), context)


@handle.register
def change_joint(command: ChangeJoint, context: Context) -> str:
    def change(sandbox: Sandbox) -> str:
        label, at = command.label, command.at
        if at is not None:
            at = np.where(np.isnan(at), sandbox.joint(label).anchor[:3], at)
        return sandbox.change_joint(
            label, command.kind, command.to, at, command.axis, closes_loop=command.closes_loop
        )

    return _add(command.run, change, context)


@handle.register
def remove_joint(command: RemoveJoint, context: Context) -> None:
    _do(command.run, rearranging(lambda sandbox: sandbox.remove_joint(command.label)), context)


@handle.register
def read_joints(command: ReadJoints, context: Context) -> list[SandboxJoint]:
    run = context.run(command.run)
    closes = dict(
        zip(
            labels_of(run.geometry)["joint"], run.geometry.joints.closes_loop.tolist(), strict=False
        )
    )
    return [
        SandboxJoint(j.label, j.kind, j.body, j.to or WORLD, j.anchor[:3], j.axis, closes[j.label])
        for j in Sandbox(run).joints
        if j.label in closes
    ]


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
