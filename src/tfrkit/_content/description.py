"""A few words on what a bytes value holds."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from tfrkit._content.blobs import identify
from tfrkit._content.raw_shapes import RawShape, raw_shape
from tfrkit._parse.spec import dtype_name

# Text up to this size is never taken for pixels, though a shape beside it may fit by chance.
_SHORT_TEXT_BYTES = 200
_CONTROLS = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f]")
_UNITS = ("B", "kB", "MB", "GB", "TB")


def size_text(size: float) -> str:
    """`812 B`, `1.5 kB`, `52 kB`."""
    power = 0
    while size >= 999.5 and power < len(_UNITS) - 1:
        size, power = size / 1000, power + 1
    return f"{size:.{1 if power and size < 9.95 else 0}f} {_UNITS[power]}"


def as_text(data: bytes) -> str | None:
    """The text, if the bytes are UTF-8 with none of the control characters that text lacks."""
    try:
        return None if _CONTROLS.search(data) else data.decode()
    except UnicodeDecodeError:
        return None


def describe_bytes(data: bytes, row: Mapping[str, Any], name: str) -> str | None:
    """`JPEG 640x480, 52 kB`, for a value of the feature `name`. None if it is nothing known."""
    what = _what(data, row, name)
    return what and f"{what}, {size_text(len(data))}"


def is_short_text(data: bytes) -> bool:
    """Such a value is never taken for pixels or a tensor."""
    return len(data) <= _SHORT_TEXT_BYTES and as_text(data) is not None


def _what(data: bytes, row: Mapping[str, Any], name: str) -> str | None:
    if blob := identify(data):
        return str(blob)
    if is_short_text(data):
        return None
    from tfrkit._records.tensor_codec import find_tensor

    if (tensor := find_tensor(data)) is not None:
        return f"serialized tensor, {dtype_name(tensor.dtype)} {tensor.shape}"
    raw = raw_shape(row, name, data)
    return _raw_text(raw) if raw else None


def _raw_text(raw: RawShape) -> str:
    sizes = "x".join(map(str, raw.shape))
    is_image = len(raw.shape) == 2 or (len(raw.shape) == 3 and min(raw.shape[::2]) <= 4)
    each = "" if raw.item_size == 1 else f" of {raw.item_size} bytes"
    return f"raw {'pixels' if is_image else 'values'} {sizes}{each} (by {', '.join(raw.sources)})"
