"""Makes a fork repeat the drags, changes of settings and rebuilds that its parent got."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator

from steelviz.sim.data.clock import INSTANT
from steelviz.sim.inputs.records import RecordedCommand
from steelviz.sim.settings.options import Settings

_PULLS = ("pull", "turn", "let_go")


class InheritedCommands:
    """Hands a parent's commands to a fork as their times come.

    It reads the parent's own list, so a fork that keeps pace follows later commands too.
    """

    def __init__(self, commands: list[RecordedCommand], kept: Settings) -> None:
        self.repeats_pulls = True
        self._commands = commands
        self._kept = kept  # the settings in which the fork differs
        self._done = 0

    def skip(self, time: float) -> None:
        """Pass over the commands up to this time, which the fork has had."""
        self._done = bisect_right(self._commands, time + INSTANT, key=_time)

    def due(self, time: float, dt: Callable[[], float]) -> Iterator[RecordedCommand]:
        """Yield the commands within the step that begins now. One of them may change `dt`."""
        index = bisect_left(self._commands, time - INSTANT, self._done, key=_time)
        while index < len(self._commands) and self._commands[index].time < time + dt() - INSTANT:
            command, index = self._commands[index], index + 1
            if command.method in _PULLS and not self.repeats_pulls:
                continue
            if command.method == "update":
                changes = {k: v for k, v in command.arguments[0].items() if k not in self._kept}
                command = command._replace(arguments=(changes,))
            elif command.method == "rebuild":  # its second argument is the settings that it keeps
                rebuild, kept = command.arguments
                command = command._replace(arguments=(rebuild, {**kept, **self._kept}))
            yield command

    def pending(self, time: float) -> list[RecordedCommand]:
        """Return all commands from this time on."""
        return list(self.due(time, lambda: math.inf))

    def changes_of_dt(self, time: float) -> Iterator[tuple[float, float]]:
        """Yield the time and the new value of each change of `dt`, from this time on."""
        for when, method, arguments in self.pending(time):
            if method == "update" and "dt" in arguments[0]:
                yield when, arguments[0]["dt"]
            elif method == "rebuild" and "dt" in arguments[0].changes and "dt" not in arguments[1]:
                yield when, arguments[0].changes["dt"]


def _time(command: RecordedCommand) -> float:
    return command.time
