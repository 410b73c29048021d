"""Opens what a user names, as runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from steelviz.sim.device import find_device
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run, variant_of
from steelviz.sim.settings import options_of, parse_settings
from steelviz.sources.robots.formats import format_of
from steelviz.sources.robots.robot import robot_scene
from steelviz_scenes import SCENES, Scene
from steelviz_solver.option import suggest


def open_source(
    source: str,
    variants: Sequence[int] | None = None,
    settings: Mapping[str, str] | None = None,
    device: str | None = None,
) -> list[Run]:
    """One run for each of these variants of a scene, or for all. `settings` are texts as typed.

    `source` is a scene's id, or the path of a file, which is read anew on every call.
    """
    find_device(device)  # an importer may be the first to use Warp, which must start quietly
    scene = robot_scene(Path(source)) if _is_path(source) else _find_scene(source)
    values = parse_settings(options_of(scene), settings or {})
    chosen = range(len(scene.variants)) if variants is None else variants
    return [Run(scene, variant, values, device) for variant in chosen]


def check_source(
    source: str, variants: Sequence[int] | None, settings: Mapping[str, str], device: str | None
) -> None:
    """Refuse what `open_source` would refuse on sight. Nothing is built, and no file imported."""
    find_device(device)
    if _is_path(source):
        format_of(Path(source))
        return
    scene = _find_scene(source)
    parse_settings(options_of(scene), settings)
    for variant in variants or ():
        variant_of(scene, variant)


def _is_path(source: str) -> bool:
    return source not in SCENES and (Path(source).name != source or "." in source)


def _find_scene(source: str) -> Scene:
    if source not in SCENES:
        hint = suggest(source, SCENES) or "; `steelviz list` names them"
        raise InputError(f"there is no scene {source!r}{hint}")
    return SCENES[source]
