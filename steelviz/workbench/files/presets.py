"""Named presets, as the window uses them. What goes wrong becomes a notice."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from steelviz.analysis.presetting import checked_preset, preset_changes, preset_of
from steelviz.formats.presets import Presets
from steelviz.session.session import Change
from steelviz.session.state import NoticeLevel, show_value
from steelviz.sim.errors import InputError
from steelviz.workbench.answers import Answers
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Value


class PresetsModel:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._file = Presets()
        self._answers = Answers()

    def summaries(self) -> dict[str, str]:
        """Each preset's name, and what it sets."""
        with self._telling():
            return {name: _summary(self._file.load(name)) for name in self._file.names()}
        return {}

    def save(self, name: str) -> None:
        """Keep the focused variant's options, in place of any preset of that name."""
        self._bench.dismiss_notices()
        settings = self._bench.ask(preset_of, "Reading the options")
        self._answers.expect(settings, partial(self._write, name.strip()))

    def apply(self, name: str) -> None:
        """To the variants that an edit goes to, as one edit."""
        bench = self._bench
        indices = bench.editor.targets
        changes: list[Change] = []

        def gather(index: int, settings: Mapping[str, Value]) -> None:
            changes.extend((index, setting, value) for setting, value in settings.items())
            if index == indices[-1]:
                bench.editor.change(changes)

        with self._telling():
            needed = partial(preset_changes, preset=self._checked(name))
            for index in indices:
                answer = bench.ask(needed, "Reading the options", index)
                self._answers.expect(answer, partial(gather, index))

    def delete(self, name: str) -> None:
        with self._telling():
            summary = _summary(self._file.load(name))
            self._file.delete(name)
            self._bench.tell(f"Deleted the preset “{name}”: {summary}", NoticeLevel.INFO)

    def poll(self) -> None:
        self._answers.poll()

    def _checked(self, name: str) -> Mapping[str, Value]:
        preset = self._file.load(name)
        try:
            return checked_preset(preset)
        except InputError as error:
            raise InputError(f"the preset “{name}” in {self._file.path}: {error}") from None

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
