"""Keeps a damaged material of a COLLADA file from taking its objects with it."""

import io
import re
from pathlib import Path

from steelviz.formats.files import read_whole

_BULK = re.compile(rb"<library_geometries\b.*?</library_geometries>", re.DOTALL)
_USE = re.compile(
    rb"""<instance_material\b[^>]*?target=["']#?([^"']*)["'][^>]*?(?:/>|>.*?</instance_material>)""",
    re.DOTALL,
)


def without_bad_materials(file: Path) -> bytes | None:
    """Return the file less each use of a material that cannot be read, or None if it has none.

    pycollada would leave out every object that has such a material.
    """
    import collada

    content = read_whole(file)
    rest = io.BytesIO(_BULK.sub(b"", content))
    sound = {each.id.encode() for each in collada.Collada(rest, [collada.DaeError]).materials}
    mended = _USE.sub(lambda use: use[0] if use[1] in sound else b"", content)
    return mended if len(mended) < len(content) else None
