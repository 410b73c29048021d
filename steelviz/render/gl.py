"""The few OpenGL objects that the renderer is made of."""

import ctypes
from collections.abc import Sequence
from importlib import resources

import numpy as np
from numpy.typing import ArrayLike
from OpenGL import GL
from OpenGL.GL import shaders

from steelviz.render.meshes import TriangleSurface
from steelviz.sim.data.materials import Texture

POSE_UNIT, SHADOW_UNIT, IMAGE_UNIT = range(3)
_SAMPLERS = {"poses": POSE_UNIT, "shadow_map": SHADOW_UNIT, "images": IMAGE_UNIT}
_UV_ATTRIBUTE = 9


def upload(target: int, buffer: int, values: ArrayLike, usage: int = GL.GL_STREAM_DRAW) -> None:
    kind = np.uint32 if target == GL.GL_ELEMENT_ARRAY_BUFFER else np.float32
    data = np.ascontiguousarray(values, dtype=kind)
    GL.glBindBuffer(target, buffer)
    GL.glBufferData(target, data.nbytes, data, usage)


class ShaderProgram:
    """A program of a vertex and a fragment shader, each with `common.glsl` before it.

    In a textured one, both have TEXTURED defined, and the second has `texture.glsl` too.
    """

    def __init__(self, vertex: str, fragment: str, *, textured: bool = False) -> None:
        folder = resources.files("steelviz_resources") / "shaders"

        def text(name: str) -> str:
            return (folder / name).read_text(encoding="utf-8")

        common = text("common.glsl") + ("#define TEXTURED\n" if textured else "")
        look_up = text("texture.glsl") if textured else ""
        compiled = [
            shaders.compileShader(common + text(f"{vertex}.vert"), GL.GL_VERTEX_SHADER),
            shaders.compileShader(
                common + look_up + text(f"{fragment}.frag"), GL.GL_FRAGMENT_SHADER
            ),
        ]
        # Validation would fail here, where all the samplers are still on unit 0.
        self._id = int(shaders.compileProgram(*compiled, validate=False))
        GL.glUseProgram(self._id)
        for sampler, unit in _SAMPLERS.items():
            GL.glUniform1i(GL.glGetUniformLocation(self._id, sampler), unit)
        self._locations: dict[str, int] = {}

    def use(self, **uniforms: Sequence[float]) -> None:
        """Make it current, and set these uniforms, each a float or a vec4."""
        GL.glUseProgram(self._id)
        for name, value in uniforms.items():
            if name not in self._locations:
                self._locations[name] = GL.glGetUniformLocation(self._id, name)
            setter = GL.glUniform1f if len(value) == 1 else GL.glUniform4f
            setter(self._locations[name], *value)

    def close(self) -> None:
        GL.glDeleteProgram(self._id)


class Images:
    """A texture on the graphics card, with its smaller copies."""

    def __init__(self, texture: Texture) -> None:
        count, rows, columns, _ = texture.pixels.shape
        self._id, target = GL.glGenTextures(1), GL.GL_TEXTURE_2D_ARRAY
        self.bind()
        pixels = np.pad(texture.pixels, [(0, 0)] * 3 + [(0, 1)])  # rows must be whole words
        form = GL.GL_RGBA, GL.GL_UNSIGNED_BYTE
        GL.glTexImage3D(target, 0, GL.GL_RGBA8, columns, rows, count, 0, *form, pixels.tobytes())
        GL.glGenerateMipmap(target)
        GL.glTexParameteri(target, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_LINEAR)

    def bind(self) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE0 + IMAGE_UNIT)
        GL.glBindTexture(GL.GL_TEXTURE_2D_ARRAY, self._id)

    def close(self) -> None:
        GL.glDeleteTextures(1, [self._id])


class Instanced:
    """A surface that is drawn once for each instance.

    The surface is at attributes 0 and 1, with its place on a texture at 9. The instances are at
    the attributes from 2 on.
    """

    def __init__(
        self,
        surface: TriangleSurface,
        fields: Sequence[int],
        instances: ArrayLike,
        two_sided: bool,
        images: Images | None = None,
    ) -> None:
        self.images = images
        self._set_culling = GL.glDisable if two_sided else GL.glEnable
        self._array = GL.glGenVertexArrays(1)
        self._buffers = GL.glGenBuffers(4)
        vertices, uvs, triangles, self._instances = map(int, self._buffers)
        GL.glBindVertexArray(self._array)
        upload(GL.GL_ELEMENT_ARRAY_BUFFER, triangles, surface.triangles, GL.GL_STATIC_DRAW)
        points = np.hstack([surface.vertices, surface.normals])
        upload(GL.GL_ARRAY_BUFFER, vertices, points, GL.GL_STATIC_DRAW)
        _point_attributes(0, (3, 3), divisor=0)
        if surface.uvs is not None:
            upload(GL.GL_ARRAY_BUFFER, uvs, surface.uvs, GL.GL_STATIC_DRAW)
            _point_attributes(_UV_ATTRIBUTE, (2,), divisor=0)
        self.fill(instances)
        _point_attributes(2, fields, divisor=1)
        self._corners = surface.triangles.size

    def fill(self, instances: ArrayLike) -> None:
        self._count = np.shape(instances)[0]
        upload(GL.GL_ARRAY_BUFFER, self._instances, instances, GL.GL_DYNAMIC_DRAW)

    def draw(self) -> None:
        self._set_culling(GL.GL_CULL_FACE)
        if self.images:
            self.images.bind()
        GL.glBindVertexArray(self._array)
        GL.glDrawElementsInstanced(
            GL.GL_TRIANGLES, self._corners, GL.GL_UNSIGNED_INT, None, self._count
        )

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self._array])
        GL.glDeleteBuffers(4, self._buffers)


def _point_attributes(first: int, fields: Sequence[int], divisor: int) -> None:
    for i, size in enumerate(fields):
        offset = ctypes.c_void_p(4 * sum(fields[:i]))
        GL.glEnableVertexAttribArray(first + i)
        GL.glVertexAttribPointer(first + i, size, GL.GL_FLOAT, False, 4 * sum(fields), offset)
        GL.glVertexAttribDivisor(first + i, divisor)
