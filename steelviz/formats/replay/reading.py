"""Reads replay JSON: ours, of any version, and that of the Steel tutorials' recorder."""

import math
import sys
from typing import Any

import numpy as np

from steelviz.formats.files import AnyPath, read_json
from steelviz.formats.replay.fields import Fields, encodable, shown
from steelviz.formats.replay.recording import FORMAT_VERSION, Particles, Recording
from steelviz.sim.data import limits
from steelviz.sim.data.frame import Series
from steelviz.sim.data.geometry import Flags, Floats, Mesh, ShapeKind, Shapes
from steelviz.sim.data.world_labels import copy_label
from steelviz.sim.errors import InputError

_FPS = 1e-3, limits.FPS
_LONGEST = 1e9  # s
_MESHES = (ShapeKind.MESH, ShapeKind.CONVEX_MESH, ShapeKind.HEIGHTFIELD, ShapeKind.GAUSSIAN)
# By body, for a file that has none. The last is the world's.
_COLORS = np.array(
    [(86, 148, 204), (226, 170, 72), (84, 176, 140), (208, 122, 150), (150, 132, 208), (140,) * 3],
    dtype=np.float32,
) / np.float32(255)


def read_replay(path: AnyPath) -> list[Recording]:
    """Read a replay's variants, in order. An `InputError` names the file and the cause."""
    # A hook in Python lets other threads run between two objects.
    document = read_json(path, object_hook=lambda fields: fields)
    try:
        return _recordings(document)
    except InputError as error:
        raise InputError(f"cannot read {str(path)!r}: {error}") from None


def _recordings(document: Any) -> list[Recording]:
    if not isinstance(document, dict):
        raise InputError(f"it is not a replay: it holds {shown(document)}, not an object")
    file = Fields(document, "")
    if (version := file.whole("format_version", 1, sys.maxsize, 1)) > FORMAT_VERSION:
        raise InputError(
            f"its format_version is {version}, and this steelviz reads up to {FORMAT_VERSION}; "
            "upgrade steelviz"
        )
    try:
        count = len(file.get("variants", list))
    except InputError as error:
        raise InputError(f"it is not a replay: {error}") from None
    limits.check_count("variants", count, limits.REPLAY_VARIANTS)
    variants = list(file.children("variants"))
    _check_sizes(variants)
    fps = file.number("fps", *_FPS) if "fps" in file else None
    return [_recording(variant, f"variant {i}", fps) for i, variant in enumerate(variants)]


def _check_sizes(variants: list[Fields]) -> None:
    frames = [variant.whole("frames", 0, limits.REPLAY_FRAMES) for variant in variants]
    bodies = [variant.whole("bodies", 0, limits.BODIES) for variant in variants]
    particles = [v.child("particles").whole("count", 0, limits.BODIES, 0) for v in variants]
    metrics = [len(_metric_names(variant)) for variant in variants]
    if not any(frames):
        raise InputError("it holds no frames" if variants else "it holds no variants")
    limits.check_count("frames", sum(frames), limits.REPLAY_FRAMES)
    limits.check_count("bodies and particles", sum(bodies) + sum(particles), limits.BODIES)
    limits.check_count("metrics", max(metrics), limits.REPLAY_METRICS)
    limits.check_count("values of metrics", int(np.dot(frames, metrics)), limits.REPLAY_VALUES)


def _recording(variant: Fields, label: str, common_fps: float | None) -> Recording:
    frames, bodies = variant.get("frames", int), variant.get("bodies", int)
    poses = variant.frames("poses", (frames, bodies, 7), "bodies")
    fps, ours = variant.number("fps", *_FPS, common_fps), variant.child("steelviz")
    metrics, units = _metrics(variant, frames), ours.child("units")
    copies = _copies(variant)
    return Recording(
        label=variant.text("label", label),
        fps=fps,
        time=ours.number("start", 0.0, _LONGEST, 0.0) + np.arange(frames) / fps,
        poses=poses,
        awake=_awake(variant, frames, bodies) if variant.get("awake", list, []) else None,
        metrics={encodable(name): series for name, series in metrics.items()},
        units={encodable(name): units.text(name, "") for name in metrics},
        shapes=_shapes(variant, bodies, copies),
        body_labels=_body_labels(ours, bodies),
        up_axis=ours.whole("up_axis", 0, 2, 2),
        overflow=variant.get("overflow", bool, False),
        wall_seconds=variant.number("wall_s", 0.0, _LONGEST, 0.0),
        copies=copies,
        particles=_particles(variant.child("particles"), frames),
        ghost=variant.get("ghost", bool, False),
        slot=variant.whole("slot", 0, limits.REPLAY_VARIANTS - 1) if "slot" in variant else None,
        group=variant.text("scene") if "scene" in variant else None,
    )


def _copies(variant: Fields) -> int:
    ours, bodies = variant.child("steelviz"), variant.get("bodies", int)
    copies = ours.whole("copies", 1, limits.WORLDS, 1)
    uneven = bodies % copies or len(variant.get("shapes", list)) % copies
    if copies > 1 and (uneven or not bodies or "particles" in variant):
        ours.refuse("copies", f"is {copies:,}, and they cannot have equal shares of what there is")
    return copies


def _metric_names(variant: Fields) -> list[str]:
    return list(
        dict.fromkeys(name for entry in variant.children("metric") for name in entry.values)
    )


def _metrics(variant: Fields, frames: int) -> dict[str, Series]:
    """Return each metric's series, with NaN in the frames that lack it."""
    if not variant.get("metric", list):
        return {}
    variant.sized("metric", frames, "frames")
    metrics = {name: np.full(frames, np.nan) for name in _metric_names(variant)}
    for frame, entry in enumerate(variant.children("metric")):
        for name in entry.values:
            try:
                metrics[name][frame] = entry.get(name, float, math.nan)
            except OverflowError:
                entry.refuse(name, "is too large a number")
    return metrics


def _awake(variant: Fields, frames: int, bodies: int) -> Flags:
    rows = []
    for frame, flags in enumerate(variant.sized("awake", frames, "frames")):
        if not (
            isinstance(flags, list) and flags.count(0) + flags.count(1) == len(flags) == bodies
        ):
            variant.refuse(
                "awake", f"must hold a 0 or 1 for each of {bodies:,} bodies in frame {frame}"
            )
        rows.append(np.array(flags, dtype=np.bool_))
    return np.stack(rows)


def _body_labels(ours: Fields, bodies: int) -> tuple[str, ...]:
    if "body_labels" not in ours:
        return tuple(f"body_{body}" for body in range(bodies))
    labels = ours.sized("body_labels", bodies, "bodies")
    if len({encodable(label) for label in labels if isinstance(label, str)}) < bodies:
        ours.refuse("body_labels", "must hold a different text for each body")
    return tuple(map(encodable, labels))


def _particles(particles: Fields, frames: int) -> Particles | None:
    if not particles.values:
        return None
    count = particles.get("count", int)
    no_cloth = np.zeros((0, 3), np.int32)
    return Particles(
        positions=particles.frames("frames", (frames, count, 3), "particles"),
        radius=particles.number("radius", 0.0, 1e6, 0.0),
        triangles=particles.triangles("tris", count) if "tris" in particles else no_cloth,
    )


def _shapes(variant: Fields, bodies: int, copies: int) -> Shapes:
    entries = list(variant.children("shapes"))
    limits.check_count("shapes", len(entries), limits.BODIES)
    body = np.array([entry.whole("b", -1, bodies - 1) for entry in entries], np.int32)
    kinds = [entry.whole("t", min(ShapeKind), max(ShapeKind)) for entry in entries]
    # The file repeats a mesh for each shape that has it. Those that share one are drawn together.
    meshes: dict[tuple[bytes, bytes], tuple[int, Mesh]] = {}

    def mesh_of(entry: Fields) -> int:
        vertices = entry.floats("v", 3)
        mesh = Mesh(vertices, entry.triangles("i", len(vertices)))
        content = vertices.tobytes(), mesh.triangles.tobytes()
        return meshes.setdefault(content, (len(meshes), mesh))[0]

    def table(key: str, columns: int) -> Floats:
        rows = [entry.floats(key, columns, rows=1) for entry in entries]
        return np.array(rows, dtype=np.float32).reshape(-1, columns)

    mesh = [mesh_of(e) if kind in _MESHES else -1 for e, kind in zip(entries, kinds, strict=True)]
    ours, everywhere = variant.child("steelviz"), np.ones(len(entries), np.bool_)
    by_body = _COLORS[np.where(body < 0, -1, body % (len(_COLORS) - 1))]
    return Shapes(
        kind=np.array(kinds, np.int32),
        body=body,
        pose=table("x", 7),
        scale=table("s", 3),
        color=ours.floats("colors", 3, len(entries)).clip(0, 1) if "colors" in ours else by_body,
        visible=everywhere,
        mesh=np.array(mesh, np.int32),
        meshes=tuple(found for _, found in meshes.values()),
        label=tuple(
            copy_label(f"shape_{i}", world, copies)
            for world in range(copies)
            for i in range(len(entries) // copies)
        ),
        collides=everywhere,
    )
