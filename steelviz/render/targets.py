"""Framebuffers off the screen. Each is left bound when it is made."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from steelviz.render.gl import SHADOW_UNIT
from steelviz.render.sun import MAP_SIZE


class Canvas:
    """A framebuffer with colour and depth."""

    def __init__(self, width: int, height: int, samples: int = 0) -> None:
        self.size = width, height
        self.id = int(GL.glGenFramebuffers(1))
        self._buffers = GL.glGenRenderbuffers(2)
        self.bind()
        parts = {
            GL.GL_COLOR_ATTACHMENT0: GL.GL_RGBA8,
            GL.GL_DEPTH_ATTACHMENT: GL.GL_DEPTH_COMPONENT24,
        }
        for buffer, (attachment, storage) in zip(self._buffers, parts.items(), strict=True):
            GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, buffer)
            GL.glRenderbufferStorageMultisample(GL.GL_RENDERBUFFER, samples, storage, width, height)
            GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, attachment, GL.GL_RENDERBUFFER, buffer)

    def bind(self) -> None:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.id)

    def read(self) -> NDArray[np.uint32]:
        """Return (height, width) pixels as 0xAARRGGBB, top row first.

        It must not be multisampled.
        """
        pixels = np.empty(self.size[::-1], np.uint32)
        self.bind()
        layout = GL.GL_BGRA, GL.GL_UNSIGNED_INT_8_8_8_8_REV
        GL.glReadPixels(0, 0, *self.size, *layout, cast(Any, pixels))  # the stubs lack arrays
        return pixels[::-1]

    def close(self) -> None:
        GL.glDeleteFramebuffers(1, [self.id])
        GL.glDeleteRenderbuffers(2, self._buffers)


class ShadowMap:
    """A depth texture of the scene as the sun sees it."""

    def __init__(self) -> None:
        self._texture = GL.glGenTextures(1)
        self._bind_texture()
        flat, depth, storage = GL.GL_TEXTURE_2D, GL.GL_DEPTH_COMPONENT, GL.GL_DEPTH_COMPONENT32F
        GL.glTexImage2D(flat, 0, storage, MAP_SIZE, MAP_SIZE, 0, depth, GL.GL_FLOAT, None)
        for name, value in {
            GL.GL_TEXTURE_MIN_FILTER: GL.GL_LINEAR,
            GL.GL_TEXTURE_MAG_FILTER: GL.GL_LINEAR,
            GL.GL_TEXTURE_WRAP_S: GL.GL_CLAMP_TO_EDGE,
            GL.GL_TEXTURE_WRAP_T: GL.GL_CLAMP_TO_EDGE,
            GL.GL_TEXTURE_COMPARE_MODE: GL.GL_COMPARE_REF_TO_TEXTURE,
        }.items():
            GL.glTexParameteri(flat, name, value)
        self._framebuffer = GL.glGenFramebuffers(1)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._framebuffer)
        GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_DEPTH_ATTACHMENT, self._texture, 0)
        GL.glDrawBuffer(GL.GL_NONE)
        GL.glReadBuffer(GL.GL_NONE)

    def begin(self) -> None:
        """Clear the map, and send what is drawn next into it."""
        self._bind_texture()
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._framebuffer)
        GL.glViewport(0, 0, MAP_SIZE, MAP_SIZE)
        GL.glClear(GL.GL_DEPTH_BUFFER_BIT)

    def close(self) -> None:
        GL.glDeleteFramebuffers(1, [self._framebuffer])
        GL.glDeleteTextures(1, [self._texture])

    def _bind_texture(self) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE0 + SHADOW_UNIT)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._texture)
