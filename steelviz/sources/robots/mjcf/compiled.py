"""Has MuJoCo compile a file, which settles its includes, defaults, units, meshes and masses."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from steelviz.sim.bodies import Pose
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.text import fault, read_text

Compiled: TypeAlias = mujoco.MjModel

_LINE = re.compile(r"[,(]?\s*\bline(?: number=| )(\d+)\)?", re.IGNORECASE)
_PARSER_CODES = re.compile(r"XML parse error.*?XML_(?:ERROR_)?([A-Z_]+) ErrorID=\d+ \(\w+\)")


def compile_file(path: Path, notes: Notes) -> Compiled:
    name = str(path.absolute())
    handler = mujoco.get_mju_user_warning()
    # Or MuJoCo would print its warnings, and write a log into the working folder.
    mujoco.set_mju_user_warning(
        lambda text: notes.add(Kind.QUESTIONED, f"MuJoCo warns: {' '.join(text.split())}")
    )
    try:
        with mujoco.MjVfs() as files, notes.taking_warnings("MuJoCo"):
            files[name] = read_text(path).encode()  # MuJoCo reads only UTF-8
            return mujoco.MjModel.from_xml_path(name, vfs=files)
    except (ValueError, mujoco.FatalError) as error:
        message = re.sub(r"^(XML )?Error:\s*", "", str(error).strip())
        line = _LINE.search(message)
        cause = "; ".join(filter(None, map(str.strip, _LINE.sub("", message, 1).splitlines())))
        cause = _PARSER_CODES.sub(
            lambda code: f"broken XML: {code[1].lower().replace('_', ' ')}", cause
        )
        raise fault(path, cause, line[1] if line else None) from error
    finally:
        mujoco.set_mju_user_warning(handler)


def name_of(model: Compiled, kind: str, index: Any) -> str:
    """`kind` is as in MuJoCo's `mjOBJ_` names. A part with no name is called by its number."""
    name = mujoco.mj_id2name(model, getattr(mujoco.mjtObj, f"mjOBJ_{kind.upper()}"), int(index))
    return name or f"{kind}_{index}"


def names_of(model: Compiled, kind: str, chosen: ArrayLike) -> Iterable[str]:
    """Of the parts whose row of `chosen` has anything but zeros."""
    rows = np.asarray(chosen) != 0
    indices = np.flatnonzero(rows.any(axis=tuple(range(1, rows.ndim))))
    return [name_of(model, kind, index) for index in indices]


def is_on(model: Compiled, *features: str) -> bool:
    """Whether <flag> leaves all of these on."""
    bits = (getattr(mujoco.mjtDisableBit, f"mjDSBL_{name.upper()}") for name in features)
    return not any(model.opt.disableflags & int(bit) for bit in bits)


def pose(position: ArrayLike, wxyz: ArrayLike = (1.0, 0.0, 0.0, 0.0)) -> Pose:
    return Pose.of([*np.asarray(position), *np.roll(wxyz, -1)])


def dependencies(path: Path) -> list[Path]:
    """The files that an MJCF includes, and its assets."""
    try:
        names = mujoco.mju_getXMLDependencies(str(path.absolute()))
    except mujoco.FatalError:  # it takes no text from us, so it can't read UTF-16
        return []
    return [file for file in map(Path, sorted(names)) if file.is_file()]
