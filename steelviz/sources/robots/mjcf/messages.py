"""Turns MuJoCo's errors into one line, with the file at fault and a suggested name."""

import re
from pathlib import Path

import mujoco

from steelviz.formats.lookup import nearest_file
from steelviz.sim.errors import InputError
from steelviz.sources.robots.mjcf.survey import MjcfSurvey
from steelviz.sources.robots.text import fault
from steelviz_solver.option import suggest

_LINE = re.compile(r"[,(]?\s*\bline(?: number=| )(\d+)\)?", re.IGNORECASE)
_PARSER_CODES = re.compile(r"XML parse error.*?XML_(?:ERROR_)?([A-Z_]+) ErrorID=\d+ \(\w+\)")
_UNOPENED = re.compile(r"Error opening file '(.*?)'")
_UNKNOWN = re.compile(r"(unrecognized|invalid keyword|unknown|not found)", re.IGNORECASE)
_QUOTED = re.compile(r"'([^']*)'")
_IN_AN_INCLUDE = re.compile(r"Include error: '(.*)'\s*Element 'include', line (\d+)", re.DOTALL)


def explained(path: Path, message: str, survey: MjcfSurvey) -> InputError:
    if (inner := _IN_AN_INCLUDE.search(message)) and (file := survey.included_at(int(inner[2]))):
        return explained(file, inner[1], survey)
    message = re.sub(r"^(XML )?Error:\s*", "", message.strip())
    line = int(found[1]) if (found := _LINE.search(message)) else 0
    cause = "; ".join(filter(None, map(str.strip, _LINE.sub("", message, 1).splitlines())))
    cause = _PARSER_CODES.sub(
        lambda code: f"broken XML: {code[1].lower().replace('_', ' ')}", cause
    )
    path, line = _place(path, line, set(_QUOTED.findall(cause)) - {""}, survey)
    return fault(path, _with_hint(cause, survey), line)


def _place(path: Path, line: int, words: set[str], survey: MjcfSurvey) -> tuple[Path, int]:
    """Find an error's file and line.

    MuJoCo never names the file, and gives no line in an include.
    """
    places = {place for place in survey.places_with(words) if line in (0, place[1])}
    files = {file for file, _ in places}
    if not words or len(files) != 1:
        return path, line
    return places.pop() if len(places) == 1 else (files.pop(), line)


def _with_hint(cause: str, survey: MjcfSurvey) -> str:
    """Add a suggestion to MuJoCo's message, for a missing file or for the first word it quotes."""
    if unopened := _UNOPENED.search(cause):
        written = unopened[1]
        if re.search(r"(^|/)\w{2,}:/", written):
            return f"the file {written!r} is not local, and none is downloaded"
        places = (place for place in survey.missing if place.name == Path(written).name)
        return f"the file {written!r} is missing{next(map(nearest_file, places), '')}"
    unknown, quoted = _UNKNOWN.search(cause), _QUOTED.search(cause)
    if unknown is None or quoted is None:
        return cause
    known = survey.names()
    if unknown[1].lower() == "unrecognized":
        known = set(re.findall(r"\w+", mujoco.mj_printSchema(False, False)))
    elif unknown[1].lower() == "invalid keyword":
        enums = [getattr(mujoco, name) for name in dir(mujoco) if name.startswith("mjt")]
        members = (member for enum in enums for member in getattr(enum, "__members__", ()))
        known = {"true", "false", "degree", "radian"} | {m.split("_")[-1].lower() for m in members}
    return cause if quoted[1] in known else cause + suggest(quoted[1], sorted(known))
