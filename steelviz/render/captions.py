"""The text of a still picture: each variant's label, and the residual's legend."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from steelviz.render import palette
from steelviz.render.palette import Theme, to_hex
from steelviz.render.view import ViewSettings
from steelviz.sim.data.frame import Frame

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


class ImageCaptions:
    """Draws captions on an image. Lengths are in ems, so that the text grows with the picture."""

    def __init__(self, image: Image.Image, theme: Theme, pixel_ratio: float) -> None:
        self._image, self._ratio = image, pixel_ratio
        self._pen = ImageDraw.Draw(image, "RGBA")
        self._em = 13.0 * pixel_ratio
        self._font, self._small_font = _font(self._em), _font(0.85 * self._em)
        self._ink, self._paper = to_hex(theme.ink), to_hex(theme.paper) + "cc"

    def label_tiles(
        self, frames: Sequence[Frame], view: ViewSettings, width: int, height: int
    ) -> None:
        """Label each tile with its solid variant, its step and its ghosts.

        Sizes are in logical pixels.
        """
        em = self._em
        for tile in view.tiles(len(frames), width, height):
            solid, ghosts = view.solid_and_ghosts(frames, tile)
            left, top = tile.x * self._ratio + 0.8 * em, tile.y * self._ratio + 0.8 * em
            room = tile.width * self._ratio - 4.2 * em
            lines = [
                (frames[solid].label, self._font, solid),
                (_status(frames[solid]), self._small_font, None),
                *((ghost.label, self._small_font, color) for color, ghost in ghosts.items()),
            ]
            lines = [(self._shortened(text, font, room), font, dot) for text, font, dot in lines]
            widest = max(font.getlength(text) for text, font, _ in lines)
            self._panel(left, top, widest + 2.6 * em, (0.7 + 1.3 * len(lines)) * em)
            for index, (text, font, dot) in enumerate(lines):
                middle = top + (1.05 + 1.3 * index) * em
                self._pen.text((left + 1.8 * em, middle), text, self._ink, font, "lm")
                if dot is not None:
                    color = to_hex(palette.variant_color(dot))
                    self._pen.circle((left + em, middle), 0.35 * em, color)

    def add_legend(self) -> None:
        """Draw the residual's legend at the bottom left, if the picture has room for it."""
        em = self._em
        if self._image.width < 21.0 * em or self._image.height < 14.0 * em:
            return
        left, top, width = round(2.9 * em), round(self._image.height - 3.1 * em), round(15.0 * em)
        self._panel(0.8 * em, top - 1.8 * em, width + 4.2 * em, 4.1 * em)
        title = left + width / 2, top - 0.9 * em
        self._pen.text(title, palette.RESIDUAL_TITLE, self._ink, self._small_font, "mm")
        colors = (255.0 * palette.scale_colors(np.linspace(0.0, 1.0, width)[None])).round()
        bar = Image.fromarray(colors.astype(np.uint8)).resize((width, round(0.65 * em)))
        self._image.paste(bar, (left, top))
        for value, text in palette.RESIDUAL_TICKS:
            x = left + width * float(palette.residual_position(value))
            self._pen.text((x, top + 1.45 * em), text, self._ink, self._small_font, "mm")

    def _panel(self, left: float, top: float, width: float, height: float) -> None:
        box = left, top, left + width, top + height
        self._pen.rounded_rectangle(box, 0.45 * self._em, self._paper)

    @staticmethod
    def _shortened(text: str, font: Font, room: float) -> str:
        text = " ".join(text[:400].split())
        while len(text) > 1 and font.getlength(text) > room:
            text = text[:-2] + "…"
        return text


def _status(frame: Frame) -> str:
    notes = [f"step {frame.step - 1:,}" if frame.step else "start", f"{frame.time:.3f} s"]
    notes += ["overflow"] if frame.overflow else []
    notes += [frame.stopped.reason] if frame.stopped else []
    return " · ".join(notes)


def _font(size: float) -> Font:
    try:
        return ImageFont.truetype("DejaVuSans.ttf", size)
    except OSError:  # Pillow's own font is always there, but has no Greek letters
        return ImageFont.load_default(size)
