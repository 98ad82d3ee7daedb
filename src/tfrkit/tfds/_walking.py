"""Finds a feature's elements in an item, whether its sequences are arrays or lists."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from tfrkit._parse.ragged import Ragged, divide
from tfrkit._tfds_info.leaf import Path
from tfrkit.tfds._values import MisfitError

STRINGS = (str, bytes, bytearray, memoryview)
# As an array, an image in one of these modes of Pillow's would pass for grey, RGB or RGBA.
_OTHER_COLOURS = ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV")


class MissingError(MisfitError):
    pass


def pick(value: Any, path: Path) -> Any:
    """The value at `path`. A list of dicts on the way gives a list of what each holds there."""
    if not path:
        return value
    if isinstance(value, Mapping):
        if value.get(path[0]) is None:
            raise MissingError("is missing")
        return pick(value[path[0]], path[1:])
    if not is_list(value):
        raise MisfitError(f"should be in a dict, not in {kind_of(value)}")
    try:
        return [pick(each, path) for each in value]
    except MissingError:  # Where a feature may be absent, the others must not be dropped with it.
        raise MisfitError("is missing from a dict in a list") from None


def is_list(value: Any) -> bool:
    """Whether it is a sequence of Python objects."""
    if isinstance(value, np.ndarray):
        return value.dtype == object and value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, STRINGS)


def is_block(value: Any) -> TypeGuard[NDArray[Any]]:
    """Whether it is an array that holds its values itself."""
    return isinstance(value, np.ndarray) and value.dtype != object


def resolved(value: Any) -> Any:
    """A handle as its encoded files, a `Ragged` as its rows, any library's tensor as an array."""
    if hasattr(value, "__tfrkit_encoded__"):
        return value.__tfrkit_encoded__()
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Ragged):
        return divide(value.values, value.row_splits.tolist())
    is_array = hasattr(value, "__array__") or hasattr(type(value), "__array_interface__")
    if is_array and not isinstance(value, STRINGS):
        if hasattr(value, "getbands") and value.mode in _OTHER_COLOURS:
            raise MisfitError(
                f"is an image of mode {value.mode}: give its convert('RGB'), or an array"
            )
        if isinstance(value, np.ma.MaskedArray) and value.mask.any():
            raise MisfitError("has masked values")
        array = np.asarray(value)
        return array[()] if array.dtype == object else array
    return value


def peel(value: Any, depth: int) -> tuple[Any, list[list[int]]]:
    """The elements inside `depth` sequences, and the lengths of the rows at each depth.

    The elements are a list, or an array with one in each row.
    """
    value = resolved(value)
    elements: Any = value[None] if is_block(value) else [value]
    lengths = []
    for _ in range(depth):
        elements, found = flattened(elements)
        lengths.append(found)
    return elements, lengths


def flattened(rows: Any) -> tuple[Any, list[int]]:
    """The elements of all the rows, and how many each row has."""
    if is_block(rows) and rows.ndim > 1:
        count, length, *shape = rows.shape
        return rows.reshape(count * length, *shape), [length] * count
    for row in rows:
        if not is_list(row) and not (is_block(row) and row.ndim):
            raise MisfitError(f"should be a sequence, not {kind_of(row)}")
    return [resolved(element) for row in rows for element in row], list(map(len, rows))


def one_array(element: Any, dtype: Any = None) -> NDArray[Any]:
    try:
        return np.asarray(element, dtype)
    except ValueError:
        raise MisfitError("has rows of different lengths, and so is not one array") from None


def kind_of(value: Any) -> str:
    return "one value" if np.isscalar(value) or is_block(value) else f"a {type(value).__name__}"
