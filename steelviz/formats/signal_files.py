"""Writes the series of signals as CSV, or as MCAP for PlotJuggler, Foxglove and Rerun."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np

from steelviz.formats.files import AnyPath, replacing
from steelviz.formats.numbers import finite_or_none
from steelviz.formats.tables import write_table
from steelviz.sim.data.signals import SignalSeries
from steelviz.sim.errors import InputError

Runs = Sequence[tuple[str, Sequence[SignalSeries]]]  # each run's label, and its signals

SUFFIXES = (".csv", ".mcap")


def check_suffix(path: AnyPath) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"cannot write {str(path)!r}: its name must end in .csv or .mcap")


def write_signals(path: AnyPath, runs: Runs | Mapping[str, Sequence[SignalSeries]]) -> None:
    """Write the file whole or not at all. Its suffix picks the format."""
    check_suffix(path)
    pairs = list(runs.items()) if isinstance(runs, Mapping) else runs
    with replacing(path) as draft:
        if Path(path).suffix.lower() == ".csv":
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as text:
                _write_csv(text, pairs)
        else:
            with draft.open("wb") as binary:
                _write_mcap(binary, pairs)


def _headings(series: SignalSeries) -> Sequence[str]:
    return [series.name] if len(series.components) == 1 else series.components


def _write_csv(stream: TextIO, runs: Runs) -> None:
    """Write one line for each step of each run. A cell is empty where nothing was measured."""
    names = dict.fromkeys(name for _, own in runs for series in own for name in _headings(series))
    column = {name: index for index, name in enumerate(names)}
    write_table(stream, [["variant", "step", "time", *names]])
    for label, own in runs:
        steps = np.unique(np.concatenate([np.zeros(0, np.int64), *(s.step for s in own)]))
        times, table = np.zeros(len(steps)), np.full((len(steps), len(names)), np.nan)
        for series in own:
            rows = steps.searchsorted(series.step)
            times[rows] = series.time.round(9)
            table[rows[:, None], [column[name] for name in _headings(series)]] = series.columns
        lines = zip(steps.tolist(), times.tolist(), table, strict=True)
        write_table(stream, ([label, step, time, *row.tolist()] for step, time, row in lines))


def _write_mcap(stream: BinaryIO, runs: Runs) -> None:
    """Write a channel of JSON messages for each signal of each run, stamped with simulated time."""
    from mcap.writer import Writer

    writer = Writer(stream)
    writer.start(library="steelviz")
    messages: list[tuple[int, int, int, bytes]] = []
    for number, (label, own) in enumerate(runs):
        for series in own:
            keys = ["value"] if len(series.components) == 1 else list(series.components)
            fields = {
                key: {"type": ["number", "null"], "description": unit}
                for key, unit in zip(keys, series.units, strict=True)
            }
            schema = json.dumps({"type": "object", "properties": fields}).encode()
            name = _encodable(series.name)
            channel = writer.register_channel(
                topic=f"/{name}" if len(runs) == 1 else f"/{number}/{name}",
                message_encoding="json",
                schema_id=writer.register_schema(name, "jsonschema", schema),
                metadata={"variant": _encodable(label), "unit": _encodable(series.unit)},
            )
            messages += ((t, channel, step, data) for t, step, data in _messages(series, keys))
    for time, channel, step, data in sorted(messages):
        writer.add_message(channel, time, data, publish_time=time, sequence=step % 2**32)
    writer.finish()  # type: ignore[no-untyped-call]


def _messages(series: SignalSeries, keys: Sequence[str]) -> Iterator[tuple[int, int, bytes]]:
    """The time in ns, the step and the content, for each step at which something was measured."""
    for row in np.flatnonzero(np.isfinite(series.columns).any(axis=1)):
        values = dict(zip(keys, map(finite_or_none, series.columns[row]), strict=True))
        yield round(series.time[row] * 1e9), int(series.step[row]), json.dumps(values).encode()


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
