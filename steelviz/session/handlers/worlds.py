"""Carries out the commands for the worlds of a run."""

from steelviz.protocol.commands.worlds import ChooseWorld, LookAtWorlds
from steelviz.session.context import Context, handle


@handle.register
def choose_world(command: ChooseWorld, context: Context) -> None:
    context.player.world_view.chosen = command.world


@handle.register
def look_at_worlds(command: LookAtWorlds, context: Context) -> None:
    context.player.world_view.look = command
