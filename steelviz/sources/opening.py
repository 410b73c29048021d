"""Opens what a user names, as runs."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import warp as wp

from steelviz.formats import saved
from steelviz.formats.files import AnyPath, check_readable
from steelviz.formats.lookup import is_file, nearest_file
from steelviz.formats.suffixes import ROBOT_XML
from steelviz.sim.data.checks import checked
from steelviz.sim.engines.device import device_for, find_device
from steelviz.sim.engines.engine import engine_kind
from steelviz.sim.engines.registry import DEFAULT_ENGINE
from steelviz.sim.errors import InputError
from steelviz.sim.history.budget import BUDGET
from steelviz.sim.run import Run, variant_of
from steelviz.sim.settings.options import Settings, options_of, parse_settings
from steelviz.sources.controllers.attaching import (
    controlled_recording,
    controlled_robot,
    controlled_scene,
    fitted,
)
from steelviz.sources.controllers.controller import Controller
from steelviz.sources.controllers.reading import (
    check_controller,
    read_controller,
    refuse_controller,
)
from steelviz.sources.replays import is_replay, open_replay, refuse_replay
from steelviz.sources.robots.formats import format_of
from steelviz.sources.robots.robot import robot_scene
from steelviz.sources.sandbox.empty import EMPTY
from steelviz.sources.scripts import Script, file_scene, is_python, is_script
from steelviz.sources.variants import chosen
from steelviz_scenes import SCENES, Scene
from steelviz_solver.option import suggest


@checked
def open_source(
    source: AnyPath,
    variants: Sequence[int] | None = None,
    settings: Settings | None = None,
    device: str | None = None,
    engine: str | None = None,
    *,
    arguments: Sequence[AnyPath] = (),
    controller: AnyPath | None = None,
    budget: int = BUDGET,
) -> list[Run]:
    """Open a source, and return one run for each of these variants, or for all.

    `source` is a scene's id, or the path of a robot, replay, saved run or Python file, which is
    read on every call. `settings` are values, or texts as `--set` takes them. A script is run to
    its end with `arguments`, and its runs come with their past. A xacro's are "NAME:=VALUE".
    `controller` is the path of a Python controller, a policy or a table of targets, which is put
    into the loop. With no `engine`, a saved run keeps its own, and all else runs on ours.
    """
    name, settings, words = os.fspath(source), settings or {}, [os.fspath(a) for a in arguments]
    variants = None if variants is None else list(variants)
    find_device(device)  # an importer may be the first to use Warp, which must start quietly
    refuse_controller(name)
    if controller is not None:
        controller = os.fspath(controller)
        check_controller(controller, name)
    if is_script(name):
        texts = {setting: str(value) for setting, value in settings.items()}
        return Script(Path(name), words, variants, texts, device, engine).play()
    if words and not name.lower().endswith(ROBOT_XML):
        raise InputError(f"{name!r} is not a script or a xacro, so it takes no arguments")
    if is_replay(name):
        check_source(name, variants, settings, device)
        return open_replay(name, variants)
    code = None if controller is None else read_controller(controller)
    if _is_saved(name):
        adapt = None if code is None else partial(controlled_recording, code)
        runs = chosen(name, saved.load_runs(name, device, adapt=adapt), variants)
        runs = [_changed(run, settings, engine or run.engine, code is not None) for run in runs]
        return runs if code is None else list(map(fitted, runs))
    scene = _scene_of(name, device, code, words)
    indices = range(len(scene.variants)) if variants is None else variants
    runs = [_start(scene, i, settings, device, engine or DEFAULT_ENGINE, budget) for i in indices]
    return runs if code is None else list(map(fitted, runs))


def _start(
    scene: Scene, variant: int, settings: Settings, device: str | None, engine: str, budget: int
) -> Run:
    """Create a run. With no `device`, a model with many worlds is built again on a GPU."""

    def on(chosen: wp.Device) -> Run:
        values = _parse(scene, settings, chosen, engine)
        return Run(scene, variant, values, chosen.alias, engine, budget=budget)

    run = on(device_for(device))
    better = device_for(device, run.geometry.world_count)
    return run if better is run.spec.device else on(better)


def check_source(
    source: str,
    variants: Sequence[int] | None,
    settings: Settings,
    device: str | None,
    engine: str | None = None,
    controller: str | None = None,
) -> None:
    """Make the quick checks of `open_source`, without building a model or importing a file."""
    find_device(device)
    refuse_controller(source)
    if controller is not None:
        check_controller(controller, source)
    if is_replay(source):
        check_readable(source)
        if settings:
            refuse_replay(source, f"setting {next(iter(settings))}")
    elif _is_saved(source):
        if not is_file(path := Path(source)):
            raise InputError(f"{source}: there is no such file{nearest_file(path)}")
    elif is_python(source):
        check_readable(source)
    elif _is_path(source):
        format_of(Path(source))
    else:
        scene = _find_scene(source)
        if controller is None:  # or the settings may be its controls
            _parse(scene, settings, device_for(device), engine or DEFAULT_ENGINE)
        for variant in variants or ():
            variant_of(scene, variant)


def _scene_of(
    source: str, device: str | None, controller: Controller | None, arguments: Sequence[str]
) -> Scene:
    if _is_path(source) and not is_python(source):
        path = Path(source)
        if controller is None:
            return robot_scene(path, arguments=arguments)
        return controlled_robot(path, controller, arguments)
    scene = file_scene(Path(source), device) if is_python(source) else _find_scene(source)
    return scene if controller is None else controlled_scene(scene, controller)


def _is_path(source: str) -> bool:
    return source not in SCENES and (Path(source).name != source or "." in source)


def _is_saved(source: str) -> bool:
    return source.lower().endswith(saved.SUFFIX)


def _find_scene(source: str) -> Scene:
    if source == EMPTY.id:
        return EMPTY
    if source not in SCENES:
        hint = suggest(source, [*SCENES, EMPTY.id]) or "; `steelviz list` names them"
        raise InputError(f"there is no scene {source!r}{hint}")
    return SCENES[source]


def _parse(scene: Scene, given: Settings, device: wp.Device, engine: str) -> Settings:
    solver = engine_kind(engine, device).options
    return parse_settings(options_of(scene, solver), given)


def _changed(run: Run, given: Settings, engine: str, always: bool) -> Run:
    """Return a saved run as it is, or a fork from its first step if anything is to change."""
    if not (always or given) and engine == run.engine:
        return run
    return run.fork(run.timeline.first, _parse(run.scene, given, run.spec.device, engine), engine)
