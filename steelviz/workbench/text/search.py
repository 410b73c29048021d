"""Finding scenes and options by the words that a user types."""

import re
from collections.abc import Iterable

from steelviz.protocol.sources import SceneInfo
from steelviz_solver import Option

_JOINERS = re.compile(r"[-_]")


def matches(query: str, *texts: str) -> bool:
    """Whether each word of the query is in a text. "Pre-elimination" finds "preelimination"."""
    haystack = _plain(" ".join(texts))
    return all(word in haystack for word in _plain(query).split())


def scene_matches(query: str, scene: SceneInfo) -> bool:
    return matches(query, scene.id, scene.title, scene.group, scene.summary, *scene.labels)


def option_matches(query: str, option: Option) -> bool:
    return matches(query, option.name, option.group, option.help)


def grouped_scenes(scenes: Iterable[SceneInfo]) -> dict[str, list[SceneInfo]]:
    groups: dict[str, list[SceneInfo]] = {}
    for scene in scenes:
        groups.setdefault(scene.group, []).append(scene)
    return groups


def grouped_options(options: Iterable[Option]) -> dict[str, list[Option]]:
    """The scene's own controls first, then the solve, then the step; the rest keep their order."""
    groups: dict[str, list[Option]] = {"Scene": [], "Solve": [], "Run": []}
    for option in options:
        groups.setdefault(option.group, []).append(option)
    return {name: members for name, members in groups.items() if members}


def _plain(text: str) -> str:
    return _JOINERS.sub("", text.casefold())
