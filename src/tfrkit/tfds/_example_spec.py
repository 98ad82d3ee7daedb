"""How TFDS stores a tensor, and the parse spec that reads it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tfrkit._errors import Error
from tfrkit._parse.spec import DTYPES, FixedLenFeature, FixedLenSequenceFeature, as_dtype
from tfrkit._records.base import Kind
from tfrkit._tfds_info.leaf import Leaf

FLAT_VALUES = "ragged_flat_values"
_KINDS: dict[str, Kind] = {"O": "bytes", "f": "float", "i": "int64", "u": "int64", "b": "int64"}


class NoSpecError(Error, NotImplementedError):
    """TFDS has no way to store such a tensor."""


@dataclass(frozen=True)
class TensorInfo:
    """A tensor as TFDS describes it.

    Attributes:
        shape: Its dimensions, those of sequences first. `None` marks an unknown one.
        dtype: A NumPy or TensorFlow dtype, or `bytes`, `str` or `"string"`.
        default_value: What stands in for it where it is missing.
        sequence_rank: How many sequences it is inside.
    """

    shape: Sequence[int | None]
    dtype: Any
    default_value: Any = None
    sequence_rank: int = 0


def to_example_spec(info: TensorInfo | Mapping[str, Any]) -> Any:
    """The parse spec that TFDS gives a tensor, or each tensor of a nested dict.

    That is a `FixedLenFeature`; with one unknown dimension, a `FixedLenSequenceFeature`; with
    more, in nested sequences, a dict of `ragged_row_lengths_K` and `ragged_flat_values`. Any
    other tensor raises an error that is both a `NotImplementedError` and a `tfrkit.Error`.
    """
    if isinstance(info, Mapping):
        return {name: _named_spec(name, inner) for name, inner in info.items()}
    shape, dtype = tuple(info.shape), DTYPES[stored_kind(as_dtype(info.dtype))]
    known = [size for size in shape if size is not None]
    if len(known) == len(shape):
        return FixedLenFeature(known, dtype, info.default_value)
    if len(known) == len(shape) - 1:
        return FixedLenSequenceFeature(known, dtype, True, info.default_value)
    if (info.sequence_rank or 0) > 1:
        element: Any = shape[info.sequence_rank :]
        values = FixedLenSequenceFeature(element, dtype, True, info.default_value)
        lengths = FixedLenSequenceFeature((), np.int64, True)
        names = map(row_lengths_name, range(info.sequence_rank - 1))
        return dict.fromkeys(names, lengths) | {FLAT_VALUES: values}
    raise NoSpecError(
        f"the shape {shape} has several unknown dimensions. TFDS stores such a tensor only with"
        " encoding='bytes' or 'zlib'."
    )


def _named_spec(name: str, info: TensorInfo | Mapping[str, Any]) -> Any:
    try:
        return to_example_spec(info)
    except NoSpecError as error:
        raise NoSpecError(f"{name}: {error}") from None


def row_lengths_name(depth: int) -> str:
    return f"ragged_row_lengths_{depth}"


def stored_kind(dtype: np.dtype[Any]) -> Kind:
    kind = _KINDS.get(dtype.kind) or ("float" if dtype.name == "bfloat16" else None)
    if kind is None:
        raise NoSpecError(f"TFDS does not store the dtype {dtype}.")
    return kind


def stored_tensors(leaf: Leaf) -> dict[str, TensorInfo]:
    """What TFDS writes for a feature, by stored key. None has several unknown dimensions."""
    if leaf.encoding == "none":
        elements = {leaf.key: TensorInfo(leaf.shape, leaf.dtype)}
    elif leaf.stores_shape:
        shape = TensorInfo((len(leaf.shape),), "int32")
        elements = {f"{leaf.key}/shape": shape, f"{leaf.key}/value": TensorInfo((), "string")}
    else:
        elements = {leaf.key: TensorInfo((), "string")}
    stored = {}
    for key, element in elements.items():
        # Ragged keys are written for every nested sequence, even one of known lengths.
        if len(leaf.levels) > 1:
            for depth in range(len(leaf.levels) - 1):
                stored[f"{key}/{row_lengths_name(depth)}"] = TensorInfo((None,), "int64")
            stored[f"{key}/{FLAT_VALUES}"] = replace(element, shape=(None, *element.shape))
        else:
            stored[key] = replace(element, shape=(*leaf.lengths, *element.shape))
    return stored
