"""Tells a fault of the recorder's from what the program's own signal handler has raised."""

from itertools import pairwise
from traceback import walk_tb


def pass_on_interrupt(error: BaseException) -> None:
    """Raise the exception of a signal handler, if that is what `error` is or came from.

    A handler runs on top of whatever frame it interrupts, and is known by being given that frame.
    """
    found: BaseException | None = error
    while found is not None:
        for caller, callee in pairwise(frame for frame, _ in walk_tb(found.__traceback__)):
            for value in callee.f_locals.values():
                if any(each is caller for each in (value if type(value) is tuple else (value,))):
                    raise found from None
        found = found.__cause__
