"""The state behind the window, and all that a user can do to it."""

from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

from steelviz.formats.replay import write_replay
from steelviz.sim.frame import Frame
from steelviz.sim.run import Run
from steelviz.workbench.jobs import Job
from steelviz.workbench.loading import Request, load
from steelviz.workbench.player import Player
from steelviz.workbench.selection import Selection
from steelviz.workbench.session import Change
from steelviz.workbench.snapshot import Activity, Notice, Severity, Snapshot, VariantState
from steelviz.workbench.worker import Command, Worker
from steelviz_solver import OPTIONS, Value

SPEEDS = (0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
_MOST_NOTICES = 3

T = TypeVar("T")


class Workbench:
    """It lives on the window's thread. No method waits for the simulation, but `close`."""

    def __init__(self, device: str | None = None) -> None:
        self.device = device
        self.snapshot = Snapshot()
        self.focus = 0  # the variant that the panels show
        self.selection = Selection()
        self.edit_all = False  # an edit goes to every variant, and not to the focused one alone
        self.notices: tuple[Notice, ...] = ()  # until dismissed, or the user tries again
        self.request: Request | None = None  # what the open source came from
        self.on_change: list[Callable[[list[Change]], None]] = []  # told before they are sent
        self._inbox: SimpleQueue[Notice] = SimpleQueue()
        self._worker = Worker(self._inbox.put)
        self._exporter = ThreadPoolExecutor(1, "steelviz export")
        self._wanted: Request | None = None
        self._last_open = self._last_edit = 0  # their numbers among the commands sent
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
        return [variant.frame for variant in self.snapshot.variants]

    @property
    def ghosts(self) -> tuple[int, ...] | None:
        """The variants that are drawn as ghosts of the focused one; None for all."""
        return None

    @property
    def activity(self) -> Activity | None:
        return self._worker.activity

    @property
    def loading(self) -> bool:
        return self.snapshot.handled < self._last_open

    @property
    def editing(self) -> bool:
        """Whether an edit is still on its way, so that the snapshot does not show it yet."""
        return self.snapshot.handled < self._last_edit

    @property
    def settled(self) -> bool:
        """Whether the snapshot shows the effect of every command so far."""
        return self.snapshot.handled == self._worker.sent

    @property
    def can_revert(self) -> bool:
        return any(self.snapshot.variants[index].edits for index in self._edited())

    def poll(self) -> None:
        """Take the worker's newest snapshot."""
        before, self.snapshot = self.snapshot, self._worker.take()
        if self.snapshot.opening != before.opening:
            if not (self.snapshot.reopened and self.focus < len(self.snapshot.variants)):
                self.focus, self.selection = _plainest(self.snapshot), Selection()
            self._report_stops(Snapshot())
        else:
            self._report_stops(before)
        arrived = [self._inbox.get() for _ in range(self._inbox.qsize())]
        distinct = {notice.text: notice for notice in (*self.notices, *arrived)}
        self.notices = tuple(distinct.values())[-_MOST_NOTICES:]
        traced = (self.focus,) if self._wants_trace else ()
        if traced != self._traced:
            self._traced = traced
            self._worker.send(lambda player: player.trace(traced))

    def dismiss_notices(self) -> None:
        self.notices = ()

    def tell(self, text: str, severity: Severity = Severity.ERROR) -> None:
        """Post a notice. Any thread may."""
        self._inbox.put(Notice(text, severity))

    # Work for the worker

    def send(self, command: Command, what: str = "Working") -> None:
        """A command is meant for what the user sees, and is dropped if that has been replaced."""
        self._worker.send(self._for_what_is_shown(command), what)

    def ask(self, question: Callable[[Run], T], what: str, variant: int | None = None) -> Future[T]:
        """Put a question to a run, by default the focused one.

        The future is cancelled if the question is dropped, cancelled or fails.
        """
        index = self.focus if variant is None else variant
        asked = self._for_what_is_shown(lambda player: question(player.session.runs[index]))
        return self._worker.ask(asked, what)

    def start_job(self, job: Job) -> None:
        self._worker.start_job(job)

    def progress(self, what: str, done: int = 0, total: int = 0) -> None:
        """For a command to call. It raises once the command has been cancelled."""
        self._worker.report_progress(what, done, total)

    def cancel(self) -> None:
        self._worker.cancel()

    # Opening and closing

    def open(self, request: Request, again: bool = False) -> None:
        """What is open stays open unless the new source loads.

        A source that is opened `again` keeps the focus and the selection, and stays paused.
        """
        self.dismiss_notices()
        self._wanted = request

        def command(player: Player) -> None:
            if request is self._wanted:  # else the user has picked another since
                player.open(load(request, self.progress), again)
                self.request = request

        self._worker.send(command, f"Opening {request.source}")
        self._last_open = self._worker.sent

    def open_scene(self, scene_id: str) -> None:
        self.open(Request(scene_id, device=self.device))

    def export_replay(self, path: Path) -> None:
        """Write every variant from its start up to now, while play goes on."""
        if (scene := self.snapshot.scene) is None:
            return
        self.dismiss_notices()
        frames = [replace(v.frame, label=v.title) for v in self.snapshot.variants]

        def tell(written: Future[None]) -> None:
            if error := written.exception():
                self._inbox.put(Notice(f"The replay was not exported: {error}"))
            else:
                seconds = max(frame.time for frame in frames)
                self._inbox.put(Notice(f"Exported {seconds:.1f} s to {path}", Severity.INFO))

        self._exporter.submit(write_replay, path, frames, scene).add_done_callback(tell)

    def close(self, timeout: float | None = None) -> bool:
        """Finish the exports and end the worker. False if it is still busy after `timeout`."""
        self._exporter.shutdown()
        return self._worker.stop(timeout)

    # Playback

    def toggle_play(self) -> None:
        self.send(Player.toggle, "Stepping")

    def step(self, count: int = 1) -> None:
        focus = self.focus
        self.send(lambda player: player.step(focus, count), "Stepping")

    def reset(self) -> None:
        self.dismiss_notices()
        self.send(Player.reset, "Resetting")

    def seek(self, step: int) -> None:
        self.tell("Going back in time is not available yet.")

    def go_to(
        self, step: int, variant: int | None = None, body: int | None = None, row: int | None = None
    ) -> None:
        self.seek(step + 1)

    def fork(
        self,
        settings: Mapping[str, Value] | None = None,
        step: int | None = None,
        engine: str | None = None,
    ) -> None:
        self.tell("Forks are not available yet.")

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
        """Dismiss the notices or, where there are none, clear the selection."""
        if self.notices:
            self.dismiss_notices()
        else:
            self.selection = Selection()

    # Options

    def set_option(self, name: str, value: Value) -> None:
        self.edit({name: value})

    def edit(self, settings: Mapping[str, Value]) -> None:
        self.change([(i, name, value) for i in self._edited() for name, value in settings.items()])

    def change(self, changes: list[Change]) -> None:
        """Make all of the changes, or none."""
        self.dismiss_notices()
        for listener in self.on_change:
            listener(changes)
        self.send(lambda player: player.edit(changes), "Applying the change")
        self._last_edit = self._worker.sent

    def type_option(self, name: str, text: str) -> None:
        """Set an option from what the user typed. A refused value gives a notice."""
        if self.variant is None:
            return
        self.dismiss_notices()
        try:
            value = self.variant.options[name].parse(text)
        except (ValueError, NotImplementedError) as error:
            self._inbox.put(Notice(str(error)))
        else:
            self.set_option(name, value)

    def revert(self, name: str) -> None:
        """Take an option back to each variant's own value."""
        variants = self.snapshot.variants
        self.change([(index, name, variants[index].authored[name]) for index in self._edited()])

    def revert_all(self) -> None:
        variants = self.snapshot.variants
        self.change(
            [
                (i, name, variants[i].authored[name])
                for i in self._edited()
                for name in variants[i].edits
            ]
        )

    # The user's hand

    def act_on(self, variant: int, action: Callable[[Run], object], what: str = "Dragging") -> None:
        """Call `action` with the variant's run, on the worker's thread."""
        self.send(lambda player: action(player.session.runs[variant]), what)

    def hand_back(self) -> None:
        """Give every held body of the focused variant back to the scene."""

        def release(run: Run) -> None:
            for body in run.held:
                run.release(body)

        self.act_on(self.focus, release)

    def _edited(self) -> list[int]:
        """The variants that an edit goes to."""
        return [i for i in range(len(self.snapshot.variants)) if self.edit_all or i == self.focus]

    def _for_what_is_shown(self, command: Callable[[Player], T]) -> Callable[[Player], T]:
        opening = self.snapshot.opening

        def guarded(player: Player) -> T:
            if not opening or player.opening != opening:
                raise CancelledError
            return command(player)

        return guarded

    def _report_stops(self, before: Snapshot) -> None:
        for index, variant in enumerate(self.snapshot.variants):
            stop = variant.frame.stopped
            if stop and not (before.variants and before.variants[index].frame.stopped == stop):
                self._inbox.put(
                    Notice(f"“{variant.title}” stopped at step {stop.step}: {stop.reason}")
                )
                self.focus = index
                self.select_body(stop.body)


def _plainest(snapshot: Snapshot) -> int:
    """The first variant that leaves the solver's options as the scene has them, else the first."""
    common = snapshot.scene.settings if snapshot.scene else {}
    for index, variant in enumerate(snapshot.variants):
        if all(variant.authored[n] == common.get(n, o.default) for n, o in OPTIONS.items()):
            return index
    return 0
