"""The state behind the window: what is open, where it stands, and what has the focus."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

from steelviz.analysis.breakpoints import Hit
from steelviz.session.jobs import Job
from steelviz.session.loading import Request, load
from steelviz.session.playback import Player
from steelviz.session.state import (
    Activity,
    Notice,
    NoticeLevel,
    SessionState,
    VariantState,
    compared_with,
    descendants,
)
from steelviz.session.worker import Command, Worker
from steelviz.sim.data.frame import Frame
from steelviz.sim.engines.registry import DEFAULT_ENGINE
from steelviz.sim.run import Run
from steelviz.workbench.edit_commands import SettingsEditor
from steelviz.workbench.files.export import ExportWriter
from steelviz.workbench.files.replay_overlays import ReplayOverlays
from steelviz.workbench.focus import carried_over, plainest
from steelviz.workbench.panels.rows.heat_map import after_iteration, iteration_count
from steelviz.workbench.selection import Selection
from steelviz_solver import Value

SPEEDS = (0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
_MOST_NOTICES = 3

T = TypeVar("T")


class Workbench:
    """It lives on the window's thread. No method waits for the simulation, but `close`."""

    def __init__(self, device: str | None = None) -> None:
        self.device = device
        self.snapshot = SessionState()
        self.focus = 0  # the variant that the panels show
        self.selection = Selection()
        self.iteration: int | None = None  # the viewport shows the rows as this one left them
        self.notices: tuple[Notice, ...] = ()  # until dismissed, or the user tries again
        self.request: Request | None = None  # what the open source came from
        # It is handed an action and the keys of the variants that it closes, or None for all.
        # The window first asks about their unsaved work.
        self.before_leaving: Callable[[Callable[[], None], Collection[int] | None], None] = (
            lambda leave, keys: leave()
        )
        self._inbox: SimpleQueue[Notice] = SimpleQueue()
        self._worker = Worker(self._inbox.put)
        self.editor, self.writer = SettingsEditor(self), ExportWriter(self)
        self.ghosting = ReplayOverlays(self)
        self.wanted: Request | None = None  # the last one asked for, which may have failed
        self._switched: Request | None = None  # the one on which the user last chose an engine
        self._last_open = 0  # its number among the commands sent
        self._stops_told: set[tuple[int, int]] = set()  # by a variant's key and its branch
        self._wants_trace = False
        self._traced: tuple[int, ...] = ()

    # What the window reads

    @property
    def variant(self) -> VariantState | None:
        """The focused one."""
        return self.snapshot.variants[self.focus] if self.snapshot.variants else None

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
        return self._worker.activity

    @property
    def loading(self) -> bool:
        return self.snapshot.handled < self._last_open

    @property
    def settled(self) -> bool:
        """Whether the snapshot shows the effect of every command so far."""
        return self.snapshot.handled == self._worker.sent

    def poll(self) -> None:
        """Take the worker's newest snapshot."""
        before, self.snapshot = self.snapshot, self._worker.take()
        if self.snapshot.opening != before.opening:
            places = {variant.key: index for index, variant in enumerate(self.snapshot.variants)}
            focused = before.variants[self.focus].key if before.variants else 0
            if (successor := self.snapshot.successors.get(focused)) in places:
                self.focus = places[successor]
            else:
                self.focus, self.selection = plainest(self.snapshot), Selection()
        elif self.snapshot.lineup != before.lineup:
            self.focus = carried_over(self.focus, before.variants, self.snapshot.variants)
            self.editor.edit_all &= self.snapshot.variants[self.focus].fork is None
        if (numbering := self.snapshot.numbering) != before.numbering and before.variants:
            self._worker.send(lambda player: player.numbering.forget_before(numbering))
        if self.snapshot.playing and not before.playing:
            self.iteration = None
        if self.snapshot.hit and not (before.hit and before.hit[1] is self.snapshot.hit[1]):
            self._report_hit(*self.snapshot.hit)
        self.ghosting.poll()
        self._report_stops()
        arrived = [self._inbox.get() for _ in range(self._inbox.qsize())]
        distinct = {notice.text: notice for notice in (*self.notices, *arrived)}
        self.notices = tuple(distinct.values())[-_MOST_NOTICES:]
        traced = (self.focus,) if self._wants_trace else ()
        if traced != self._traced:
            self._traced = traced
            self._worker.send(lambda player: player.trace(traced))

    def dismiss_notices(self) -> None:
        self.notices = ()

    def tell(self, text: str, severity: NoticeLevel = NoticeLevel.ERROR) -> None:
        """Post a notice. Any thread may."""
        self._inbox.put(Notice(text, severity))

    # Work for the worker

    def send(self, command: Command, what: str = "Working") -> int:
        """A command is meant for what the user sees, and is dropped if that has been replaced.

        Returns its number, which `snapshot.handled` reaches once it is done.
        """
        self._worker.send(self._for_what_is_shown(command), what)
        return self._worker.sent

    def ask(self, question: Callable[[Run], T], what: str, variant: int | None = None) -> Future[T]:
        """Put a question to a run, by default the focused one.

        The future is cancelled if the question is dropped, cancelled or fails.
        """
        index = self.focus if variant is None else variant
        return self.consult(lambda player: question(player.session.runs[index]), what)

    def consult(self, question: Callable[[Player], T], what: str) -> Future[T]:
        return self._worker.ask(self._for_what_is_shown(question), what)

    def start_job(self, job: Job) -> None:
        self._worker.start_job(job)

    def progress(self, what: str, done: int = 0, total: int = 0) -> None:
        """For a command to call. It raises once the command has been cancelled."""
        self._worker.report_progress(what, done, total)

    def cancel(self) -> None:
        self._worker.cancel()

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
        self.dismiss_notices()
        self.wanted = request
        to_load = replace(request, engine=self.chosen_engine) if again else request

        def is_overtaken() -> bool:
            return self.loading and request is not self.wanted

        def command(player: Player) -> None:
            if request is self.wanted:  # else the user has picked another since
                session = load(to_load, self.progress, self.tell, is_overtaken)
                if request.is_reload and self.request and self.request.source == request.source:
                    note = player.reload(session, request.saved)
                    self.tell(f"Reloaded {Path(request.source).name}.{note}", NoticeLevel.INFO)
                else:
                    player.open(session, again)
                self.request = request

        self._worker.send(command, f"Opening {request.source}")
        self._last_open = self._worker.sent

    def open_scene(self, scene_id: str) -> None:
        self.open(Request(scene_id, device=self.device, engine=self.chosen_engine))

    def close(self, timeout: float | None = None) -> bool:
        """Finish writing files, and end the worker. False if it is still busy after `timeout`."""
        self.writer.finish()
        return self._worker.stop(timeout)

    # Playback

    def toggle_play(self) -> None:
        """In the past, the variants that an edit would go to play on as new branches."""
        branching = self.editor.targets
        self.send(lambda player: player.toggle(branching), "Stepping")

    def toggle_playback(self) -> None:
        """Play what has been recorded, with its drags and edits, and start no branch."""
        self.send(Player.toggle, "Stepping")

    def step(self, count: int = 1) -> None:
        focus = self.focus
        self.send(lambda player: player.step(focus, count), "Stepping")

    def reset(self) -> None:
        self.dismiss_notices()
        self.send(Player.reset, "Resetting")

    def set_speed(self, speed: float) -> None:
        self._worker.send(lambda player: player.set_speed(speed))

    def shift_speed(self, notches: int) -> None:
        """Go so many entries up or down in `SPEEDS`."""

        def command(player: Player) -> None:
            index = SPEEDS.index(player.pacer.speed) + notches
            player.set_speed(SPEEDS[min(max(index, 0), len(SPEEDS) - 1)])

        self._worker.send(command)

    def want_trace(self, wanted: bool) -> None:
        """Trace the focused variant while it plays. Paused and single steps are always traced."""
        self._wants_trace = wanted

    def show_iteration(self, iteration: int) -> None:
        """Pause, and show the rows as so many iterations left them."""
        count = iteration_count(self.variant.frame) if self.variant else 0
        self.iteration = min(max(iteration, 1), count) if count else None
        if self.snapshot.playing:
            self.send(Player.pause, "Pausing")

    def shift_iteration(self, by: int) -> None:
        if self.variant:
            self.show_iteration((self.iteration or iteration_count(self.variant.frame)) + by)

    # Time, forks and engines

    def seek(self, step_count: int) -> None:
        """Pause where the focused variant had taken so many steps."""
        focus, self.iteration = self.focus, None
        goal = self._for_what_is_shown(lambda player: player.seek(focus, step_count), seeks=True)
        self._worker.send(goal, "Seeking")

    def seek_time(self, time: float) -> None:
        if self.variant:
            self.seek(int(self.variant.frame.timeline.time.searchsorted(time)) + 1)

    def step_back(self, count: int = 1) -> None:
        focus = self.focus
        goal = self._for_what_is_shown(lambda player: player.step_back(focus, count), seeks=True)
        self._worker.send(goal, "Seeking")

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
    ) -> None:
        """Fork the focused variant, to take `step` again; by default, the one that is shown."""
        self.dismiss_notices()
        focus, changes = self.focus, dict(settings or {})
        self.send(lambda player: player.fork(focus, step, changes, engine), "Forking")

    def close_fork(self, variant: int | None = None) -> None:
        """Close a fork, by default the focused one, with its own. Unsaved work is asked about."""
        variants = self.snapshot.variants
        variant = self.focus if variant is None else variant
        if not variants or variants[variant].fork is None:
            return
        key = variants[variant].key

        def close() -> None:
            keys = [each.key for each in self.snapshot.variants]
            if key in keys:
                index = keys.index(key)
                self.send(lambda player: player.close_fork(index), "Closing the fork")

        self.before_leaving(close, {variants[i].key for i in descendants(variants, variant)})

    def switch_engine(self, engine: str) -> None:
        self._switched = self.request
        self.dismiss_notices()
        self.send(lambda player: player.switch_engine(engine), "Switching the engine")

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

    def back_out(self) -> None:
        """Dismiss the notices; or else leave the iteration; or else clear the selection."""
        if self.notices:
            self.dismiss_notices()
        elif self.iteration is not None:
            self.iteration = None
        else:
            self.selection = Selection()

    # The user's hand

    def act_on(self, variant: int, action: Callable[[Run], object], what: str = "Dragging") -> None:
        """Call `action` with the variant's run, on the worker's thread."""

        def command(player: Player) -> None:
            player.session.members[variant].require_live()
            action(player.session.runs[variant])

        self.send(command, what)

    def hand_back(self) -> None:
        """Give every held body of the focused variant back to the scene."""

        def release(run: Run) -> None:
            for body in run.held:
                run.release(body)

        self.act_on(self.focus, release)

    def _for_what_is_shown(
        self, command: Callable[[Player], T], seeks: bool = False
    ) -> Callable[[Player], T]:
        numbering = self.snapshot.numbering

        def guarded(player: Player) -> T:
            with player.numbered_as(numbering):
                if not seeks:
                    player.arrive()
                return command(player)

        return guarded

    def _report_stops(self) -> None:
        """Each is told once, however often the user comes back to it."""
        for index, variant in enumerate(self.snapshot.variants):
            stop, line = variant.frame.stopped, (variant.key, variant.frame.timeline.branch)
            if stop and not variant.before_reload and line not in self._stops_told:
                self._stops_told.add(line)
                self.tell(f"“{variant.title}” stopped at step {stop.step}: {stop.reason}")
                self.focus = index
                self.select_body(stop.body)

    def _report_hit(self, variant: int, hit: Hit) -> None:
        self.tell(f"Breakpoint at step {hit.step:,}: {hit.reason}", NoticeLevel.INFO)
        self._point_at(variant, hit.body, hit.row)

    def _point_at(self, variant: int, body: int | None, row: int | None) -> None:
        self.set_focus(variant)
        if body is not None or row is not None:
            self.select_body(body if body is not None and body >= 0 else None)
            self.select_row(row)
