"""Lanczos3 resizing with antialiasing. As in TensorFlow, alpha is a channel like any other."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._errors import import_extra

FITS = ("stretch", "crop", "pad")
_DEPTHS = {1: "U8", 2: "U16", 4: "F32"}


def resize_into(pixels: NDArray[Any], out: NDArray[Any], fit: str) -> None:
    """Both are `[height, width, channels]`. "crop" keeps the middle, and "pad" adds zeros."""
    if fit == "crop":
        pixels = _middle(pixels, *out.shape[:2])
    elif fit == "pad":
        out[...] = 0
        out = _middle(out, *pixels.shape[:2])
    resize = _by_cykooz if _cykooz() else _by_pillow
    out[...] = pixels if pixels.shape == out.shape else resize(pixels, *out.shape[:2])


def _middle(image: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """The largest part with these proportions, rounded as `tf.image.resize_with_pad` rounds."""
    rows, columns = image.shape[:2]
    if rows * width > columns * height:
        top = (rows * width - columns * height) // (2 * width)
        return image[top : top + max(1, columns * height // width)]
    left = (columns * height - rows * width) // (2 * height)
    return image[:, left : left + max(1, rows * width // height)]


@cache
def _cykooz() -> Any:
    """None where it is not installed: it has no wheel for Linux on Arm."""
    try:
        import cykooz_resizer
    except ModuleNotFoundError:
        return None
    return cykooz_resizer


@cache
def _cykooz_settings(item_size: int, channels: int) -> tuple[Any, Any]:
    library = _cykooz()
    lanczos3 = library.ResizeAlg.convolution(library.FilterType.lanczos3)
    pixel_type = library.PixelType[_DEPTHS[item_size] + (f"x{channels}" if channels > 1 else "")]
    return pixel_type, library.ResizeOptions(lanczos3, use_alpha=False)


def _by_cykooz(pixels: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    library, (rows, columns, channels) = _cykooz(), pixels.shape
    pixel_type, options = _cykooz_settings(pixels.itemsize, channels)
    source = library.ImageData(columns, rows, pixel_type, pixels.tobytes())
    target = library.ImageData(width, height, pixel_type)
    library.Resizer().resize(source, target, options)
    return np.ndarray((height, width, channels), pixels.dtype, target.get_buffer())


def _by_pillow(pixels: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """All but RGB go a channel at a time: Pillow weighs by alpha, and has no deep colour."""
    pillow = import_extra("PIL.Image", "images")
    if pixels.dtype != np.uint8:
        planes = list(np.moveaxis(pixels.astype(np.float32), -1, 0))
    else:
        planes = [pixels] if pixels.shape[-1] == 3 else list(np.moveaxis(pixels, -1, 0))
    images = (pillow.fromarray(plane) for plane in planes)
    resized = np.dstack([image.resize((width, height), pillow.LANCZOS) for image in images])
    return np.rint(resized).clip(0, 0xFFFF) if pixels.dtype == np.uint16 else resized
