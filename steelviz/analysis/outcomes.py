"""The results of a breakpoint, a comparison of runs and a copy as Python, free of Warp."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hit:
    text: str  # the breakpoint's
    step: int  # from 0
    reason: str  # one line
    body: int | None = None
    row: int | None = None  # a key among that step's rows, or its dropped rows
    world: int | None = None  # None where the model has one world


@dataclass(frozen=True)
class Parting:
    step: int  # the fork's, from 0
    time: float  # s, at the end of that step
    message: str
    body: int | None = None
    row: int | None = None  # a key among the fork's rows of that step, or else the parent's


@dataclass(frozen=True)
class Snippet:
    code: str  # it needs a finalized `model`, and makes `pipeline`, `solver` and `dt`
    warnings: tuple[str, ...]  # what would not carry over; they are comments in the code too
