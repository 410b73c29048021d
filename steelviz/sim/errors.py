"""The error that a user can mend."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message is one line, and names the cause."""


def one_line(error: Exception) -> str:
    """An exception from other people's code, as part of a message."""
    return " ".join(f"{type(error).__name__}: {error}".split())
