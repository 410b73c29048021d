"""Named presets, as the window uses them. What goes wrong becomes a notice."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from steelviz.formats.presets import Presets
from steelviz.protocol.commands.edits import Change
from steelviz.protocol.commands.questions import ReadPreset, ReadPresetChanges
from steelviz.protocol.state import NoticeLevel, show_value
from steelviz.sim.errors import InputError
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Value


class PresetsModel:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._file = Presets()

    def summaries(self) -> dict[str, str]:
        """Each preset's name, and what it sets."""
        with self._telling():
            return {name: _summary(self._file.load(name)) for name in self._file.names()}
        return {}

    def save(self, name: str) -> None:
        """Keep the focused variant's options, in place of any preset of that name."""
        self._bench.dismiss_notices()
        self._bench.send(ReadPreset(self._bench.key)).then(partial(self._write, name.strip()))

    def apply(self, name: str) -> None:
        """Give a preset to the variants that an edit goes to, as one edit."""
        bench = self._bench
        keys = tuple(bench.snapshot.variants[index].key for index in bench.editor.targets)

        def change(changes: list[Change]) -> None:
            places = {variant.key: index for index, variant in enumerate(bench.snapshot.variants)}
            bench.editor.change([(places[k], n, value) for k, n, value in changes if k in places])

        with self._telling():
            origin = f"the preset “{name}” in {self._file.path}"
            bench.send(ReadPresetChanges(keys, self._file.load(name), origin)).then(change)

    def delete(self, name: str) -> None:
        with self._telling():
            summary = _summary(self._file.load(name))
            self._file.delete(name)
            self._bench.tell(f"Deleted the preset “{name}”: {summary}", NoticeLevel.INFO)

    def _write(self, name: str, settings: Mapping[str, Value]) -> None:
        with self._telling():
            self._file.save(name, settings)
            self._bench.tell(f"Saved the preset “{name}”: {_summary(settings)}", NoticeLevel.INFO)

    @contextmanager
    def _telling(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._bench.tell(str(error))


def _summary(settings: Mapping[str, Value]) -> str:
    return ", ".join(f"{n}={show_value(v)}" for n, v in settings.items()) or "all the defaults"
