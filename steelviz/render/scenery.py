"""A geometry on the graphics card. Only its bodies' poses are sent again for each picture."""

import numpy as np
from OpenGL import GL
from scipy.spatial.transform import Rotation

from steelviz.render.batches import (
    INSTANCE_FIELDS,
    DrawBatch,
    grid_batch,
    plane_batches,
    solid_batches,
)
from steelviz.render.extents import body_poses, extents_of
from steelviz.render.gl import POSE_UNIT, Images, Instanced, upload
from steelviz.render.vectors import IDENTITY, Array, ground_axes
from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.materials import Texture

AWAKE, ASLEEP, SELECTED, LOST = range(4)  # as in common.glsl


class Scenery:
    """A geometry's shapes on the graphics card. With no frame, it is an empty world."""

    def __init__(self, frame: Frame | None, images: dict[Texture, Images]) -> None:
        """`images` is shared among sceneries, and gets the textures that it lacks."""
        self._images, self.textures = images, set[Texture]()
        self._solids: dict[bool, list[dict[float, Instanced]]] = {False: [], True: []}
        planes = [] if frame is None else list(plane_batches(frame.geometry))
        self.has_ground = bool(planes)
        planes = planes or [grid_batch(IDENTITY if frame is None else _grid_pose(frame))]
        self.planes = [self._send(batch)[0.0] for batch in planes]
        for batch in () if frame is None else solid_batches(frame.geometry):
            self._solids[batch.is_translucent].append(self._send(batch))

    def solids(self, detail: float, *, translucent: bool = False) -> list[Instanced]:
        """Return the coarsest batches that keep all detail larger than so many metres."""
        return [
            copies[max(lost for lost in copies if lost <= detail)]
            for copies in self._solids[translucent]
        ]

    def close(self) -> None:
        for batch in self.planes:
            batch.close()
        for copies in (*self._solids[False], *self._solids[True]):
            for batch in copies.values():
                batch.close()

    def _send(self, batch: DrawBatch) -> dict[float, Instanced]:
        """Return a batch's copies by the detail that each has lost, in m."""
        images = None
        if batch.texture:
            self.textures.add(batch.texture)
            images = self._images.get(batch.texture) or Images(batch.texture)
            self._images[batch.texture] = images
        return {
            lost: Instanced(surface, INSTANCE_FIELDS, batch.instances, batch.two_sided, images)
            for lost, surface in {**batch.coarser, 0.0: batch.surface}.items()
        }


class PoseTable:
    """A texture of the bodies' poses, by which the shaders place shapes."""

    def __init__(self) -> None:
        self._buffer, self._texture = GL.glGenBuffers(1), GL.glGenTextures(1)

    def show(
        self, frame: Frame | None, selected: int | None = None, *, with_world: bool = True
    ) -> None:
        poses = IDENTITY[None] if frame is None else body_poses(frame.poses)
        state = np.full((len(poses), 1), AWAKE)
        if frame is not None and len(frame.samples.awake):
            sample = max(int(frame.samples.time.searchsorted(frame.time + INSTANT)) - 1, 0)
            awake = frame.samples.awake[: sample + 1][-1]  # a narrowed frame has only its own
            state[:-1][~awake & ~frame.geometry.bodies.kinematic] = ASLEEP
        if selected is not None and 0 <= selected < len(poses) - 1:
            state[selected] = SELECTED
        state[np.isnan(poses[:, 0])] = LOST
        if not with_world:
            state[-1] = LOST
        upload(GL.GL_TEXTURE_BUFFER, self._buffer, np.hstack([poses[:, :3], state, poses[:, 3:]]))
        GL.glActiveTexture(GL.GL_TEXTURE0 + POSE_UNIT)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, self._texture)
        GL.glTexBuffer(GL.GL_TEXTURE_BUFFER, GL.GL_RGBA32F, self._buffer)

    def close(self) -> None:
        GL.glDeleteBuffers(1, [self._buffer])
        GL.glDeleteTextures(1, [self._texture])


def _grid_pose(frame: Frame) -> Array:
    """Return the grid's pose in a scene with no ground: at height 0, or below every shape."""
    axes = ground_axes(frame.geometry.up_axis)
    start = frame.samples.poses[0] if len(frame.samples.poses) else frame.poses
    heights = extents_of(frame.geometry).world_corners(start) @ axes[2]
    lowest = heights[np.isfinite(heights)].min(initial=0.0)
    return np.concatenate([lowest * axes[2], Rotation.from_matrix(axes.T).as_quat()])
