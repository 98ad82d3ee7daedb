"""The shape of pixels or values that are stored with no header, from the features beside them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class RawShape:
    """The shape of values stored with no header, the bytes in each, and the features that say."""

    shape: tuple[int, ...]
    item_size: int
    sources: tuple[str, ...]

    @property
    def dtype(self) -> str:
        """The likeliest for values of this size."""
        return {1: "uint8", 2: "uint16", 4: "float32", 8: "float64"}[self.item_size]

    def __str__(self) -> str:
        shape, sizes = self.shape, "x".join(map(str, self.shape))
        is_image = len(shape) == 2 or (len(shape) == 3 and min(shape[::2]) <= 4)
        what = "pixels" if is_image else "values"
        each = "" if self.item_size == 1 else f" of {self.item_size} bytes"
        return f"raw {what} {sizes}{each} (by {', '.join(self.sources)})"


_SIDES = (("height", "width"), ("rows", "cols"), ("rows", "columns"))
_DEPTHS = ("channels", "depth", "num_channels", "channel")


def raw_shape(row: Mapping[str, Any], name: str, data: bytes) -> RawShape | None:
    """The shape that features of the row give to `data`, a value of the feature `name`.

    They are `shape`, or `height`, `width` and maybe `channels`, under a prefix of `name` or none.
    A shape counts only if it accounts for every byte.
    """
    for sources in _shape_features(row, name):
        shape = tuple(size for source in sources for size in row[source].tolist())
        per_item, rest = divmod(len(data), math.prod(shape))
        # With no count of channels, 3 or 4 bytes to a pixel are taken for RGB or RGBA.
        if not rest and len(shape) == 2 and per_item in ((3, 4) if len(sources) == 2 else (3,)):
            return RawShape((*shape, per_item), 1, sources)
        if not rest and per_item in (1, 2, 4, 8):
            return RawShape(shape, per_item, sources)
    return None


def _holds_sizes(values: Any) -> bool:
    is_int = getattr(values, "dtype", None) == "int64" and values.ndim == 1
    return bool(is_int and 0 < len(values) <= 8 and values.min() > 0)


def _sizes_named(row: Mapping[str, Any], prefix: str, *words: str) -> tuple[str, ...]:
    """Looks names up, since a search of the row for each blob would take quadratic time."""
    names = (prefix + form for word in words for form in (word, word.title(), word.upper()))
    return tuple(name for name in names if _holds_sizes(row.get(name)))[:1]


def _shape_features(row: Mapping[str, Any], name: str) -> Iterator[tuple[str, ...]]:
    """Groups of features that may give the shape, those nearest in name first."""
    stems = [name, *(name[: mark.start()] for mark in reversed([*re.finditer("[/_.]", name)]))]
    for prefix in (*(stem + mark for stem in stems for mark in "/_."), "", "image/"):
        if shape := _sizes_named(row, prefix, "shape"):
            yield shape
        for first, second in _SIDES:
            sides = _sizes_named(row, prefix, first) + _sizes_named(row, prefix, second)
            if len(sides) == 2:
                yield sides + _sizes_named(row, prefix, *_DEPTHS)
                yield sides
