"""Finds the scenes of a package, so that a new scene is one new file."""

import importlib
import pkgutil
from collections.abc import Mapping
from types import MappingProxyType, ModuleType

from steelviz_scenes import groups
from steelviz_scenes.scene import Scene


def find_scenes(package: ModuleType) -> Mapping[str, Scene]:
    """The `SCENE` of every module in `package`, by id, in the gallery's order."""
    scenes = [_load(package, module.name) for module in pkgutil.iter_modules(package.__path__)]
    return MappingProxyType({scene.id: scene for scene in sorted(scenes, key=_place)})


def _load(package: ModuleType, name: str) -> Scene:
    module = importlib.import_module(f"{package.__name__}.{name}")
    scene = getattr(module, "SCENE", None)
    # Files can't share a name, so this rule also keeps two scenes from sharing an id.
    expected = name.replace("_", "-")
    if not isinstance(scene, Scene) or scene.id != expected:
        raise ValueError(f"{module.__file__} must define SCENE = Scene(id={expected!r}, ...)")
    return scene


def _place(scene: Scene) -> tuple[int, str, int, str]:
    group = groups.ORDER.index(scene.group) if scene.group in groups.ORDER else len(groups.ORDER)
    return group, scene.group, scene.rank, scene.id
