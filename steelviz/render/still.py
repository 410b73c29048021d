"""Pictures of frames, drawn with no display."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from steelviz.formats.files import check_writable, write_whole
from steelviz.render.captions import Captions
from steelviz.render.framing import first_view
from steelviz.render.headless import Headless
from steelviz.render.view import View
from steelviz.sim.errors import InputError
from steelviz.sim.frame import Frame

SIDES = range(16, 8192 + 1)  # pixels
PLAIN_SIZE = 1280, 720  # in a larger picture, text and marks grow too


def render_png(frames: Sequence[Frame], path: str | Path, width: int, height: int) -> None:
    """Write the variants side by side, with their labels and the residual's legend."""
    if width not in SIDES or height not in SIDES:
        raise InputError(
            f"a picture's sides must be from {SIDES[0]} to {SIDES[-1]} pixels, not {width}×{height}"
        )
    check_writable(path)
    ratio = max(min(width // PLAIN_SIZE[0], height // PLAIN_SIZE[1]), 1)
    size = -(-width // ratio), -(-height // ratio)
    view = View()
    tiles = view.tiles(len(frames), *size)
    if tiles:
        view = replace(view, camera=first_view(frames, tiles[0].aspect))
    with Headless() as headless:
        image = headless.draw(frames, view, *size, ratio).crop((0, 0, width, height))

    captions = Captions(image, view.theme, ratio)
    captions.label_tiles(frames, tiles)
    captions.add_legend()
    encoded = io.BytesIO()
    image.save(encoded, "PNG")
    write_whole(path, encoded.getvalue())
