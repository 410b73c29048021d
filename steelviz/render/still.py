"""Pictures of frames, drawn with no display."""

from collections.abc import Sequence
from pathlib import Path

from steelviz.sim.frame import Frame


def render_png(frames: Sequence[Frame], path: str | Path, width: int, height: int) -> None:
    """Write the variants side by side, with their labels and the residual's legend."""
    raise NotImplementedError
