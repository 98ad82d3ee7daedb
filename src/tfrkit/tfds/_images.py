"""Images, with the channels and depth that TensorFlow would give them."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._errors import import_extra
from tfrkit._tfds_info.leaf import Leaf
from tfrkit.tfds._values import MisfitError, fits, mismatch, shape_text

_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP")
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_STRIP_PIXELS = 1 << 17
_PADDING = bytes(4096)
_LUMA = (0.299, 0.587, 0.114)


def decode_images(leaf: Leaf, files: Iterable[bytes]) -> Iterator[NDArray[Any]]:
    """Equal frames in a row, such as those of an absent camera, share one array."""
    decoder = _decoder_for(leaf)
    runs = [(data, sum(1 for _ in repeats)) for data, repeats in groupby(files)]
    try:
        decoded = decoder.decode([data for data, _ in runs])
        for pixels, (_, repeats) in zip(decoded, runs, strict=True):
            yield from [pixels] * repeats
    except decoder.pillow.UnidentifiedImageError as error:
        raise MisfitError(f"is not an image in any of {', '.join(_FORMATS)}") from error
    except (OSError, SyntaxError, ValueError, decoder.pillow.DecompressionBombError) as error:
        raise MisfitError(f"holds an image that does not decode ({error})") from error


@lru_cache(256)
def _decoder_for(leaf: Leaf) -> _Decoder:
    return _Decoder(leaf)


class _Decoder:
    """Decodes the images of one feature, on any number of threads at once."""

    def __init__(self, leaf: Leaf) -> None:
        self.pillow = import_extra("PIL.Image", "images")
        self._leaf = leaf
        self._channels = 4 if leaf.dtype == "float32" else leaf.shape[-1]
        # The last plain JPEG's bytes up to its pixels, and the mode and size that they state.
        self._jpeg: tuple[bytes, str, tuple[int, int]] | None = None

    def decode(self, files: list[bytes]) -> Iterator[NDArray[Any]]:
        done = 0
        while done < len(files):
            # Frames mostly share a header, and Pillow takes longer over it than over a small image.
            jpeg = self._jpeg
            if jpeg and files[done].startswith(jpeg[0]):
                strip = self._decode_strip(files, done, *jpeg)
                yield from strip
                done += len(strip)
            else:
                yield self._decode_any(files[done])
                done += 1

    def _decode_strip(
        self, files: list[bytes], first: int, header: bytes, mode: str, size: tuple[int, int]
    ) -> NDArray[np.uint8]:
        """JPEGs of one header, one below another in one image, so that the GIL is seldom held."""
        width, height = size
        most = max(1, _STRIP_PIXELS // (width * height))
        alike = list(takewhile(lambda data: data.startswith(header), files[first : first + most]))
        strip = self.pillow.new(mode, (width, height * len(alike)), None)
        canvas = strip.im
        for index, data in enumerate(alike):
            decoder = self.pillow.core.jpeg_decoder(mode, mode, "")
            decoder.setimage(canvas, (0, index * height, width, (index + 1) * height))
            unfinished, error = decoder.decode(_padded(data))
            if unfinished >= 0 or error:
                raise ValueError("the JPEG data is cut short or corrupt")
        return np.ndarray((len(alike), height, width, len(mode)), np.uint8, strip.tobytes())

    def _decode_any(self, data: bytes) -> NDArray[Any]:
        stream = io.BytesIO(data)
        image = self.pillow.open(stream, formats=_FORMATS)
        header, mode = data[: stream.tell()], image.mode
        self._check((image.height, image.width), slice(-3, -1))
        pixels = self._typed(
            self._frames(image) if len(self._leaf.shape) == 4 else self._still(image, data)
        )
        self._check(pixels.shape, slice(None))
        is_plain = _MODES.get(pixels.shape[-1]) == mode and pixels.ndim == 3
        if image.format == "JPEG" and is_plain and pixels.dtype == np.uint8:
            self._jpeg = header, mode, image.size
        return pixels

    def _check(self, found: tuple[int, ...], part: slice) -> None:
        if not fits(found, self._leaf.shape[part]):
            raise mismatch(f"holds an image of {shape_text(found)}", self._leaf.shape)

    def _frames(self, image: Any) -> NDArray[Any]:
        frames = import_extra("PIL.ImageSequence", "images").Iterator(image)
        return np.array([_pixels(frame.convert(_MODES[self._channels or 3])) for frame in frames])

    def _still(self, image: Any, data: bytes) -> NDArray[Any]:
        if image.format == "PNG" and image.tile and image.tile[0].args.endswith(";16B"):
            return _with_channels(self._deep_png(image, data), self._channels)
        mode = _MODES[self._channels or _own_channels(image)]
        image.draft(mode, None)
        return _pixels(image if image.mode == mode else image.convert(mode))

    def _deep_png(self, image: Any, data: bytes) -> NDArray[np.uint16]:
        """Pillow keeps 16 bits only of grey, so other PNGs are read a byte at a time."""
        layout = image.tile[0].args
        if layout == "I;16B":
            return _pixels(image).astype(np.uint16)
        if layout == "LA;16B":
            return self._read_as("RGBA", data).view(">u2").astype(np.uint16)
        low = self._read_as(layout.replace(";16B", ";16L"), data)
        return np.stack([low, _pixels(image)], axis=-1).view("<u2")[..., 0]

    def _read_as(self, layout: str, data: bytes) -> NDArray[Any]:
        image = self.pillow.open(io.BytesIO(data), formats=_FORMATS)
        image.tile = [tile._replace(args=layout) for tile in image.tile]
        return _pixels(image)

    def _typed(self, pixels: NDArray[Any]) -> NDArray[Any]:
        if self._leaf.dtype == "uint16":
            return pixels if pixels.dtype == np.uint16 else pixels.astype(np.uint16) * 257
        if pixels.dtype == np.uint16:
            pixels = (pixels >> 8).astype(np.uint8)
        return np.ascontiguousarray(pixels).view("<f4") if self._leaf.dtype == "float32" else pixels


def _padded(jpeg: bytes) -> bytes:
    """libjpeg takes its fast path only while some kilobytes of input are left.

    A file with no end marker is left as it is, since the zeros would pass for its lost pixels.
    """
    return jpeg + _PADDING if jpeg.endswith(b"\xff\xd9") else jpeg


def _pixels(image: Any) -> NDArray[Any]:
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
