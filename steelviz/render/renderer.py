"""Draws frames with OpenGL 3.3."""

from collections.abc import Sequence

from steelviz.render.view import View
from steelviz.sim.frame import Frame


class Renderer:
    """Make, use and close it with one OpenGL 3.3 core context current."""

    draw_calls: int  # of the last `draw`

    def draw(
        self, frames: Sequence[Frame], view: View, width: int, height: int, pixel_ratio: float = 1.0
    ) -> None:
        """Fill the bound framebuffer, which needs a depth buffer. Sizes are in logical pixels."""
        raise NotImplementedError

    def close(self) -> None:
        """Free what it holds on the graphics card."""
        raise NotImplementedError
