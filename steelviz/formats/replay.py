"""Replay JSON, the format in which Skild AI's Steel tutorials record their runs."""

import base64
import hashlib
import json
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from steelviz.formats.files import write_whole
from steelviz.formats.numbers import finite_or_none
from steelviz.sim.frame import Frame
from steelviz.sim.geometry import ShapeKind, Shapes
from steelviz_scenes.scene import Scene

FORMAT_VERSION = 1

# Players of the format know neither kind, and both have a mesh.
_AS_MESH = (ShapeKind.HEIGHTFIELD, ShapeKind.GAUSSIAN)


def write_replay(path: str | os.PathLike[str], frames: Sequence[Frame], scene: Scene) -> None:
    """Write the samples of each frame's run as one variant. Raises `InputError` if it cannot."""
    script = _script_of(scene)
    document = {
        "format_version": FORMAT_VERSION,
        "script": script.name if script else scene.id,
        "script_sha256": hashlib.sha256(script.read_bytes()).hexdigest() if script else None,
        "newton_commit": None,  # an installed Newton has a version only
        "newton_version": version("newton"),
        "warp_version": version("warp-lang"),
        "steelviz_version": version("steelviz"),
        "gpu": frames[0].device if frames else None,
        "fps": scene.fps,
        "variants": [_variant(frame) for frame in frames],
    }
    write_whole(path, json.dumps(document, separators=(",", ":"), allow_nan=False).encode())


def _script_of(scene: Scene) -> Path | None:
    """The file that defines the scene, if one does."""
    for name, module in list(sys.modules.items()):
        if name.startswith("steelviz_scenes.") and vars(module).get("SCENE") is scene:
            return Path(str(module.__file__))
    return None


def _variant(frame: Frame) -> dict[str, Any]:
    samples = frame.samples
    count = len(samples.time)
    sleeps = frame.settings.get("enable_sleeping") or not samples.awake.all()
    return {
        "label": frame.label,
        "fps": samples.fps,
        "ghost": False,
        "slot": None,
        "scene": None,
        "bodies": len(frame.poses),
        "frames": count,
        "poses": base64.b64encode(samples.poses.astype("<f4").tobytes()).decode(),
        "shapes": _shapes(frame.geometry.shapes),
        "metric": [
            {name: finite_or_none(series[i], 5) for name, series in samples.metrics.items()}
            for i in range(count)
        ],
        "awake": samples.awake.astype(int).tolist() if sleeps else None,
        "particles": None,
        "wall_s": round(frame.step * float(samples.step_time[1:].mean()), 3) if count > 1 else 0.0,
        "overflow": frame.overflow,
    }


def _shapes(shapes: Shapes) -> list[dict[str, Any]]:
    table = []
    for i in np.flatnonzero(shapes.visible & (shapes.kind != 0)):
        entry: dict[str, Any] = {
            "b": int(shapes.body[i]),
            "t": int(ShapeKind.MESH if shapes.kind[i] in _AS_MESH else shapes.kind[i]),
            "s": _rounded(shapes.scale[i], 5),
            "x": _rounded(shapes.pose[i], 6),
        }
        if shapes.mesh[i] >= 0:
            mesh = shapes.meshes[shapes.mesh[i]]
            entry |= {"v": _rounded(mesh.vertices, 5), "i": mesh.triangles.ravel().tolist()}
        table.append(entry)
    return table


def _rounded(numbers: ArrayLike, digits: int) -> list[float]:
    rounded: list[float] = np.asarray(numbers, dtype=np.float64).round(digits).ravel().tolist()
    return rounded
