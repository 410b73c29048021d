"""Opens sources, lays replays over them, and starts the autosave."""

import time
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path

from platformdirs import user_state_path

from steelviz.protocol.commands.sources import (
    CheckSource,
    DiscardOffer,
    LayOver,
    Open,
    StartAutosave,
    TakeOff,
)
from steelviz.protocol.sources import Request
from steelviz.protocol.state import NoticeLevel
from steelviz.session.context import Context, handle
from steelviz.session.files.file_watcher import controller_suspects, suspects
from steelviz.session.loading import load, load_again, recover
from steelviz.session.variant import Fork
from steelviz.sim.errors import InputError
from steelviz.sources import opening, replays
from steelviz.sources.source_files import files_of


@handle.register
def check_source(command: CheckSource, context: Context) -> str:
    request = command.request
    try:
        opening.check_source(
            request.source,
            request.variants,
            request.settings,
            request.device,
            request.engine,
            request.controller,
        )
    except InputError as error:
        return str(error)
    return ""


@handle.register
def open_source(command: Open, context: Context) -> None:
    if context.number != context.services.newest_open:  # the user has picked another since
        raise CancelledError
    player, request, began = context.player, command.request, time.time_ns()
    context.progress(f"Opening {request.source}")
    context.services.watcher.follow(())
    try:
        _open(request, command.again, context)
    finally:
        files = files_of(player.session.runs[0].scene) if player.session.runs else []
        opened = player.request
        if opened is not request and (opened is None or opened.source == request.source):
            if opened is None or opened.controller == request.controller:
                files += suspects(Path(request.source), files)
            if request.controller:
                files += controller_suspects(Path(request.controller))
        context.services.watcher.follow(files, began)


@handle.register
def lay_over(command: LayOver, context: Context) -> None:
    members, under = context.player.session.members, context.member(command.run)
    while isinstance(under, Fork):  # a fork may be closed
        under = under.parent
    context.progress(f"Reading {command.path.name}")
    tiles = [index for index, member in enumerate(members) if not isinstance(member, Fork)]
    labels = [members[index].run.label for index in tiles]
    ghosts = replays.lay_over(command.path, labels, tiles.index(members.index(under)))
    context.player.lay_over(replace(ghost, over=tiles[ghost.over]) for ghost in ghosts)


@handle.register
def take_off(command: TakeOff, context: Context) -> None:
    player = context.player
    player.ghosts = tuple(ghost for ghost in player.ghosts if command.key not in (None, ghost.key))


@handle.register
def start_autosave(command: StartAutosave, context: Context) -> None:
    context.services.autosaver.start(command.root or user_state_path("steelviz") / "autosave")


@handle.register
def discard_offer(command: DiscardOffer, context: Context) -> None:
    context.services.autosaver.discard(command.offer)


def _open(request: Request, again: bool, context: Context) -> None:
    player, services = context.player, context.services

    def is_overtaken() -> bool:
        return services.newest_open > max(context.number, services.worker.handled)

    if request.recovered and request.is_reload:
        session = load_again(player.session, request, context.progress)
    elif request.recovered:
        session = recover(services.autosaver.find(request.recovered), request, context.progress)
    else:
        session = load(request, context.progress, context.tell, is_overtaken)
    if request.is_reload and player.request and player.request.source == request.source:
        note = player.reload(session, request.saved, _controller_event(player.request, request))
        context.tell(f"{_what_changed(player.request, request)}.{note}", NoticeLevel.INFO)
    else:
        player.open(session, again)
    player.request, player.opening = request, context.number


def _controller_event(before: Request, now: Request) -> str | None:
    if now.controller == before.controller:
        return None
    verb = "attaching" if now.controller else "detaching"
    return f"{verb} {Path(now.controller or before.controller or '').name}"


def _what_changed(before: Request, now: Request) -> str:
    source = Path(now.source).name
    if now.controller is None and before.controller:
        return f"Detached {Path(before.controller).name}"
    if now.controller is None:
        return f"Reloaded {source}"
    controller = Path(now.controller).name
    is_new = now.controller != before.controller
    return f"Attached {controller}" if is_new else f"Reloaded {source} and {controller}"
