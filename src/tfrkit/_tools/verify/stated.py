"""Holds images and boxes to what the features beside them state. Each gives causes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._content.boxes import LABELS, SIDES, is_numbers, keyed_prefix
from tfrkit._framing.file_formats import Blob

# A width and a height.
Size = tuple[int, int]

_FORMATS = {
    **{name.lower(): name for name in ("JPEG", "PNG", "GIF", "BMP", "WebP", "TIFF")},
    "jpg": "JPEG",
    "tif": "TIFF",
}
# Annotators' boxes stray a little past the picture's edge.
_STRAY = 0.01


def stated_format(beside: Mapping[str, Any], name: str) -> str | None:
    """Of `X/encoded`, by `X/format`, which may be a name, a suffix or a media type."""
    values = beside.get(name.removesuffix("encoded") + "format") if name.endswith("encoded") else ()
    if isinstance(values, list) and len(values) == 1 and isinstance(values[0], bytes):
        return _FORMATS.get(values[0].decode("latin-1").lower().removeprefix("image/").lstrip("."))
    return None


def image_misfits(
    beside: Mapping[str, Any], name: str, blob: Blob, *, alone: bool
) -> Iterator[str]:
    """Plain `height` and `width` speak of an image only if it is `alone` in its record."""
    if (stated := stated_format(beside, name)) not in (None, blob.format):
        yield f"holds {blob.format}, but {name.removesuffix('encoded') + 'format'!r} says {stated}"
    own = [name.removesuffix("encoded")] if name.endswith("encoded") else [f"{name}/", f"{name}_"]
    for prefix in (*own, *(("image/", "") if alone else ())):
        if size := _stated_size(beside, prefix):
            if blob.width is not None and size != (blob.width, blob.height):
                sides = f"{prefix + 'width'!r} and {prefix + 'height'!r}"
                yield f"holds {blob}, but {sides} say {size[0]}x{size[1]}"
            return


def _stated_size(beside: Mapping[str, Any], prefix: str) -> Size | None:
    """A negative side stands for an unknown one."""
    width, height = (beside.get(prefix + side) for side in ("width", "height"))
    sides: list[Any] = [width, height]
    if all(is_numbers(side) and side.size == 1 and side.item() >= 0 for side in sides):
        return sides[0].item(), sides[1].item()
    return None


def keyed_box_misfits(beside: Mapping[str, Any], size: Size | None) -> Iterator[tuple[str, str]]:
    """With each cause, its feature. Floats are shares of a side, and integers are pixels."""
    for name in beside:
        if (prefix := keyed_prefix(name)) is None:
            continue
        sides: list[Any] = [beside.get(f"{prefix}bbox/{side}") for side in SIDES]
        if not any(side is not None and np.size(side) for side in sides):
            continue
        if not all(map(is_numbers, sides)) or len({side.size for side in sides}) > 1:
            yield f"{prefix}bbox", "does not hold four lists of numbers of one length"
            continue
        edges = np.stack(sides, axis=1)
        for cause in box_misfits(edges, (1, 1) if edges.dtype.kind == "f" else size):
            yield f"{prefix}bbox", cause
        for key in (prefix + label for label in LABELS if prefix.endswith("object/")):
            if (labels := beside.get(key)) is not None and len(labels) not in (0, len(edges)):
                yield key, f"has a length of {len(labels):,}, but the boxes have {len(edges):,}"


def box_misfits(edges: NDArray[Any], size: Size | None) -> Iterator[str]:
    """`edges` has rows of left, top, right and bottom. Only the first bad box is told of."""
    for number, (left, top, right, bottom) in enumerate(edges.tolist()):
        width, height = size or (np.inf, np.inf)
        if not (left <= right and top <= bottom):
            fault = "inside out or not a number"
        elif min(left + _STRAY * width, top + _STRAY * height) < 0 or (
            right > (1 + _STRAY) * width or bottom > (1 + _STRAY) * height
        ):
            fault = "not within 0 to 1" if size == (1, 1) else f"outside its {width}x{height} image"
        else:
            continue
        spans = f"x from {left:g} to {right:g}, y from {top:g} to {bottom:g}"
        yield f"has a box that is {fault}: box {number:,} has {spans}"
        return
