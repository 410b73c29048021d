"""The state behind the window: what is open, where it stands, and what has the focus."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from psygnal import Signal

from steelviz.analysis.outcomes import Hit
from steelviz.protocol.commands import playback
from steelviz.protocol.commands.base import Command, Question
from steelviz.protocol.commands.edits import HandBack
from steelviz.protocol.commands.sources import Open
from steelviz.protocol.commands.worlds import ChooseWorld
from steelviz.protocol.messages import (
    Alive,
    Done,
    Hello,
    Interim,
    Offers,
    SourceChanged,
    Status,
    Told,
    Update,
)
from steelviz.protocol.sources import Request, SceneInfo
from steelviz.protocol.state import (
    Activity,
    Notice,
    NoticeLevel,
    SessionState,
    VariantState,
    compared_with,
    descendants,
)
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.iterations import after_iteration, iteration_count
from steelviz.sim.engines.registry import DEFAULT_ENGINE
from steelviz.workbench.child import Child, ChildProcess
from steelviz.workbench.edit_commands import SettingsEditor
from steelviz.workbench.excepthook import contained
from steelviz.workbench.exports import ExportWriter
from steelviz.workbench.focus import carried_over, plainest
from steelviz.workbench.gallery import read_gallery
from steelviz.workbench.link import ChildLink, Ended
from steelviz.workbench.observable import Observable
from steelviz.workbench.replay_overlays import ReplayOverlays
from steelviz.workbench.reply import Reply
from steelviz.workbench.selection import Selection
from steelviz_solver import Value

_MOST_NOTICES = 3
_LOST = "Only the last picture of this run is left. Restore it, or open a source."

T = TypeVar("T")


class Workbench(Observable):
    """It lives on the window's thread. No method waits for the simulation, but `close`.

    `changed` is for what the user should see at once. The steps of play emit only `updated`.
    """

    updated = Signal()  # there is a new snapshot
    opened = Signal()  # it is of another source, or of one that was read again
    progressed = Signal()  # `activity`, or that of a reply, has changed
    source_changed = Signal(tuple)  # these files of the source have been saved
    world_wanted = Signal(int)  # the viewport is to look at this world
    inspector_wanted = Signal()  # the user has asked to see the selected thing
    offered = Signal(tuple)  # the autosaves that can be restored

    def __init__(
        self, device: str | None = None, start_child: Callable[[], Child] = ChildProcess
    ) -> None:
        self.device = device
        self.link = ChildLink(start_child)
        self.gallery: tuple[SceneInfo, ...] = read_gallery()
        self.focus = 0  # the variant that the panels show
        self.selection = Selection()
        self.world: int | None = None  # the one that is shown alone
        self.iteration: int | None = None  # the viewport shows the rows as this one left them
        self.notices: tuple[Notice, ...] = ()  # until dismissed, or the user tries again
        self.request: Request | None = None  # what the open source came from
        self.wanted: Request | None = None  # the last one asked for, which may have failed
        self.is_lost = False  # the snapshot is the last one of a process that has ended
        self.button_is_down = False  # a button of the mouse, anywhere in the window
        # It is handed an action and the keys of the variants that it closes, or None for all.
        # The window first asks about their unsaved work.
        self.before_leaving: Callable[[Callable[[], None], Collection[int] | None], None] = (
            lambda leave, keys: leave()
        )
        self._snapshot = SessionState()
        self._switched: Request | None = None  # the one on which the user last chose an engine
        self._last_open = 0  # the number of its command
        self._stops_told: set[tuple[int, int]] = set()  # by a variant's key and its branch
        self._wants_trace = False
        self._traced: int | None = None
        self.editor, self.writer = SettingsEditor(self), ExportWriter(self)
        self.ghosting = ReplayOverlays(self)
        self.editor.changed.connect(self.notify)
        self.changed.connect(self._send_trace)

    # What the window reads

    @property
    def snapshot(self) -> SessionState:
        return self._snapshot

    @property
    def variant(self) -> VariantState | None:
        """The focused one."""
        return self.snapshot.variants[self.focus] if self.snapshot.variants else None

    @property
    def key(self) -> int:
        """That of the focused variant. With nothing open it names no run."""
        return self.variant.key if self.variant else 0

    @property
    def pictures(self) -> list[Frame]:
        """What the viewport draws of each variant."""
        frames = [variant.frame for variant in self.snapshot.variants]
        if frames and self.iteration is not None:
            frames[self.focus] = after_iteration(frames[self.focus], self.iteration)
        return self.ghosting.over(frames)

    @property
    def ghosts(self) -> tuple[int, ...]:
        """The variants that are shown together, with a fork, or else as ghosts of one another."""
        return tuple(compared_with(self.snapshot.variants, self.focus))

    @property
    def engine(self) -> str:
        """That of the variants. A fork may have the other."""
        return self.snapshot.variants[0].engine if self.snapshot.variants else DEFAULT_ENGINE

    @property
    def chosen_engine(self) -> str | None:
        """The engine for what is opened next. None while a script's imports have chosen it."""
        request = self.request
        is_script = self.snapshot.capabilities.follows_script
        return (
            request.engine
            if request and is_script and request is not self._switched
            else self.engine
        )

    @property
    def activity(self) -> Activity | None:
        return self.link.activity

    @property
    def loading(self) -> bool:
        return self.snapshot.handled < self._last_open

    @property
    def settled(self) -> bool:
        """Whether the snapshot shows the effect of every command so far."""
        return self.snapshot.handled >= self.link.sent

    def absolute(self, source: str | Path) -> Path:
        """Return the whole path of a file on the machine that simulates. No disk is looked at."""
        place, path = self.link.place, Path(source)
        if place is None or self.link.host is None:
            return path.absolute()
        if path.parts[:1] == ("~",):  # no shell of that machine has seen it
            return Path(place.home, *path.parts[1:])
        return place.folder / path

    def dismiss_notices(self) -> None:
        self.notices = ()

    def tell(self, text: str, severity: NoticeLevel = NoticeLevel.ERROR) -> None:
        distinct = {notice.text: notice for notice in (*self.notices, Notice(text, severity))}
        self.notices = tuple(distinct.values())[-_MOST_NOTICES:]

    # To and from the simulation

    def send(self, command: Command[T]) -> Reply[T]:
        """A command is meant for what the user sees, and is dropped if that has been replaced."""
        if command.needs_source and (self.is_lost or self.variant is None):
            if self.is_lost and not isinstance(command, Question):
                self.tell(_LOST)
            return self.link.dropped(command)
        return self.link.send(command, self.snapshot.opening)

    def cancel(self) -> None:
        """End whatever keeps the simulation busy, when it next reports its progress."""
        self.link.cancel()

    def reconnect(self) -> None:
        if not self.link.is_alive:
            self.dismiss_notices()
            self.link.restart()
            self.progressed.emit()

    def receive(self, timeout: float = 0.0) -> None:
        """Take in the messages that have come, after waiting so long for the first."""
        for message in self.link.messages(timeout):
            with contained(), self.batch():
                self._take(message)

    # Opening and closing

    def open(self, request: Request, again: bool = False, ask: bool = True) -> None:
        """What is open stays open unless the new source loads.

        A source that is opened `again` keeps the focus and the selection, and stays paused.
        There is no need to `ask` where the request carries all of the user's work.
        """
        if ask:
            self.before_leaving(lambda: self._open(request, again), None)
        else:
            self._open(request, again)

    def _open(self, request: Request, again: bool) -> None:
        def succeed(_: None) -> None:
            self.request = request

        with self.batch():
            self.dismiss_notices()
            to_load = replace(request, engine=self.chosen_engine) if again else request
            reply = self.send(Open(to_load, again))
            reply.then(succeed)
            self.wanted, self._last_open = request, reply.number
            self.notify()

    def open_scene(self, scene_id: str) -> None:
        self.open(Request(scene_id, device=self.device, engine=self.chosen_engine))

    def close(self, timeout: float | None = None) -> bool:
        """Finish writing files, and end the child. False if it had to be killed after `timeout`."""
        self.writer.give_up_videos()
        while self.writer.is_writing:
            self.receive(timeout=1.0)
        return self.link.close(timeout)

    # Playback

    def toggle_play(self) -> None:
        """In the past, the variants that an edit would go to play on as new branches."""
        variants = self.snapshot.variants
        self.send(playback.TogglePlay(tuple(variants[index].key for index in self.editor.targets)))

    def toggle_playback(self) -> None:
        """Play what has been recorded, with its drags and edits, and start no branch."""
        self.send(playback.TogglePlay())

    def pause(self) -> None:
        self.send(playback.Pause())

    def step(self, count: int = 1) -> None:
        self.send(playback.TakeSteps(self.key, count))

    def reset(self) -> None:
        self.dismiss_notices()
        self.send(playback.Reset())

    def set_speed(self, speed: float) -> None:
        self.send(playback.SetSpeed(speed))

    def shift_speed(self, notches: int) -> None:
        """Go so many entries up or down in `SPEEDS`."""
        self.send(playback.ShiftSpeed(notches))

    def want_trace(self, wanted: bool) -> None:
        """Trace the focused variant while it plays. Paused and single steps are always traced."""
        self._wants_trace = wanted
        self._send_trace()

    def show_iteration(self, iteration: int) -> None:
        """Pause, and show the rows as so many iterations left them."""
        count = iteration_count(self.variant.frame) if self.variant else 0
        self.iteration = min(max(iteration, 1), count) if count else None
        if self.snapshot.playing:
            self.pause()

    def shift_iteration(self, by: int) -> None:
        if self.variant:
            self.show_iteration((self.iteration or iteration_count(self.variant.frame)) + by)

    # Time, forks and engines

    def seek(self, step_count: int) -> None:
        """Pause where the focused variant had taken so many steps."""
        self.iteration = None
        self.send(playback.Seek(self.key, step_count))

    def seek_time(self, time: float) -> None:
        """Pause at the step that ends at this time or just after. A fork catches up."""
        if variant := self.variant:
            times, dt = variant.frame.timeline.time, variant.frame.settings.get("dt")
            step = int(times.searchsorted(time)) + 1
            if len(times) and time > times[-1] and isinstance(dt, float):
                step = min(len(times) + math.ceil((time - times[-1]) / dt), variant.reach)
            self.seek(step)

    def step_back(self, count: int = 1) -> None:
        self.send(playback.StepBack(self.key, count))

    def go_to(
        self, step: int, variant: int | None = None, body: int | None = None, row: int | None = None
    ) -> None:
        """Show the rows of a step, and select a body or a row's key if one is given."""
        self._point_at(self.focus if variant is None else variant, body, row)
        self.seek(step + 1)

    def fork(
        self,
        settings: Mapping[str, Value] | None = None,
        step: int | None = None,
        engine: str | None = None,
        with_pulls: bool = True,
    ) -> None:
        """Fork the focused variant, to take `step` again; by default, the one that is shown."""
        self.dismiss_notices()
        self.send(playback.ForkRun(self.key, step, dict(settings or {}), engine, with_pulls))

    def close_fork(self, variant: int | None = None) -> None:
        """Close a fork, by default the focused one, with its own. Unsaved work is asked about."""
        variants = self.snapshot.variants
        variant = self.focus if variant is None else variant
        if not variants or variants[variant].fork is None:
            return
        command = playback.CloseFork(variants[variant].key)

        def close() -> None:
            self.send(command)

        self.before_leaving(close, {variants[i].key for i in descendants(variants, variant)})

    def switch_engine(self, engine: str) -> None:
        self._switched = self.request
        self.dismiss_notices()
        self.send(playback.SwitchEngine(engine))

    def hand_back(self) -> None:
        """Give every held body of the focused variant back to the scene."""
        self.send(HandBack(self.key))

    # Focus and selection

    def set_focus(self, index: int) -> None:
        if (before := self.variant) is None or not 0 <= index < len(self.snapshot.variants):
            return
        self.focus = index
        bodies = self.snapshot.variants[index].frame.geometry.bodies.label
        if bodies != before.frame.geometry.bodies.label:  # a row's key is made of indices
            self.selection = Selection(self.selection.body)

    def cycle_focus(self, by: int) -> None:
        self.set_focus((self.focus + by) % max(len(self.snapshot.variants), 1))

    def select_body(self, body: int | None) -> None:
        if body is None or self.variant is None:
            self.selection = Selection()
        else:
            self.selection = Selection(self.variant.frame.geometry.bodies.label[body])

    def select_row(self, key: int | None) -> None:
        """The selected body stays, so that its rows can be picked one after another."""
        self.selection = replace(self.selection, row=key)

    def choose_world(self, world: int | None) -> None:
        """Show one world alone, or with None all of them. The selected body's twin is selected."""
        if world == self.world or (variant := self.variant) is None:
            return
        with self.batch():
            self.world = world
            self.send(ChooseWorld(world))
            if world is not None:
                self.selection = self.selection.in_world(variant, world)
                self.world_wanted.emit(world)

    def back_out(self) -> None:
        """Dismiss the notices, or else leave the iteration, the selection or the chosen world."""
        if self.notices:
            self.dismiss_notices()
        elif self.iteration is not None:
            self.iteration = None
        elif self.selection != Selection():
            self.selection = Selection()
        else:
            self.choose_world(None)

    def _take(self, message: object) -> None:
        match message:
            case Update(state, events):
                if not state.variants:  # a new child has opened nothing yet
                    state = replace(self.snapshot, handled=state.handled, speed=state.speed)
                self._update(state, events)
            case Done():
                self.link.finish(message)
            case Interim(number, answer) if number in self.link.replies:
                self.link.replies[number].give(answer)
            case Told(text, severity):
                self.tell(text, severity)
            case Status() | Alive():
                self.progressed.emit()
            case Hello(gallery):
                self.gallery = gallery
            case Offers(offers):
                self.offered.emit(offers)
            case SourceChanged(files):
                self.source_changed.emit(files)
            case Ended(how):
                self._lose_child(how)

    def _update(self, state: SessionState, events: tuple[Done | Told, ...] = ()) -> None:
        before, outline = self.snapshot, self._outline()
        self._snapshot = state
        self._follow_focus(before)
        self._check_world(state.opening != before.opening and not state.reopened)
        if state.playing and not before.playing:
            self.iteration = None
        if state.hit and state.hits != before.hits:
            self._report_hit(*state.hit)
        self._report_stops()
        for event in events:
            self._take(event)
        if self._outline() != outline:
            self.notify()
        if state.opening != before.opening:
            with contained():
                self.opened.emit()
        self.updated.emit()

    def _outline(self) -> object:
        """Return what of the snapshot is shown at once, also in play."""
        state = self.snapshot
        waits = self.editor.editing, self.loading
        return state.lineup, state.playing, state.speed, state.loop, state.ghosts, waits

    def _follow_focus(self, before: SessionState) -> None:
        state = self.snapshot
        if state.opening != before.opening:
            self.is_lost = False
            focused = before.variants[self.focus].key if before.variants else 0
            if (successor := state.index_of(state.successors.get(focused))) is not None:
                self.focus = successor
            else:
                self.focus, self.selection = plainest(state), Selection()
        elif state.lineup != before.lineup:
            self.focus = carried_over(self.focus, before.variants, state.variants)
            self.editor.edit_all &= state.variants[self.focus].fork is None

    def _check_world(self, is_new_source: bool) -> None:
        count = self.variant.frame.geometry.world_count if self.variant else 1
        if self.world is not None and (is_new_source or count == 1 or self.world >= count):
            self.choose_world(None)

    def _lose_child(self, how: str) -> None:
        """Keep the last picture, which often shows why. Its work is now the autosave's to offer."""
        state = self.snapshot
        was_live, self.is_lost = self.variant is not None and not self.is_lost, bool(state.variants)
        frame = self.variant.frame if self.variant and was_live else None
        when = f" The last step shown was {max(frame.step - 1, 0):,}." if frame else ""
        kept = f" The run is kept on {host.name}." if (host := self.link.host) and frame else ""
        self.tell(how + when + kept)
        self.editor.saved, self._traced = frozenset(), None
        variants = tuple(replace(variant, revision=0) for variant in state.variants)
        self._update(
            replace(
                state,
                variants=variants,
                set_aside={},
                playing=False,
                real_time_factor=None,
                hit=None,
                hits=0,
                handled=self.link.sent,
            )
        )
        self.link.replace_child()
        self.progressed.emit()

    def _send_trace(self) -> None:
        traced = self.key if self._wants_trace and self.variant and not self.is_lost else None
        if traced != self._traced:
            self._traced = traced
            self.send(playback.Trace(traced))

    def _report_stops(self) -> None:
        """Each is told once, however often the user comes back to it."""
        for index, variant in enumerate(self.snapshot.variants):
            stop, line = variant.frame.stopped, (variant.key, variant.frame.timeline.branch)
            if stop and not variant.before_reload and line not in self._stops_told:
                self._stops_told.add(line)
                text = f"“{variant.title}” stopped at step {stop.step}: {stop.reason}"
                trace = stop.traceback or ""
                is_told = not trace or any(trace in notice.text for notice in self.notices)
                self.tell(text if is_told else f"{trace}\n{text}")
                self.focus = index
                if stop.body is not None:
                    self.select_body(stop.body)

    def _report_hit(self, variant: int, hit: Hit) -> None:
        self.tell(f"Breakpoint at step {hit.step:,}: {hit.reason}", NoticeLevel.INFO)
        self._point_at(variant, hit.body, hit.row)

    def _point_at(self, variant: int, body: int | None, row: int | None) -> None:
        self.set_focus(variant)
        if body is not None or row is not None:
            self.select_body(body if body is not None and body >= 0 else None)
            self.select_row(row)
