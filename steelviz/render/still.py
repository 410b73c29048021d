"""Pictures of frames, drawn with no display."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace

from PIL import Image

from steelviz.formats.files import AnyPath, replacing
from steelviz.formats.replay.recording import ReplayFrame
from steelviz.render.captions import ImageCaptions
from steelviz.render.framing import first_view
from steelviz.render.headless import Headless
from steelviz.render.view import Overlay, ViewSettings
from steelviz.render.worlds import spaced
from steelviz.sim.data.checks import checked
from steelviz.sim.data.frame import Frame
from steelviz.sim.errors import InputError

SIDES = range(16, 8192 + 1)  # pixels
PLAIN_SIZE = 1280, 720  # in a larger picture, text and marks grow too

Shot = tuple[
    Sequence[Frame], ViewSettings | None
]  # the variants at one moment, and how they are seen


@checked
def render_png(
    frames: Sequence[Frame],
    path: AnyPath,
    width: int,
    height: int,
    *,
    view: ViewSettings | None = None,
) -> None:
    """Write the variants with their labels. With no `view`, they are side by side."""
    check_size(width, height)
    with replacing(path) as draft:
        [image] = pictures([(frames, view)], width, height)
        image.save(draft, "PNG")


def check_size(width: int, height: int) -> None:
    if width not in SIDES or height not in SIDES:
        raise InputError(
            f"a picture's sides must be from {SIDES[0]} to {SIDES[-1]} pixels, not {width}×{height}"
        )


def pictures(shots: Iterable[Shot], width: int, height: int) -> Generator[Image.Image, None, None]:
    """Yield a captioned image for each shot.

    A shot with no view keeps that of the one before; the first gets one that shows everything.
    """
    ratio = max(min(width // PLAIN_SIZE[0], height // PLAIN_SIZE[1]), 1)
    size = -(-width // ratio), -(-height // ratio)
    view = None
    with Headless() as headless:
        for simulated, own in shots:
            frames = [spaced(frame) for frame in simulated]
            view = own or view or _overview(frames, *size)
            image = headless.draw(frames, view, *size, ratio).crop((0, 0, width, height))
            captions = ImageCaptions(image, view.theme, ratio)
            captions.label_tiles(frames, view, *size)
            is_solved = not any(type(frame) is ReplayFrame for frame in frames)
            has_residuals = any(frame.timeline.has_residuals for frame in frames)
            if Overlay.ROWS in view.overlays and is_solved and has_residuals:
                captions.add_legend()
            yield image


def _overview(frames: Sequence[Frame], width: int, height: int) -> ViewSettings:
    view = ViewSettings()
    tiles = view.tiles(len(frames), width, height)
    return replace(view, camera=first_view(frames, tiles[0].aspect)) if tiles else view
