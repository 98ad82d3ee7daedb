"""The pictures, sounds and films in a record, found without decoding any."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._content.description import Content
from tfrkit._framing.file_formats import Blob
from tfrkit._tfds_info.leaf import Leaf
from tfrkit._tools.contents import Contents, Path, find_blobs, name_of, walk

MAX_PIXELS = 64_000_000
# A smaller array is more likely a matrix than a picture.
_LEAST_SIDE = 16
_CHANNELS = (1, 3, 4)
# Any other number up to this is shown a channel at a time.
_MOST_CHANNELS = 15
_SAMPLE_RATES = range(1000, 768_001)


@dataclass(frozen=True)
class Media:
    """A stored file with its `format`, or else an array: pixels, or samples at a `rate`."""

    path: Path
    in_steps: bool
    source: Any
    format: Blob | None = None
    rate: int | None = None
    inner: int | None = None
    channel: int | None = None
    camera: str | None = None

    @property
    def name(self) -> str:
        return name_of(self.path)

    @property
    def kind(self) -> str:
        return self.format.kind if self.format else "audio" if self.rate else "image"

    @property
    def size(self) -> tuple[int, int] | None:
        """A picture's width and height, if its header tells them."""
        if self.format is None:
            return None if self.rate else (self.source.shape[1], self.source.shape[0])
        width, height = self.format.width, self.format.height
        return (width, height) if width and height else None


def oversize(size: tuple[int, int] | None) -> str | None:
    """Why a picture is not decoded, if it is too large."""
    if size and size[0] * size[1] > MAX_PIXELS:
        return f"{size[0]:,} × {size[1]:,} is over the limit of {MAX_PIXELS // 10**6} megapixels"
    return None


def find_media(contents: Contents, leaves: Mapping[str, Leaf]) -> Iterator[Media]:
    for blob in find_blobs(contents):
        if known := blob.content.format:
            data = blob.content.data
            yield Media(blob.path, blob.in_steps, data, known, inner=blob.inner, camera=blob.camera)
        else:
            yield from _pictures(blob.path, blob.in_steps, _pixels_in(blob.content))
    for path, value, _ in walk(contents.features):
        if not isinstance(value, np.ndarray):
            continue
        if rate := _sample_rate(name_of(path), value, contents, leaves):
            yield Media(path, False, value, rate=rate)
        else:
            yield from _pictures(path, False, _tensor_pixels(value))
    for name, values in contents.steps.items():
        if (rank := getattr(values, "ndim", 0)) > 2:
            # With five axes, the second is that of the cameras.
            for place in np.ndindex(values.shape[: 2 if rank == 5 else 1]):
                yield from _pictures((name, *place), True, _tensor_pixels(values[place]))


def _pictures(path: Path, in_steps: bool, pixels: NDArray[Any] | None) -> Iterator[Media]:
    if pixels is not None and pixels.shape[2] in _CHANNELS:
        yield Media(path, in_steps, pixels)
    elif pixels is not None:
        for at in range(pixels.shape[2]):
            yield Media(path, in_steps, pixels[..., at : at + 1], inner=at, channel=at)


def _pixels_in(blob: Content) -> NDArray[Any] | None:
    if blob.raw:
        return _as_pixels(np.frombuffer(blob.data, blob.raw.dtype).reshape(blob.raw.shape))
    return _tensor_pixels(blob.tensor)


def _tensor_pixels(array: NDArray[Any] | None) -> NDArray[Any] | None:
    """With no feature to say that it is a picture, it needs a picture's size and channels."""
    pixels = _as_pixels(array)
    if array is None or pixels is None or min(pixels.shape[:2]) < _LEAST_SIDE:
        return None
    return pixels if array.ndim == 3 or array.dtype == np.uint8 else None


def _as_pixels(array: NDArray[Any] | None) -> NDArray[Any] | None:
    """With its channels last."""
    if array is None or array.dtype.kind not in "biuf" or array.ndim not in (2, 3):
        return None
    if array.ndim == 2:
        return array[..., None]
    for counts in (_CHANNELS, range(1, _MOST_CHANNELS + 1)):
        if array.shape[2] in counts:
            return array
        if array.shape[0] in counts:
            return array.transpose(1, 2, 0)
    return None


def _sample_rate(
    name: str, samples: NDArray[Any], contents: Contents, leaves: Mapping[str, Leaf]
) -> int | None:
    """TFDS's own, or for a feature called `audio` the `sample_rate` beside it."""
    leaf = leaves.get(name)
    is_audio = name == "audio" or (leaf is not None and leaf.role == "audio")
    if not is_audio or samples.dtype.kind not in "iuf" or not samples.size:
        return None
    if samples.ndim > 2 or (samples.ndim == 2 and samples.shape[1] > 8):
        return None
    rate = np.ravel((leaf and leaf.sample_rate) or contents.features.get("sample_rate", ()))
    return int(rate[0]) if len(rate) == 1 and rate.item() in _SAMPLE_RATES else None
