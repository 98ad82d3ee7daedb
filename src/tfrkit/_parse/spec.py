"""The classes of a parse spec. Those with a namesake in `tf.io` have its fields."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from tfrkit._errors import UsageError
from tfrkit._records.base import Kind

DTYPES: dict[Kind, np.dtype[Any]] = {
    "bytes": np.dtype(object),
    "float": np.dtype(np.float32),
    "int64": np.dtype(np.int64),
}


def as_dtype(dtype: Any) -> np.dtype[Any]:
    """A NumPy or TensorFlow dtype, or its name, as NumPy's. Strings are `object`."""
    if hasattr(dtype, "as_numpy_dtype"):
        dtype = dtype.as_numpy_dtype
    if isinstance(dtype, str) and dtype == "string":
        dtype = bytes
    if isinstance(dtype, str) and dtype == "bfloat16":
        import ml_dtypes

        dtype = ml_dtypes.bfloat16
    try:
        found: np.dtype[Any] = np.dtype(dtype)
    except (TypeError, ValueError):
        raise UsageError(f"{dtype!r} is not a dtype") from None
    return DTYPES["bytes"] if found.kind in "SUT" else found


def _as_shape(shape: Any) -> tuple[Any, ...]:
    try:
        sizes = shape if np.iterable(shape) else [shape]
        return tuple(None if size is None else operator.index(size) for size in sizes)
    except (TypeError, ValueError):
        raise UsageError(f"{shape!r} is not a shape") from None


class _Feature:
    """Holds each field in one form, so that specs that mean the same are equal."""

    def __post_init__(self) -> None:
        forms: dict[str, Callable[[Any], Any]] = {
            "shape": _as_shape,
            "size": lambda size: None if size is None else _as_shape(size),
            "dtype": as_dtype,
            "row_splits_dtype": as_dtype,
            "partitions": tuple,
        }
        for name in forms.keys() & vars(self).keys():
            object.__setattr__(self, name, forms[name](getattr(self, name)))


@dataclass(frozen=True)
class FixedLenFeature(_Feature):
    """Exactly as many values as `shape` holds. `default_value` stands in for a missing feature."""

    shape: Sequence[int]
    dtype: Any
    default_value: Any = None


@dataclass(frozen=True)
class FixedLenSequenceFeature(_Feature):
    """Any number of blocks of `shape`, padded with `default_value` to the batch's longest."""

    shape: Sequence[int]
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


@dataclass(frozen=True)
class VarLenFeature(_Feature):
    """Any number of values, as a `Ragged`."""

    dtype: Any


@dataclass(frozen=True)
class _KeyedPartition:
    key: str


@dataclass(frozen=True)
class RaggedFeature(_Feature):
    """Any number of values, as a `Ragged` with one more level for each of `partitions`."""

    dtype: Any
    value_key: str | None = None
    partitions: Sequence[Any] = ()
    row_splits_dtype: Any = np.int32
    validate: bool = False

    class RowSplits(_KeyedPartition):
        """The feature `key` holds 0 and the end of each row."""

    class RowLengths(_KeyedPartition):
        """The feature `key` holds the length of each row."""

    class RowStarts(_KeyedPartition):
        """The feature `key` holds the start of each row."""

    class RowLimits(_KeyedPartition):
        """The feature `key` holds the end of each row."""

    class ValueRowIds(_KeyedPartition):
        """The feature `key` holds the row of each value."""

    @dataclass(frozen=True)
    class UniformRowLength:
        """Every row has `length` values."""

        length: int


@dataclass(frozen=True)
class ImageFeature(_Feature):
    """One image file, as uint8 `[height, width, channels]`.

    It is resized to `size`, which is `(height, width)`. `fit` is "stretch", "crop" or "pad".
    """

    size: Sequence[int] | None = None
    _: KW_ONLY
    channels: int = 3
    fit: str = "stretch"


@dataclass(frozen=True)
class RawFeature(_Feature):
    """One bytes value that holds little-endian numbers, with no header."""

    shape: Sequence[int | None]
    dtype: Any


@dataclass(frozen=True)
class TensorFeature(_Feature):
    """One bytes value that holds a serialized tensor."""

    shape: Sequence[int | None]
    dtype: Any


EncodedFeature = ImageFeature | RawFeature | TensorFeature
Feature = FixedLenFeature | FixedLenSequenceFeature | VarLenFeature | RaggedFeature | EncodedFeature


def no_features(record_type: str) -> UsageError:
    return UsageError(
        f"a parse spec reads features, and {record_type} records have none."
        " Read them as rows or batches."
    )
