"""A user's own scene: a Python file that defines `SCENE`."""

from dataclasses import replace
from pathlib import Path

from steelviz.formats.controller_files import is_controller
from steelviz.formats.files import read_whole
from steelviz.sim.data import limits
from steelviz.sim.engines.device import find_device
from steelviz.sim.errors import InputError
from steelviz.sources.scripts.script_thread import ScriptThread
from steelviz_scenes import Scene


def is_python(source: str) -> bool:
    return source.lower().endswith(".py")


def is_script(source: str) -> bool:
    """Whether a source is a script and not a scene or a controller. It runs nothing."""
    if not is_python(source) or is_controller(source):
        return False
    text = read_whole(source)
    try:
        names = compile(text, "", "exec", dont_inherit=True).co_names
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return True  # which then fails with Python's own words
    acts_as_one = b"SolverSteel" in text or b"__main__" in text  # and may call a path `SCENE`
    return "SCENE" not in names or (acts_as_one and b"steelviz_scenes" not in text)


def file_scene(path: Path, device: str | None = None) -> Scene:
    """Load a file's `SCENE`. The file and the modules beside it are read anew on every call."""
    program = ScriptThread(path, (), "__scene__", {}, find_device(device))
    program.resume(lambda _: None)
    assert program.ending is not None
    if program.ending.failed:
        raise program.ending.as_error()
    scene = vars(program.module).get("SCENE")
    if not isinstance(scene, Scene):
        raise InputError(f"{path.name}: its SCENE must be a steelviz_scenes.Scene")
    if not scene.variants:
        raise InputError(f"{path.name}: its SCENE needs at least one Variant")
    if not (isinstance(scene.fps, int) and 1 <= scene.fps <= limits.FPS):
        raise InputError(f"{path.name}: fps is from 1 to {limits.FPS:,}, not {scene.fps!r}")
    return replace(scene, files=tuple(program.environment.files))
