"""Images to pixels, with the channels and depth that TensorFlow would give them, and back."""

from __future__ import annotations

import io
import re
import struct
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._content import png
from tfrkit._content.resizing import resize_into
from tfrkit._errors import import_extra

DECODED_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP")
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_LUMA = (0.299, 0.587, 0.114)
_JPEG_START = b"\xff\xd8"
_JPEG_COLOURS = {1: "GRAY", 3: "RGB", 4: "RGBA"}
# CMYK is left to Pillow, since simplejpeg turns it into other colours.
_JPEG_CHANNELS = {"Gray": 1, "YCbCr": 3, "RGB": 3}
# Those of libjpeg's warnings which mean that it made pixels up.
_LOST_PIXELS = re.compile(r"Premature end|Corrupt JPEG data: (?!\d+ extraneous)")
# Pillow's readers let the last three out of a broken animation.
_DECODING_ERRORS = (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error)
_WRITTEN = {"png": (("uint8", "uint16"), (1, 2, 3, 4)), "jpeg": (("uint8",), (1, 3))}


class BadImage(Exception):
    """A value does not give the pixels that were asked for. The text follows the feature's name."""


class WrongImageShape(BadImage):
    def __init__(self, found: tuple[int, ...], wanted: tuple[int, ...]) -> None:
        super().__init__(found, wanted)
        self.found, self.wanted = found, wanted

    def __str__(self) -> str:
        return f"holds an image of {list(self.found)}, not {list(self.wanted)}"


@dataclass(frozen=True, kw_only=True)
class ImageDecoder:
    """Gives `[height, width, channels]`, with frames first if `animated`, or raises `BadImage`.

    With `channels=None` an image keeps its own. A float32 image has one channel, stored as the
    four bytes of RGBA. `size` is `(height, width)`, and `fit` is one of `resizing.FITS`.
    Any number of threads may use one at once.
    """

    channels: int | None
    dtype: str = "uint8"
    size: tuple[int, int] | None = None
    fit: str = "stretch"
    animated: bool = False

    def decode(self, data: bytes) -> NDArray[Any]:
        """The array may be read-only."""
        pixels = self._pixels(data, None)
        if self.size is None or pixels.shape[-3:-1] == self.size:
            return pixels
        out = np.empty((*pixels.shape[:-3], *self.size, pixels.shape[-1]), pixels.dtype)
        self._fill(out, pixels)
        return out

    def decode_into(self, data: bytes, out: NDArray[Any]) -> None:
        """`out` is C-contiguous. Without a `size`, an image of another size is not decoded."""
        pixels = self._pixels(data, out)
        if pixels is not out:
            self._fill(out, pixels)

    def _fill(self, out: NDArray[Any], pixels: NDArray[Any]) -> None:
        if pixels.shape == out.shape:
            out[...] = pixels
        elif (*pixels.shape[:-3], pixels.shape[-1]) != (*out.shape[:-3], out.shape[-1]):
            raise WrongImageShape(pixels.shape, out.shape)
        elif self.animated:
            for frame, target in zip(pixels, out, strict=True):
                resize_into(frame, target, self.fit)
        else:
            resize_into(pixels, out, self.fit)

    def _check_size(self, size: tuple[int, int], out: NDArray[Any] | None) -> None:
        if self.size is None and out is not None and size != out.shape[-3:-1]:
            raise WrongImageShape(size, out.shape[-3:-1])

    def _pixels(self, data: bytes, out: NDArray[Any] | None) -> NDArray[Any]:
        """At the image's own size. They are `out` itself if they could be decoded into it."""
        pillow, simplejpeg = _libraries()
        try:
            if simplejpeg and self.dtype == "uint8" and not self.animated:
                pixels = self._by_simplejpeg(pillow, simplejpeg, data, out)
                if pixels is not None:
                    return pixels
            return self._typed(self._by_pillow(pillow, data, out))
        except pillow.UnidentifiedImageError as error:
            raise BadImage(f"is not an image in any of {', '.join(DECODED_FORMATS)}") from error
        except (*_DECODING_ERRORS, pillow.DecompressionBombError) as error:
            raise BadImage(f"holds an image that does not decode ({error})") from error

    def _by_simplejpeg(
        self, pillow: ModuleType, simplejpeg: ModuleType, data: bytes, out: NDArray[Any] | None
    ) -> NDArray[Any] | None:
        """None for all but an ordinary JPEG, of which Pillow would give the same pixels."""
        if not data.startswith(_JPEG_START):
            return None
        try:
            height, width, stored, _ = simplejpeg.decode_jpeg_header(data)
            own_channels = _JPEG_CHANNELS[stored]
            channels = self.channels or own_channels
            colours = _JPEG_COLOURS[channels]
            if out is not None and out.shape == (height, width, channels):
                simplejpeg.decode_jpeg(data, colours, buffer=out)
                return out
            self._check_size((height, width), out)
            if height * width > (pillow.MAX_IMAGE_PIXELS or height * width):
                return None
            pixels: NDArray[Any] = simplejpeg.decode_jpeg(data, colours)
        except (KeyError, ValueError) as error:
            if _LOST_PIXELS.search(str(error)):
                raise
            return None
        return pixels

    def _by_pillow(self, pillow: ModuleType, data: bytes, out: NDArray[Any] | None) -> NDArray[Any]:
        is_jpeg = data.startswith(_JPEG_START)
        file = _WholeFile(data) if is_jpeg else io.BytesIO(png.without_notes(data))
        image = pillow.open(file, formats=DECODED_FORMATS)
        self._check_size((image.height, image.width), out)
        channels = 4 if self.dtype == "float32" else self.channels
        if self.animated:
            frames = import_extra("PIL.ImageSequence", "images").Iterator(image)
            return np.array([_array(frame.convert(_MODES[channels or 3])) for frame in frames])
        if png.is_deep(data):
            return _with_channels(png.deep_pixels(pillow, data), channels)
        mode = _MODES[channels or _own_channels(image)]
        image.draft(mode, None)
        return _array(image if image.mode == mode else image.convert(mode))

    def _typed(self, pixels: NDArray[Any]) -> NDArray[Any]:
        if self.dtype == "uint16":
            return pixels if pixels.dtype == np.uint16 else pixels.astype(np.uint16) * 257
        if pixels.dtype == np.uint16:
            pixels = (pixels >> 8).astype(np.uint8)
        return np.ascontiguousarray(pixels).view("<f4") if self.dtype == "float32" else pixels


def encode_image(pixels: NDArray[Any], format: str, quality: int = 95) -> bytes:
    """`[height, width, channels]` as a "png" or a "jpeg". A misfit is a `BadImage`."""
    dtypes, channels = _WRITTEN[format]
    shape = pixels.shape
    if pixels.dtype.name not in dtypes or len(shape) != 3 or shape[2] not in channels or 0 in shape:
        raise BadImage(
            f"holds {pixels.dtype.name} {list(shape)}, but a {format.upper()} holds"
            f" {' or '.join(dtypes)} [height, width, {' or '.join(map(str, channels))}]"
        )
    if format == "png":
        return png.encode_png(pixels)
    simplejpeg = import_extra("simplejpeg", "images")
    colours, sampling = ("RGB", "420") if shape[2] == 3 else ("GRAY", "Gray")
    try:
        data: bytes = simplejpeg.encode_jpeg(
            np.ascontiguousarray(pixels), quality, colours, sampling
        )
    except ValueError as error:
        raise BadImage(f"holds an image that does not encode ({error})") from error
    return data


class _WholeFile(io.BytesIO):
    """Refuses a cut JPEG even in a program that has set Pillow's `LOAD_TRUNCATED_IMAGES`."""

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        if size and not data:
            raise ValueError("the JPEG data is cut short")
        return data


@cache
def _libraries() -> tuple[ModuleType, ModuleType | None]:
    pillow = import_extra("PIL.Image", "images")
    try:
        import simplejpeg
    except ModuleNotFoundError:
        return pillow, None
    return pillow, simplejpeg


def _array(image: Any) -> NDArray[Any]:
    return np.asarray(image).reshape(image.height, image.width, -1)


def _own_channels(image: Any) -> int:
    is_grey = image.mode in ("1", "L", "LA")
    return (1 if is_grey else 3) + int(image.has_transparency_data)


def _with_channels(pixels: NDArray[np.uint16], channels: int | None) -> NDArray[np.uint16]:
    """What Pillow's `convert` does for 8 bits."""
    if channels in (None, pixels.shape[-1]):
        return pixels
    colour, alpha = np.split(pixels, [1 if pixels.shape[-1] < 3 else 3], axis=-1)
    if channels in (3, 4):
        colour = np.broadcast_to(colour, (*colour.shape[:2], 3))
    elif colour.shape[-1] == 3:
        colour = np.rint(colour @ _LUMA).astype(np.uint16)[..., None]
    if channels in (1, 3):
        return colour
    return np.dstack([colour, alpha if alpha.size else np.full_like(colour[..., :1], 0xFFFF)])
