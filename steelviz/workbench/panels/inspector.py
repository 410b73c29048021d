"""The inspector's model: it follows the selection, and sends what is typed as edits."""

import math

from steelviz.protocol.commands.edits import Place
from steelviz.protocol.commands.questions import Inspect
from steelviz.protocol.inspection import Inspection, Property, Reading, Section, Subject
from steelviz.workbench.observable import Observable
from steelviz.workbench.query import Query
from steelviz.workbench.selection import Selection
from steelviz.workbench.text.quantities import ABSENT, quantity, vector
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Value


class InspectorModel(Observable):
    def __init__(self, bench: Workbench) -> None:
        self.every_world = True  # an edit goes to all copies of the scene
        self._bench = bench
        self._query: Query[Inspection] = Query(bench)
        self._query.changed.connect(self.notify)
        self._folded: dict[str, bool] = {}  # the user's choices, by a section's title

    @property
    def inspection(self) -> Inspection | None:
        """None while the first answer about the selected thing is on its way."""
        return self._query.answer

    def read(self) -> None:
        if variant := self._bench.variant:
            chosen = self._bench.selection
            subject = Subject(chosen.body, chosen.row, chosen.joint, chosen.shape)
            question = Inspect(variant.key, subject, self.every_world)
            frame = variant.frame
            # Of the world, only the model is shown, which a controller seldom edits.
            is_idle = subject == Subject() and self._bench.snapshot.playing
            # Each answer comes with a new frame, so the frame itself cannot be the state.
            moment = int(frame.time) if is_idle else (frame.step, frame.poses.tobytes())
            state = moment, frame.settings, frame.timeline.branch, variant.engine, variant.held
            self._query.follow((question, frame.geometry), state, question)

    def select(self, subject: Subject) -> None:
        self._bench.selection = Selection(*subject)

    def is_folded(self, section: Section) -> bool:
        return self._folded.get(section.title, section.starts_folded)

    def fold(self, title: str, folded: bool) -> None:
        self._folded[title] = folded
        self.notify()

    def change(self, shown: Property, value: Value) -> None:
        if shown.place is None:
            self._bench.editor.set_option(shown.option.name, value)
        elif value is not None:
            self._bench.send(Place(self._bench.key, *shown.place, float(value)))


def text_of(reading: Reading) -> str:
    if isinstance(reading.value, str):
        return reading.value
    if isinstance(reading.value, tuple):
        return vector(reading.value, reading.unit)
    return ABSENT if math.isnan(reading.value) else quantity(reading.value, reading.unit)
