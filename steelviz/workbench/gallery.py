"""The gallery as its files spell it out, for the seconds until the simulation has loaded it.

A scene's module imports Newton, so the files are only parsed.
"""

import ast
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from runpy import run_path
from typing import Any

from steelviz.protocol.sources import EMPTY_WORLD, SceneInfo

_LAST_RANK = 100  # a scene's default


@cache
def read_gallery() -> tuple[SceneInfo, ...]:
    """Return the scenes in their order, with the fields that are plain literals."""
    package = find_spec("steelviz_scenes")
    assert package is not None and package.origin is not None
    folder = Path(package.origin).parent
    groups = run_path(str(folder / "groups.py"))
    places = {group: place for place, group in enumerate(groups["ORDER"])}
    scenes = [dict(_literals(path, groups)) for path in folder.glob("gallery/*.py")]
    return tuple(
        SceneInfo(scene["id"], scene["title"], scene["group"], scene.get("summary", ""))
        for scene in sorted(
            (scene for scene in scenes if {"id", "title", "group"} <= scene.keys()),
            key=lambda scene: (
                places.get(scene["group"], len(places)),
                scene["group"],
                scene.get("rank", _LAST_RANK),
                scene["id"],
            ),
        )
    )


def is_built_in(source: str) -> bool:
    return source == EMPTY_WORLD or any(scene.id == source for scene in read_gallery())


def _literals(path: Path, groups: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the keywords of the file's `SCENE = Scene(...)` that need no code to be run."""
    for statement in ast.parse(path.read_bytes()).body:
        match statement:
            case ast.Assign(targets=[ast.Name(id="SCENE")], value=ast.Call(keywords=keywords)):
                for keyword in keywords:
                    match keyword.value:
                        case ast.Constant(value=value):
                            yield str(keyword.arg), value
                        case ast.Attribute(value=ast.Name(id="groups"), attr=name):
                            yield str(keyword.arg), groups[name]
