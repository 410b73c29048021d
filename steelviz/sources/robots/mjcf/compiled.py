"""Has MuJoCo compile a file, which settles its includes, defaults, units, meshes and masses."""

import locale
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from steelviz.sim.errors import InputError
from steelviz.sim.model.mjcf_file import Change, taking_warnings
from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.mjcf.dialects import bring_up_to_date
from steelviz.sources.robots.mjcf.materials import blank_bad_textures
from steelviz.sources.robots.mjcf.messages import explained
from steelviz.sources.robots.mjcf.survey import MjcfSurvey
from steelviz.sources.robots.report import Kind, Notes

Compiled: TypeAlias = mujoco.MjModel


def compile_file(
    path: Path, survey: MjcfSurvey, notes: Notes, change: Change | None = None
) -> Compiled:
    warnings = taking_warnings(lambda text: notes.add(Kind.QUESTIONED, f"MuJoCo warns: {text}"))
    try:
        with warnings, mujoco.MjVfs() as files, notes.taking_warnings("MuJoCo"), _decimal_points():
            stand_ins, top = survey.stand_ins(), os.path.normpath(path.absolute())
            for place, content in stand_ins.items():
                files[place] = content
            # MuJoCo picks its parser by the suffix, so ".XML" and ".mjcf" need another name.
            files[f"{top}.xml"] = stand_ins.get(top) or path.read_bytes()
            spec = mujoco.MjSpec.from_file(f"{top}.xml", vfs=files)
            bring_up_to_date(spec, survey.obsolete, notes)
            model = _compile(spec, files, survey, notes)
            if change is None:
                return model
            change(spec, model)
            return spec.compile(vfs=files)
    except (ValueError, mujoco.FatalError) as error:
        raise explained(path, str(error), survey) from error


def _compile(
    spec: mujoco.MjSpec, files: mujoco.MjVfs, survey: MjcfSurvey, notes: Notes
) -> Compiled:
    """Compile, and do without each texture that is missing or bad."""
    while True:
        try:
            return spec.compile(vfs=files)
        except ValueError as error:
            if not blank_bad_textures(spec, str(error), survey.files, notes):
                raise


def recompiler(path: Path, survey: MjcfSurvey) -> Callable[[Change], Compiled]:
    """Return a function that compiles the file again with a change, while it is as it is now."""

    def stamps() -> list[int | None]:
        return [file.stat().st_mtime_ns if file.exists() else None for file in survey.files]

    def compile_changed(change: Change) -> Compiled:
        if stamps() != as_read:
            raise InputError("it has changed since it was opened")
        return compile_file(path, survey, Notes(), change)

    as_read = stamps()
    return compile_changed


@contextmanager
def _decimal_points() -> Iterator[None]:
    """Use the C locale for numbers while MuJoCo reads files.

    Qt sets the user's locale. Where that has a decimal comma, MuJoCo reads an OBJ's 1.5 as 1.
    """
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "C")
    try:
        yield
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)


def name_of(model: Compiled, kind: str, index: Any) -> str:
    """Return a part's name, or its kind and number if it has none. `kind` is as in `mjOBJ_`."""
    name = mujoco.mj_id2name(model, getattr(mujoco.mjtObj, f"mjOBJ_{kind.upper()}"), int(index))
    return name or f"{kind}_{index}"


def names_of(model: Compiled, kind: str, chosen: ArrayLike) -> Iterable[str]:
    """Return the names of the parts whose row of `chosen` is not all zeros."""
    rows = np.asarray(chosen) != 0
    indices = np.flatnonzero(rows.any(axis=tuple(range(1, rows.ndim))))
    return [name_of(model, kind, index) for index in indices]


def is_on(model: Compiled, *features: str) -> bool:
    """Whether <flag> leaves all of these on."""
    bits = (getattr(mujoco.mjtDisableBit, f"mjDSBL_{name.upper()}") for name in features)
    return not any(model.opt.disableflags & int(bit) for bit in bits)


def pose(position: ArrayLike, wxyz: ArrayLike = (1.0, 0.0, 0.0, 0.0)) -> Pose:
    return Pose.of([*np.asarray(position), *np.roll(wxyz, -1)])
