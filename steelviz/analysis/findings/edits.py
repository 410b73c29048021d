"""The edits that a run has had, so that a finding can name those which came just before it."""

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from steelviz.analysis.findings.steps import InspectedSteps
from steelviz.sim.settings.options import differences

_JUST_BEFORE = 0.5  # s
_ROUTINE = 3  # so many edits of one array in that time are how the run is driven, and no event
_MOST_NAMED = 3
_OF_A_WORLD = re.compile(r"@(\d+)(?:\[\d+\])?:\w+\Z")


class LoggedEdit(NamedTuple):
    time: float  # s
    step: int  # the first that was taken with it
    name: str  # a setting, or an array of the model
    text: str
    is_setting: bool


class EditLog:
    def __init__(self) -> None:
        self._edits: list[LoggedEdit] = []

    def note(self, last: InspectedSteps, step: InspectedSteps) -> None:
        """Log what was changed between these two steps."""
        is_same = step.settings is last.settings
        changes = {} if is_same else differences(last.settings, step.settings)
        for name, value in changes.items():
            shown = f"{value:g}" if isinstance(value, float) else value
            text = f"{name} was {'taken back' if value is None else f'set to {shown}'}"
            self._edits.append(LoggedEdit(step.times[0], step.index, name, text, True))
        for array in () if changes else step.edits_since(last):
            text = f"the model's {array} was edited"
            self._edits.append(LoggedEdit(step.times[0], step.index, array, text, False))

    def before(self, step: int, time: float, world: int | None) -> list[LoggedEdit]:
        """The last edits that came just before a step, and may bear on this world."""
        start = bisect_left(self._edits, time - _JUST_BEFORE, key=lambda edit: edit.time)
        recent = self._edits[start : bisect_right(self._edits, step, key=lambda edit: edit.step)]
        names = [edit.name for edit in recent]
        last_of_each = {
            edit.name: edit
            for edit in recent
            if (edit.is_setting or names.count(edit.name) < _ROUTINE) and _bears_on(edit, world)
        }
        return sorted(last_of_each.values())[-_MOST_NAMED:]


def _bears_on(edit: LoggedEdit, world: int | None) -> bool:
    own = _OF_A_WORLD.search(edit.name)
    return own is None or world in (None, int(own[1]))
