"""Where the manual's pages and pictures are."""

from importlib.resources import files
from pathlib import Path


def manual_root() -> Path:
    """A wheel has the pages among its resources, and a checkout has them at its root."""
    resources = Path(str(files("steelviz_resources")))
    shipped = resources / "manual"
    return shipped if shipped.is_dir() else resources.parents[1]


def picture_of(scene_id: str) -> Path:
    """Return where a scene's picture is. A new scene may have none yet."""
    return manual_root() / "docs" / "images" / "scenes" / f"{scene_id}.jpg"
