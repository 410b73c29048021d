"""`status.json`, in which a job says how one of its solvers is doing."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from steelviz.formats.files import read_json
from steelviz.sim.data.world_table import WorldColumn, WorldTable
from steelviz.sim.errors import InputError, one_line

STATUS, LOCK, REQUESTS, SIGTERM = "status.json", "lock", "requests", "sigterm"
FORMAT, FORMAT_VERSION = "steelviz-job", 1
RECENT = 10.0  # s of the clock that the table of recent figures covers
REQUEST = "request"  # the cause of an incident that was asked for
END = "end"  # and of a world that was kept as its job ended
RECORDED_WORLD = "flight"  # the id of the scene in each file that a recorder saves
NO_FAULTS = {REQUEST: "on request", END: "at the job's end"}  # when such a world was saved

_MOST_BYTES = 256 * 2**20


class Fault(NamedTuple):
    """What the incidents of one group have in common."""

    cause: str  # "nan", "overflow", a breakpoint's text, or one of `NO_FAULTS`
    through: str = ""  # of a NaN: the arrays that were not finite as they went in
    body: str = ""  # by the same name in every world


@dataclass(frozen=True)
class FaultCount:
    fault: Fault
    count: int
    worlds: tuple[int, ...]
    first_step: int
    last_step: int


@dataclass(frozen=True)
class SaveAnswer:
    file: str = ""  # its name, in the solver's folder
    refusal: str = ""


@dataclass(frozen=True, eq=False)
class SolverStatus:
    script: str
    host: str
    pid: int
    engine: str
    device: str
    began: float  # s since 1970, as is the next
    stepped: float  # when it was last seen to take a step
    steps: int
    rate: float  # steps in a second of the clock, of late
    seconds: float  # that a ring holds
    table: WorldTable  # since the start
    recent: WorldTable
    counts: Mapping[str, int] = field(default_factory=dict)  # all incidents, by cause
    faults: tuple[FaultCount, ...] = ()  # those that were examined
    answers: Mapping[str, SaveAnswer] = field(default_factory=dict)  # by the request's name
    notes: tuple[str, ...] = ()
    ending: str = ""  # one line; empty while it is recorded
    is_locked: bool = False  # the process holds `LOCK` for as long as it lives


def encode_status(status: SolverStatus) -> bytes:
    document = {each.name: getattr(status, each.name) for each in fields(status)} | {
        "table": _table_as_data(status.table),
        "recent": _table_as_data(status.recent),
        "faults": [vars(each) for each in status.faults],
        "answers": {name: vars(answer) for name, answer in status.answers.items()},
    }
    return json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION, **document}).encode()


def read_status(path: Path) -> SolverStatus:
    document = read_json(path, _MOST_BYTES)
    try:
        if document["format"] != FORMAT:
            raise ValueError(f"its format is {document['format']!r}")
        if document["format_version"] <= FORMAT_VERSION:
            return _status(document)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{str(path)!r} is damaged ({one_line(error)})") from error
    raise InputError(f"{str(path)!r} needs a newer steelviz")


def _status(data: Mapping[str, Any]) -> SolverStatus:
    plain: dict[str, Any] = {
        each.name: each.type(data[each.name])
        for each in fields(SolverStatus)
        if isinstance(each.type, type) and each.type in (str, int, float, bool)
    }
    if not all(np.isfinite(value) for value in plain.values() if isinstance(value, float)):
        raise ValueError("a number is not finite")
    return SolverStatus(
        **plain,
        table=_table(data["table"]),
        recent=_table(data["recent"]),
        counts={str(cause): int(count) for cause, count in data["counts"].items()},
        faults=tuple(
            FaultCount(
                Fault(*map(str, each["fault"])),
                int(each["count"]),
                tuple(map(int, each["worlds"])),
                int(each["first_step"]),
                int(each["last_step"]),
            )
            for each in data["faults"]
        ),
        answers={
            name: SaveAnswer(Path(each["file"]).name, str(each["refusal"]))
            for name, each in data["answers"].items()
        },
        notes=tuple(map(str, data["notes"])),
    )


def _table_as_data(table: WorldTable) -> dict[str, Any]:
    """Base64 takes a fiftieth of the time of decimals, and that time is the job's."""

    def packed(values: Any, dtype: str) -> str:
        return base64.b64encode(values.astype(dtype).tobytes()).decode()

    columns = [(each.name, each.unit, packed(each.values, "<f4")) for each in table.columns]
    return {"worlds": packed(table.worlds, "<i4"), "columns": columns}


def _table(data: Mapping[str, Any]) -> WorldTable:
    worlds = np.frombuffer(base64.b64decode(data["worlds"]), "<i4")
    columns = tuple(
        WorldColumn(str(name), str(unit), np.frombuffer(base64.b64decode(values), "<f4"))
        for name, unit, values in data["columns"]
    )
    if any(len(column.values) != len(worlds) for column in columns):
        raise ValueError("a column is not as long as the table")
    return WorldTable(worlds, columns)
