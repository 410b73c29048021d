"""The gallery as the Scenes panel lists it."""

from steelviz.protocol.sources import SceneInfo
from steelviz.workbench.observable import Observable
from steelviz.workbench.text.search import grouped_scenes, scene_matches
from steelviz.workbench.workbench import Workbench


class SceneList(Observable):
    def __init__(self, bench: Workbench) -> None:
        self.query = ""
        self._bench = bench

    @property
    def groups(self) -> dict[str, list[SceneInfo]]:
        return grouped_scenes(self._bench.gallery)

    @property
    def found(self) -> list[str]:
        """The ids of the scenes that match the query, in the gallery's order."""
        return [scene.id for scene in self._bench.gallery if scene_matches(self.query, scene)]

    def search(self, query: str) -> None:
        self.query = query
