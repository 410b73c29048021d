"""The figures of the focused run's worlds, and what the user does with one of them."""

import math
import time

from steelviz.protocol.commands.worlds import (
    LeaveWorld,
    OpenWorld,
    ReadDifferences,
    ReadWorlds,
    WorldNews,
)
from steelviz.sim.data.world_table import TROUBLE, WorldDifference, WorldDifferences
from steelviz.workbench.observable import Observable
from steelviz.workbench.panels.worlds.lines import WorldLines
from steelviz.workbench.query import Query
from steelviz.workbench.text.quantities import number, quantity
from steelviz.workbench.workbench import Workbench

_REST = 10.0  # in play, times its own cost that pass after an answer, so that steps have the rest
_UNUSUAL = 2.0  # standard deviations


class WorldTableModel(Observable):
    def __init__(self, bench: Workbench) -> None:
        self.signals: tuple[str, ...] = ()  # the columns that the user has added
        self.by, self.descending = TROUBLE, True
        self.at_step = False  # or else over the whole run
        self.compares = False  # the chosen world's parameters are shown in place of the map
        self._bench = bench
        self._news: Query[WorldNews] = Query(bench)
        self._differences: Query[WorldDifferences] = Query(bench)
        self._answers, self._rest_until = 0, 0.0
        self._news.changed.connect(self._take_news)
        self._differences.changed.connect(self.notify)
        bench.opened.connect(self._start_over)

    @property
    def news(self) -> WorldNews | None:
        return self._news.answer

    @property
    def differences(self) -> WorldDifferences | None:
        return self._differences.answer

    def read(self) -> None:
        bench = self._bench
        if (variant := bench.variant) is None or variant.frame.geometry.world_count == 1:
            return
        frame, playing = variant.frame, bench.snapshot.playing
        subject = variant.key, frame.geometry
        moment = frame.timeline.branch, frame.timeline.last, frame.settings
        if not (playing and time.monotonic() < self._rest_until):
            question = self._question()
            state = question, moment, self.at_step and frame.step, self._answers
            self._news.follow(subject, state, question)
        if self.compares and (world := bench.world) is not None:
            asked = ReadDifferences(variant.key, world)
            self._differences.follow((subject, world), playing or (moment, frame.step), asked)

    def sort(self, by: str, descending: bool) -> None:
        with self.batch():
            self.by, self.descending = by, descending

    def add_signal(self, name: str) -> None:
        """Give a signal a column, and sort by it."""
        if name := name.strip():
            with self.batch():
                self.signals = tuple(dict.fromkeys([*self.signals, name]))
                self.sort(name, True)

    def remove_signal(self, name: str) -> None:
        with self.batch():
            self.signals = tuple(other for other in self.signals if other != name)
            if self.by == name:
                self.sort(TROUBLE, True)

    def choose_first(self) -> None:
        """Choose the world that heads the table. It asks anew, as that may be out of sight."""

        def choose(news: WorldNews) -> None:
            self._bench.choose_world(WorldLines(news.table, self.by, self.descending).world(0))

        self._bench.send(self._question()).then(choose)

    def go_to(self, world: int, step_count: int) -> None:
        self._bench.seek(step_count)
        self._bench.choose_world(world)

    def open_world(self) -> None:
        if (world := self._bench.world) is not None:
            self._leave_with(OpenWorld(self._bench.key, world))

    def leave_world(self) -> None:
        self._leave_with(LeaveWorld())

    def _question(self) -> ReadWorlds:
        return ReadWorlds(self._bench.key, self.signals, self.at_step, self.by, not self.descending)

    def _leave_with(self, command: OpenWorld | LeaveWorld) -> None:
        """An open world is closed, so its work is asked about. The whole run is only set aside."""

        def send() -> None:
            self._bench.dismiss_notices()
            self._bench.send(command)

        state = self._bench.snapshot
        self._bench.before_leaving(send, [v.key for v in state.variants if state.set_aside])

    def _take_news(self) -> None:
        if (news := self.news) is not None:
            self._rest_until = time.monotonic() + _REST * news.seconds
            self._answers += news.steps_left > 0  # which asks for the next portion
            for name in news.refusals.keys() & self.signals:
                self._bench.tell(news.refusals[name])
                self.remove_signal(name)
        self.notify()

    def _start_over(self) -> None:
        snapshot = self._bench.snapshot
        if not snapshot.reopened and snapshot.opened_world is None:
            with self.batch():
                self.signals, self.compares = (), False
                self.sort(TROUBLE, True)


def differences_in_words(found: WorldDifferences) -> tuple[str, list[str]]:
    """Return a heading, and a sentence for each parameter."""
    if not found.ranked:
        words = "No parameter differs between the worlds, and they start alike."
        return f"{words} Only what was done to world {found.world} sets it apart.", []
    verdict = "" if found.ranked[0].score >= _UNUSUAL else " Nothing in it is unusual."
    heading = f"World {found.world} against {found.healthy:,} healthy ones.{verdict}"
    lines = list(map(_sentence, found.ranked))
    rest = found.varied - len(lines)
    return heading, [*lines, f"{rest:,} more vary, and are less unusual."] if rest else lines


def _sentence(each: WorldDifference) -> str:
    parts = each.part + (f" and {each.more:,} more" if each.more else "")
    name = f"{each.parameter} of {parts}" if each.part else each.parameter
    own = f"{name[0].upper()}{name[1:]}: {quantity(each.value, each.unit)}"
    if number(each.low) == number(each.high):
        return f"{own}. They all have {number(each.median)}."
    side = "above" if each.value > each.median else "below"
    distance = f" ({number(round(each.score, 1))} σ {side})" if math.isfinite(each.score) else ""
    return f"{own}{distance}. They have {number(each.low)} to {number(each.high)}."
