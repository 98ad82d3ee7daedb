"""A record's values as a browser takes them. No media type here can carry a script."""

from __future__ import annotations

import io
import json
import wave
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from tfrkit._errors import DataError
from tfrkit._tools.json_form import for_json
from tfrkit._view.media import Media, oversize
from tfrkit._view.record import OpenedRecord, value_at

_BROWSER_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WebP")
_CONVERTED_FORMATS = ("TIFF", "JPEG2000", "AVIF")
_DEEP_MODES = ("I", "F", "I;16", "I;16B")
_PILLOW_ERRORS = (OSError, SyntaxError, ValueError, Image.DecompressionBombError)


class Body(NamedTuple):
    data: bytes
    media_type: str
    # For a body that is to be saved, and not shown.
    file_name: str | None = None


def rendered(record: OpenedRecord, key: str, *, shown: bool) -> Body:
    """The value as it is stored or, if `shown`, as a picture or sound."""
    media = record.media.get(key)
    if media and shown and media.kind != "other":
        return _shown(media)
    if media and media.format:
        return _download(record, media.source, media.format.suffix)
    *_, value = value_at(record, key)
    if isinstance(value, bytes):
        return _download(record, value, ".bin")
    return Body(json.dumps(for_json(value)).encode(), "text/plain")


def flaw(media: Media) -> str | None:
    """Why a stored picture does not decode. A browser shows what it can, and says nothing."""
    if not media.format or media.format.format not in _BROWSER_FORMATS or oversize(media.size):
        return None
    try:
        with Image.open(io.BytesIO(media.source), formats=[media.format.format]) as image:
            _refuse_oversize(image.size)
            image.load()
    except UnidentifiedImageError:
        return f"Broken {media.format.format} image: its header is not valid"
    except (*_PILLOW_ERRORS, DataError) as error:
        return f"Broken {media.format.format} image: {error}"
    return None


def _download(record: OpenedRecord, data: bytes, suffix: str) -> Body:
    return Body(data, "application/octet-stream", f"record-{record.number}{suffix}")


def _shown(media: Media) -> Body:
    _refuse_oversize(media.size)
    if media.rate:
        return Body(_wav(media.source, media.rate), "audio/wav")
    if media.format is None:
        return _png(_picture(media.source))
    if media.kind != "image" or (media.format.format in _BROWSER_FORMATS and media.size):
        return Body(media.source, media.format.media_type)
    return _png(_converted(media.source))


def _refuse_oversize(size: tuple[int, int] | None) -> None:
    if cause := oversize(size):
        raise DataError(cause)


def _converted(data: bytes) -> Image.Image:
    try:
        Image.init()
        formats = [name for name in _CONVERTED_FORMATS if name in Image.OPEN]
        image = Image.open(io.BytesIO(data), formats=formats)
        _refuse_oversize(image.size)
        if image.mode in _DEEP_MODES:
            return _picture(np.asarray(image)[..., None])
        return image.convert("RGBA")
    except _PILLOW_ERRORS as error:
        raise DataError(f"the image cannot be shown: {error}") from error


def _picture(pixels: NDArray[Any]) -> Image.Image:
    """Anything but bytes is stretched, from black for its least value to white for its greatest."""
    if pixels.dtype != np.uint8:
        finite = np.isfinite(pixels)
        low, high = (float(f(pixels[finite])) if finite.any() else 0 for f in (np.min, np.max))
        with np.errstate(all="ignore"):
            shares = (pixels.astype(np.float64) - low) / (high - low)
        pixels = np.rint(np.nan_to_num(shares).clip(0, 1) * 255).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _png(image: Image.Image) -> Body:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return Body(file.getvalue(), "image/png")


def _wav(samples: NDArray[Any], rate: int) -> bytes:
    """16 bits a sample. Floats reach full volume at 1, and louder samples are scaled to fit."""
    levels = np.nan_to_num(samples.astype(np.float64), posinf=0, neginf=0)
    full = max(1 if samples.dtype.kind == "f" else 32767, np.abs(levels).max())
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setnchannels(samples.shape[1] if samples.ndim == 2 else 1)
        sound.setsampwidth(2)
        sound.setframerate(rate)
        sound.writeframes(np.rint(levels / full * 32767).astype(np.int16).tobytes())
    return file.getvalue()
