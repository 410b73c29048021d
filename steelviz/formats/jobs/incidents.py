"""Reads what a flight recorder's files are about, and groups incidents by their fault."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from steelviz.formats.jobs.news import FaultGroup, IncidentFile
from steelviz.formats.jobs.status import END, REQUEST, Fault, FaultCount
from steelviz.sim.errors import InputError, one_line

_MOST_BYTES = 16 * 2**20  # of a run's description
_GRAVITY = {"nan": 0, "overflow": 1, REQUEST: 3, END: 4}  # a breakpoint has 2


def read_incident(path: Path, solver: str) -> IncidentFile | None:
    """Read only the file's description. A saved run that no flight recorder wrote gives None."""
    try:
        facts = path.stat()
        return _read(path, solver, (facts.st_mtime_ns, facts.st_size))
    except Exception as error:  # an archive can be garbled in any way
        cause = error.strerror if isinstance(error, OSError) else one_line(error)
        raise InputError(f"cannot read {str(path)!r}: {cause}") from error


@lru_cache(maxsize=4096)
def _read(path: Path, solver: str, version: object) -> IncidentFile | None:
    with ZipFile(path) as archive, archive.open("0/run.json") as part:
        head = json.loads(part.read(_MOST_BYTES))
    if (about := head.get("incident") or _from_lesson(head["lesson"])) is None:
        return None
    fault = Fault(*(str(about[name]) for name in Fault._fields))
    world, step = int(about["world"]), int(about["step"])
    return IncidentFile(path, solver, fault, world, step, str(about["reason"]))


def _from_lesson(lesson: Mapping[str, Any]) -> dict[str, Any] | None:
    """A file with no `incident`, as one that was saved again, still tells it in its summary."""
    found = re.fullmatch(
        r"World (\d+) at step ([\d,]+) of the training(?:, .*? here)?: (.*)\.", lesson["summary"]
    )
    if found is None:
        return None
    cause, reason = lesson["title"].rpartition(" in world ")[0] or REQUEST, found[3]
    body = re.search(r"of body '(?:.*/)?(.*?)' is not finite", reason)
    return {
        "cause": "nan" if cause == "NaN" else cause,
        "through": reason.partition("what went in as ")[2],
        "body": body[1] if body else "",
        "world": found[1],
        "step": found[2].replace(",", ""),
        "reason": reason,
    }


def grouped(
    files: Iterable[IncidentFile], counts: Mapping[str, Iterable[FaultCount]]
) -> tuple[FaultGroup, ...]:
    """`counts` are those of each solver, and include the incidents that got a file."""
    parts: dict[Fault, list[tuple[str, FaultCount]]] = defaultdict(list)
    for solver, own in counts.items():
        for count in own:
            parts[count.fault].append((solver, count))
    known = {(solver, fault) for fault in parts for solver, _ in parts[fault]}
    saved: dict[Fault, list[IncidentFile]] = defaultdict(list)
    for file in sorted(files, key=lambda file: (file.step, file.solver, file.world)):
        saved[file.fault].append(file)
        if (file.solver, file.fault) not in known:
            alone = FaultCount(file.fault, 1, (file.world,), file.step, file.step)
            parts[file.fault].append((file.solver, alone))
    groups = (
        FaultGroup(
            fault,
            sum(part.count for _, part in own),
            len({(solver, world) for solver, part in own for world in part.worlds}),
            min(part.first_step for _, part in own),
            max(part.last_step for _, part in own),
            tuple(saved[fault]),
        )
        for fault, own in parts.items()
    )
    return tuple(sorted(groups, key=lambda g: (_GRAVITY.get(g.fault.cause, 2), -g.count, g.fault)))
