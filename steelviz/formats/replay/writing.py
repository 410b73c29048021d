"""Writes replay JSON.

The text is made in small pieces, since one call of `json.dumps` or `b64encode` on a long run
would keep the interpreter from the thread that plays for seconds.
"""

import base64
import hashlib
import io
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from steelviz.formats.files import AnyPath, check_writable, write_whole
from steelviz.formats.numbers import finite_or_none
from steelviz.formats.replay.recording import FORMAT_VERSION, Particles, Recording, recordings_of
from steelviz.sim.data.checks import checked
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Floats, ShapeKind, Shapes
from steelviz.sim.data.progress import Progress

if TYPE_CHECKING:  # a scene needs Newton, and the window reads replays without it
    from steelviz_scenes.scene import Scene

Pieces = Iterator[bytes]

_NUMBERS_IN_A_PIECE = 8192
_METRIC_BYTES, _VERTEX_BYTES = 32, 60  # about; they only scale the progress
_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False)
# Players of the format know neither kind, and both have a mesh.
_AS_MESH = (ShapeKind.HEIGHTFIELD, ShapeKind.GAUSSIAN)


@checked
def write_replay(
    path: AnyPath,
    frames: Sequence[Frame],
    scene: "Scene",
    *,
    steps: range | None = None,
    progress: Progress | None = None,
) -> None:
    """Write the samples of each frame's run as one variant. Raises `InputError` if it cannot.

    `steps` are counted in the first run. If `progress` raises, nothing is written.
    """
    check_writable(path)
    script, recordings = _script_of(scene), recordings_of(frames, steps)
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
        "variants": _list(map(_variant, recordings)),
    }
    text, expected = io.BytesIO(), sum(map(_expected_size, recordings)) + 1
    for piece in _object(document):
        text.write(piece)
        if progress:
            progress("Writing", min(100 * text.tell() // expected, 99), 100)
    write_whole(path, text.getvalue())


def _script_of(scene: "Scene") -> Path | None:
    """The file that defines the scene, if one does."""
    for name, module in list(sys.modules.items()):
        if name.startswith("steelviz_scenes.") and vars(module).get("SCENE") is scene:
            return Path(str(module.__file__))
    return None


def _expected_size(recording: Recording) -> int:
    meshes = [recording.shapes.meshes[i] for i in recording.shapes.mesh if i >= 0]
    return (
        recording.poses.nbytes * 4 // 3
        + _METRIC_BYTES * len(recording.time) * len(recording.metrics)
        + _VERTEX_BYTES * sum(len(mesh.vertices) for mesh in meshes)
    )


def _variant(recording: Recording) -> Pieces:
    count, shapes, awake = len(recording.time), recording.shapes, recording.awake
    shown = np.flatnonzero(shapes.visible & (shapes.kind != 0))
    metrics = recording.metrics.items()
    ours = {
        "start": float(recording.time[0]) if count else 0.0,
        "up_axis": recording.up_axis,
        **({"copies": recording.copies} if recording.copies > 1 else {}),
        "body_labels": _list(recording.body_labels),
        "units": dict(recording.units),
        "colors": _numbers(shapes.color[shown], 3),
    }
    return _object(
        {
            "label": recording.label,
            "fps": recording.fps,
            "ghost": recording.ghost,
            "slot": recording.slot,
            "scene": recording.group,
            "bodies": recording.poses.shape[1],
            "frames": count,
            "poses": _base64(recording.poses),
            "shapes": _list(_shape(shapes, int(i)) for i in shown),
            "metric": _list(
                {name: finite_or_none(series[i]) for name, series in metrics} for i in range(count)
            ),
            "awake": None if awake is None else _list(row.astype(int).tolist() for row in awake),
            "particles": recording.particles and _particles(recording.particles),
            "wall_s": finite_or_none(recording.wall_seconds, 3) or 0.0,
            "overflow": recording.overflow,
            "steelviz": _object(ours),
        }
    )


def _shape(shapes: Shapes, i: int) -> Pieces:
    entry: dict[str, Any] = {
        "b": int(shapes.body[i]),
        "t": int(ShapeKind.MESH if shapes.kind[i] in _AS_MESH else shapes.kind[i]),
        "s": _numbers(shapes.scale[i], 5),
        "x": _numbers(shapes.pose[i], 6),
    }
    if shapes.mesh[i] >= 0:
        mesh = shapes.meshes[shapes.mesh[i]]
        entry |= {"v": _numbers(mesh.vertices, 5), "i": _numbers(mesh.triangles)}
    return _object(entry)


def _particles(particles: Particles) -> Pieces:
    return _object(
        {
            "count": particles.positions.shape[1],
            "frames": _base64(particles.positions),
            "radius": particles.radius,
            "tris": _numbers(particles.triangles) if len(particles.triangles) else None,
        }
    )


def _value(value: Any) -> Pieces:
    """Encode plain data as JSON pieces. An iterator is taken to be in pieces already."""
    return value if isinstance(value, Iterator) else iter([_ENCODER.encode(value).encode()])


def _object(fields: Mapping[str, Any]) -> Pieces:
    for index, (key, value) in enumerate(fields.items()):
        yield f'{"," if index else "{"}"{key}":'.encode()
        yield from _value(value)
    yield b"}"


def _list(items: Iterable[Any]) -> Pieces:
    yield b"["
    for index, item in enumerate(items):
        if index:
            yield b","
        yield from _value(item)
    yield b"]"


def _numbers(array: NDArray[Any], decimals: int | None = None) -> Pieces:
    """Encode an array as a flat JSON list."""
    flat = array.ravel() if decimals is None else array.ravel().astype(np.float64).round(decimals)
    yield b"["
    for start in range(0, len(flat), _NUMBERS_IN_A_PIECE):
        text = _ENCODER.encode(flat[start : start + _NUMBERS_IN_A_PIECE].tolist())
        yield f"{',' if start else ''}{text[1:-1]}".encode()
    yield b"]"


def _base64(frames: Floats) -> Pieces:
    """Encode frames as a base64 string, in multiples of three so that no piece has padding."""
    stride = 3 * max(_NUMBERS_IN_A_PIECE // max(frames[:1].size, 1), 1)
    yield b'"'
    for start in range(0, len(frames), stride):
        yield base64.b64encode(frames[start : start + stride].astype("<f4").tobytes())
    yield b'"'
