"""Parses a large replay so that other threads go on. `json` holds the GIL until it is done."""

import secrets
import string
from contextlib import suppress
from typing import Any

from steelviz.formats.files import parse_json
from steelviz.sim.errors import InputError

_BASE64 = (string.ascii_letters + string.digits + "+/=").encode()
_OF_FRAMES = ("poses", "frames")
_PIECE = 2**18  # bytes


def parse_in_turns(content: bytes) -> Any:
    """As `parse_json`. Most of a replay is a few strings of base64, which bypass the parser.

    Those that `Fields.frames` reads come as views of the content, since even a copy takes long.
    """
    rest, spans = _without_long_strings(content)
    if spans:
        with suppress(InputError):  # its positions would be those of the rest
            document = _parsed(rest, memoryview(content), spans)
            if not spans:  # else a string was no object's value
                return document
    return _parsed(content, memoryview(content), {})


def _parsed(text: bytes, whole: memoryview, spans: dict[str, slice]) -> Any:
    """Between two hooks in Python, other threads run. It takes from `spans` what it puts back."""

    def restored(fields: dict[str, Any]) -> dict[str, Any]:
        for key, value in fields.items():
            if type(value) is str and value in spans:
                letters = whole[spans.pop(value)]
                fields[key] = letters if key in _OF_FRAMES else str(letters, "ascii")
        return fields

    def whole_number(digits: str) -> int:
        return int(digits)

    def number(digits: str) -> float:
        return float(digits)

    return parse_json(text, object_hook=restored, parse_int=whole_number, parse_float=number)


def _without_long_strings(content: bytes) -> tuple[bytes, dict[str, slice]]:
    """The content with a token in the place of each, and where the string of each token lies."""
    kept: list[bytes] = []
    spans: dict[str, slice] = {}
    done = at = 0
    while at < len(content):
        first = at
        while at < len(content) and _is_base64(content[at : at + _PIECE]):
            at += _PIECE
        if at > first:
            start = content.rfind(b'"', max(first - _PIECE, done), first) + 1
            stop = content.find(b'"', at, at + _PIECE)
            if 0 < start < stop and _is_base64(content[start:first] + content[at:stop]):
                token = f"_{secrets.token_hex()}"
                kept += content[done:start], token.encode()
                spans[token], done = slice(start, stop), stop
        at += _PIECE
    return b"".join([*kept, content[done:]]), spans


def _is_base64(piece: bytes) -> bool:
    return not piece.translate(None, _BASE64)
