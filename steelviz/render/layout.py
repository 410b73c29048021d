"""Tiles of the viewport. Pixels are the window's logical ones, from the top left."""

import math
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

GUTTER = 2  # pixels between tiles
IDEAL_ASPECT = 1.2  # scenes are a little wider than they are tall


class TileLayout(Enum):
    SIDE_BY_SIDE = "side by side"
    GHOSTS = "ghosts"


@dataclass(frozen=True)
class Tile:
    """A rectangle that shows one variant as solid."""

    variant: int  # its index in the frames that are drawn
    x: int
    y: int
    width: int
    height: int

    @property
    def aspect(self) -> float:
        return self.width / self.height

    def contains(self, x: float, y: float, margin: float = 0.0) -> bool:
        """`margin` is the share of the tile that does not count, on each side."""
        shares = (x - self.x) / self.width, (y - self.y) / self.height
        return all(margin <= share < 1.0 - margin for share in shares)


def arrange(layout: TileLayout, count: int, focus: int, width: int, height: int) -> list[Tile]:
    """One tile for each variant, all of one size, or one for the focused variant and its ghosts."""
    if count == 0:
        return []
    if layout is TileLayout.GHOSTS:
        return [Tile(min(focus, count - 1), 0, 0, max(width, 1), max(height, 1))]
    return list(_grid(count, width, height))


@lru_cache(maxsize=4)
def _grid(count: int, width: int, height: int) -> tuple[Tile, ...]:
    def picture_height(columns: int) -> float:
        return min(width / columns / IDEAL_ASPECT, height / math.ceil(count / columns))

    def score(columns: int) -> float:
        # An empty cell looks like a fault, so it must buy a clearly larger picture.
        return picture_height(columns) * (1.0 if count % columns == 0 else 0.7)

    columns = max(range(1, count + 1), key=score)
    rows = math.ceil(count / columns)
    across, down = (width + GUTTER) // columns, (height + GUTTER) // rows
    size = max(across - GUTTER, 1), max(down - GUTTER, 1)
    return tuple(Tile(i, i % columns * across, i // columns * down, *size) for i in range(count))
