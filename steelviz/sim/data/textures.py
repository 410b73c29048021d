"""Makes textures of arrays and of image files on this computer. Equal ones are one object."""

import hashlib
import io
import warnings
import zipfile
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from steelviz.sim.data import limits
from steelviz.sim.data.materials import Texture

_FORMATS = ("PNG", "JPEG", "BMP", "TGA", "TIFF", "GIF", "WEBP", "DDS", "PPM")
_BY_CONTENT: WeakValueDictionary[tuple[tuple[int, ...], bytes], Texture] = WeakValueDictionary()


def texture_of(images: ArrayLike) -> Texture:
    """`images` is (count, rows, columns, channels), in bytes or from 0 to 1. Large ones shrink."""
    pixels = np.asarray(images)
    if pixels.ndim != 4 or not pixels.size:
        raise ValueError("it is not an array of pixels")
    if pixels.dtype != np.uint8:
        scale = 255.0 if pixels.dtype.kind in "fb" and pixels.max() <= 1.0 else 1.0
        pixels = np.clip(np.nan_to_num(pixels * scale).round(), 0, 255).astype(np.uint8)
    pixels = pixels[..., :3] if pixels.shape[3] >= 3 else pixels[..., :1].repeat(3, axis=3)
    if max(pixels.shape[1:3]) > limits.TEXTURE_SIDE:
        pixels = np.stack([np.asarray(_shrunk(Image.fromarray(image))) for image in pixels])
    pixels = np.array(pixels, order="C")
    key = pixels.shape, hashlib.sha256(pixels.data).digest()
    return _BY_CONTENT.setdefault(key, Texture(pixels))


def texture_of_image(image: Image.Image) -> Texture:
    """Decode an image. A bad one raises `ValueError`."""
    if image.format not in (None, *_FORMATS, "MPO"):
        raise ValueError(f"its format, {image.format}, is not read")
    if image.width * image.height > limits.TEXTURE_PIXELS:
        raise ValueError(f"it has over {limits.TEXTURE_PIXELS:,} pixels")
    try:
        if image.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        with warnings.catch_warnings(action="ignore"):  # at a palette with transparency
            return texture_of(np.asarray(_shrunk(image.convert("RGB")))[None])
    except (OSError, SyntaxError) as error:
        raise ValueError("it is damaged") from error


def open_image(content: bytes) -> Image.Image:
    """Check an image without decoding it. A bad one raises `ValueError`."""
    try:
        with warnings.catch_warnings(action="ignore"):  # at its size, which has our own limit
            Image.open(io.BytesIO(content), formats=_FORMATS).verify()
            return Image.open(io.BytesIO(content), formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise ValueError(f"it has over {limits.TEXTURE_PIXELS:,} pixels") from error
    except (OSError, SyntaxError) as error:
        raise ValueError(f"it is damaged, or is none of {', '.join(_FORMATS)}") from error


def read_texture(name: str) -> Texture:
    """Read a file, or `FILE.usdz[ENTRY]`. If it is missing or bad, raise `ValueError`."""
    archive, bracket, entry = name.partition("[")
    is_packed = bool(bracket) and archive.lower().endswith(".usdz")
    file = Path(archive if is_packed else name)
    try:
        if not file.is_file():
            raise FileNotFoundError(name)
        if is_packed:
            with zipfile.ZipFile(file) as packed, packed.open(entry[:-1]) as stream:
                content = stream.read(limits.TEXTURE_BYTES)
        else:
            with file.open("rb") as stream:
                content = stream.read(limits.TEXTURE_BYTES)
    except (FileNotFoundError, KeyError):
        raise ValueError("it is missing") from None
    except (OSError, zipfile.BadZipFile) as error:
        raise ValueError("it cannot be read") from error
    return texture_of_image(open_image(content))


def _shrunk(image: Image.Image) -> Image.Image:
    size = min(image.width, limits.TEXTURE_SIDE), min(image.height, limits.TEXTURE_SIDE)
    return image.resize(size, Image.Resampling.BOX)
