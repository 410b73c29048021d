"""The signals that the window plots, and what it has been sent of them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

from steelviz.analysis.worlds.bands import Band
from steelviz.protocol.commands.signals import ReadSignals
from steelviz.sim.data.signal_patch import SignalPatch, patch_between
from steelviz.sim.data.signals import SignalSeries
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.signals.worlds import ALL_FIGURES

Found = dict[str, SignalSeries | str]  # by name; a text says why the run has no such signal


class PlottedSignals:
    def __init__(self) -> None:
        self._sent: dict[int, Found] = {}  # by the run's key
        self._followed: WeakKeyDictionary[Run, set[str]] = WeakKeyDictionary()
        self._bands: dict[tuple[object, ...], Band] = {}  # by run, model, name and world

    def read(self, run: Run, names: Sequence[str], most_steps: int, since: int = 0) -> Found:
        """Return a run's signals. It follows them until `news` is asked for others."""
        self._followed.setdefault(run, set()).update(names)
        found: Found = {}
        for name in names:
            try:
                run.follow_signal(name)
            except InputError as error:
                found[name] = str(error)
        known = [name for name in names if name not in found]
        try:
            found.update(zip(known, run.signals(known, most_steps, since=since), strict=True))
        except InputError:  # a log that has not been logged
            found.update((name, _series_or_refusal(run, name, most_steps, since)) for name in known)
        return found

    def news(
        self, runs: Mapping[int, Run], command: ReadSignals
    ) -> dict[int, dict[str, SignalPatch | str]]:
        """Return what has changed since the last call, and stop following all other signals."""
        names, most_steps = command.names, command.most_steps
        bands = self._find_bands(runs, command)
        sources = (s for own in bands.values() for band in own.values() for s in band.sources)
        wanted = {ALL_FIGURES, *names, *sources}
        for run, followed in self._followed.items():
            for name in followed.difference(wanted if run in runs.values() else [ALL_FIGURES]):
                run.drop_signal(name)
                followed.remove(name)
        before, self._sent = {} if command.afresh else self._sent, {}
        for key, run in runs.items():
            plain = [name for name in names if name not in bands[key]]
            found = self._sent[key] = self.read(run, plain, most_steps, command.runs[key])
            for name, band in bands[key].items():
                self._followed[run].update(band.sources)
                portion = 0 if steps_left(found) else most_steps
                try:
                    found[name] = band.read(run, portion, command.runs[key])
                except InputError as error:
                    found[name] = str(error)
            if steps_left(self._sent[key]):
                most_steps = 0
        return {
            key: {name: _news(before.get(key, {}).get(name), now) for name, now in found.items()}
            for key, found in self._sent.items()
        }

    def _find_bands(
        self, runs: Mapping[int, Run], command: ReadSignals
    ) -> dict[int, dict[str, Band]]:
        """Return, by run and name, the band of each signal that has twins in other worlds."""
        known, self._bands = self._bands, {}
        found: dict[int, dict[str, Band]] = {key: {} for key in runs}
        for key, run in runs.items():
            for name in command.names:
                subject = key, run.geometry, name, command.world
                with suppress(InputError):  # `read` says why
                    if band := known.get(subject) or Band.of(run, name, command.world):
                        found[key][name] = self._bands[subject] = band
        return found


def steps_left(found: Found) -> int:
    return max((s.steps_left for s in found.values() if not isinstance(s, str)), default=0)


def _series_or_refusal(run: Run, name: str, most_steps: int, since: int) -> SignalSeries | str:
    try:
        return run.signals([name], most_steps, since=since)[0]
    except InputError as error:
        return str(error)


def _news(before: SignalSeries | str | None, now: SignalSeries | str) -> SignalPatch | str:
    if isinstance(now, str):
        return now
    return patch_between(None if isinstance(before, str) else before, now)
