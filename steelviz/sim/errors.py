"""The error for bad input, and helpers that put outside text safely into a message."""

import re

_LONGEST = 1000  # characters; a message may quote an input of any length
# Control characters, line separators, marks that reverse the text, and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class InputError(ValueError):
    """Something that the user gave cannot be used. The message is one line, and names the cause."""

    def __str__(self) -> str:
        text, half = super().__str__(), _LONGEST // 2
        return text if len(text) <= _LONGEST else f"{text[:half]} … {text[-half:]}"


def printable(text: str) -> str:
    """Return the text as one line, with all that could control a terminal escaped."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(error: Exception) -> str:
    """Format an exception as one line, with the name of its type."""
    return " ".join(f"{type(error).__name__}: {error}".split())
