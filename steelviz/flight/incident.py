"""What a flight recorder reports."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Incident:
    """A world that went wrong, and the file that holds its last seconds."""

    cause: str  # "nan", "overflow", a breakpoint's text, or "request"
    world: int
    step: int  # counted from 0, where the recorder was made
    reason: str  # one line
    path: Path
