"""What a bytes value holds, decided here for every command, and a few words on it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from tfrkit._content.blobs import identify
from tfrkit._content.raw_shapes import RawShape, raw_shape
from tfrkit._errors import DataError
from tfrkit._framing.file_formats import Blob
from tfrkit._records.type_names import type_name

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


@dataclass(frozen=True)
class Content:
    """At most one field after `data` is set. With none, it is a tensor or unknown binary data."""

    data: bytes
    format: Blob | None = None
    raw: RawShape | None = None
    text: str | None = None
    # The files inside a serialized message or tensor.
    files: tuple[Content, ...] = ()

    @property
    def tensor(self) -> NDArray[Any] | None:
        """Decoded only when asked for, since a few bytes can stand for a large array."""
        return None if self.format or self.raw or self.text is not None else _tensor(self.data)

    def description(self) -> str | None:
        """`JPEG 640x480, 52 kB`. None for text, and for binary data of no known kind."""
        what = str(self.format or self.raw or "")
        if (tensor := self.tensor) is not None:
            what = f"serialized tensor, {type_name(tensor)} {tensor.shape}"
        if self.files:
            more = f" and {len(self.files) - 1:,} more" if self.files[1:] else ""
            what = f"{what or 'serialized message'} with {self.files[0].format}{more} inside"
        return f"{what}, {size_text(len(self.data))}" if what else None


def judge(data: bytes, beside: Mapping[str, Any], name: str) -> Content:
    """What `data` holds, as a value of the feature `name` among the features `beside` it."""
    if blob := identify(data):
        return Content(data, format=blob)
    text = as_text(data)
    is_short_text = text is not None and len(data) <= _SHORT_TEXT_BYTES
    if not is_short_text and (raw := raw_shape(beside, name, data)) and _tensor(data) is None:
        return Content(data, raw=raw)
    if text is not None:
        return Content(data, text=text)
    from tfrkit._records.fields import leaves

    try:
        files = (Content(leaf, blob) for _, leaf in leaves(data) if (blob := identify(leaf)))
        return Content(data, files=tuple(files))
    except DataError:  # It nests too deeply to be searched.
        return Content(data)


def as_text(data: bytes) -> str | None:
    """The text, if the bytes are UTF-8 with none of the control characters that text lacks."""
    try:
        return None if _CONTROLS.search(data) else data.decode()
    except UnicodeDecodeError:
        return None


def _tensor(data: bytes) -> NDArray[Any] | None:
    from tfrkit._records.tensor_codec import find_tensor

    return find_tensor(data)
