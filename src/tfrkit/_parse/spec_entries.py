"""Turns a spec as a user writes it into a flat list of checked entries."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from tfrkit._content.resizing import FITS
from tfrkit._errors import UsageError, counted
from tfrkit._parse.spec import (
    DTYPES,
    EncodedFeature,
    Feature,
    FixedLenFeature,
    FixedLenSequenceFeature,
    ImageFeature,
    RaggedFeature,
    RawFeature,
    TensorFeature,
    VarLenFeature,
)
from tfrkit._records.base import Kind
from tfrkit._records.type_names import type_name

# A column's row splits are 32-bit.
_MOST_VALUES = 2**31 - 1

_KINDS = {dtype: kind for kind, dtype in DTYPES.items()}
_FEATURES = {home.__name__: home for home in get_args(Feature)}
_PARTITIONS = {name: home for name, home in vars(RaggedFeature).items() if isinstance(home, type)}


@dataclass(frozen=True)
class Entry:
    """One array of a batch. The feature's default value, if it has one, is an array."""

    name: str
    feature: Feature
    is_list: bool

    @property
    def key(self) -> str:
        """The stored feature that holds the values."""
        value_key = getattr(self.feature, "value_key", None)
        return self.name if value_key is None else str(value_key)

    def stored(self) -> Iterator[tuple[str, Kind | np.dtype[Any]]]:
        """Every stored feature that it reads, and its kind, or a dtype that only messages have."""
        feature = self.feature
        dtype = DTYPES["bytes"] if isinstance(feature, EncodedFeature) else feature.dtype
        yield self.key, _KINDS.get(dtype, dtype)
        for partition in getattr(feature, "partitions", ()):
            if not isinstance(partition, RaggedFeature.UniformRowLength):
                yield partition.key, "int64"


def entries_of(
    spec: Mapping[str, Any], *, is_list: bool = False, any_dtype: bool = False
) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for name, given in _flattened(spec, ""):
        try:
            if name in entries:
                raise UsageError("it is named twice")
            feature = _checked(_adopted(given, _FEATURES), is_list, any_dtype)
        except UsageError as error:
            raise UsageError(f"the spec of {name!r}: {error}.") from None
        entries[name] = Entry(name, feature, is_list)
    return list(entries.values())


def _flattened(spec: object, prefix: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(spec, Mapping):
        raise UsageError(f"a spec is a dict of features by name, not {spec!r:.80}.")
    for name, value in spec.items():
        if not _is_key(name):
            raise UsageError(f"a spec's keys are UTF-8 strings, not {name!r}.")
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}/")
        else:
            yield prefix + name, value


def _is_key(name: object) -> bool:
    return isinstance(name, str) and not re.search(r"[\ud800-\udfff]", name)


def _adopted(given: Any, homes: Mapping[str, Any]) -> Any:
    """Goes by names, so that the objects of `tf.io` serve with TensorFlow not imported."""
    for base in type(given).__mro__:
        if home := homes.get(base.__name__):
            names = (field.name for field in fields(home))
            return home(**{name: getattr(given, name) for name in names if hasattr(given, name)})
    raise UsageError(f"{given!r:.80} is none of {', '.join(homes)}")


def _checked(feature: Feature, is_list: bool, any_dtype: bool) -> Feature:
    if isinstance(feature, ImageFeature):
        return _checked_image(feature)
    if isinstance(feature, EncodedFeature):
        return _checked_array(feature)
    if feature.dtype not in _KINDS and not any_dtype:
        raise UsageError(
            f"records hold int64, float32 or string, not {type_name(feature.dtype)};"
            " parse one of those and convert the result"
        )
    if isinstance(feature, VarLenFeature):
        return feature
    if isinstance(feature, RaggedFeature):
        return _checked_ragged(feature)
    if any(size is None or size < 0 for size in feature.shape):
        raise UsageError(
            f"every size in the shape {list(feature.shape)} must be known;"
            " FixedLenSequenceFeature adds one that is not"
        )
    _check_volume(feature.shape)
    if isinstance(feature, FixedLenSequenceFeature):
        return _checked_sequence(feature, is_list)
    if is_list:
        raise UsageError("a feature list takes FixedLenSequenceFeature, not FixedLenFeature")
    return replace(feature, default_value=_default(feature, tuple(feature.shape)))


def _check_volume(shape: Sequence[int | None]) -> None:
    if math.prod(size or 1 for size in shape) > _MOST_VALUES:
        raise UsageError(f"the shape {list(shape)} is over the limit of {_MOST_VALUES:,} values")


def _checked_image(feature: ImageFeature) -> Feature:
    size, channels = feature.size, feature.channels
    if size is not None and (len(size) != 2 or not all(side and side > 0 for side in size)):
        raise UsageError(f"size is (height, width), each 1 or more, not {size}")
    if not isinstance(channels, int | np.integer) or not 1 <= channels <= 4:
        raise UsageError(f"channels is 1, 2, 3 or 4, not {channels!r}")
    if feature.fit not in FITS:
        raise UsageError(f"fit is {' or '.join(map(repr, FITS))}, not {feature.fit!r}")
    _check_volume([*(size or ()), channels])
    return feature


def _checked_array(feature: RawFeature | TensorFeature) -> Feature:
    shape = [None if size == -1 else size for size in feature.shape]
    if any(size and size < 0 for size in shape):
        raise UsageError(f"the shape {shape} has a negative size")
    if isinstance(feature, RawFeature):
        if feature.dtype.kind not in "biufc" and "float" not in feature.dtype.name:
            raise UsageError(f"raw bytes hold numbers, not {type_name(feature.dtype)}")
        if feature.dtype.byteorder == ">":
            raise UsageError("raw bytes are read as little-endian, but the dtype is big-endian")
        if None in shape and (shape.count(None) > 1 or 0 in shape):
            raise UsageError(f"the number of bytes cannot tell the unknown sizes in {shape}")
    _check_volume(shape)
    return replace(feature, shape=shape)


def _checked_sequence(feature: FixedLenSequenceFeature, is_list: bool) -> Feature:
    if 0 in feature.shape:
        raise UsageError(f"the shape {list(feature.shape)} holds no values")
    if is_list and feature.default_value is not None:
        raise UsageError("a feature list takes no default_value")
    if not is_list and not feature.allow_missing:
        raise UsageError("outside feature_lists, FixedLenSequenceFeature needs allow_missing=True")
    return replace(feature, default_value=_default(feature, ()))


def _checked_ragged(feature: RaggedFeature) -> Feature:
    if feature.row_splits_dtype not in (np.int32, np.int64):
        raise UsageError("row_splits_dtype must be int32 or int64")
    partitions = [_adopted(partition, _PARTITIONS) for partition in feature.partitions]
    for partition in partitions:
        length = getattr(partition, "length", 1)
        if not isinstance(length, int | np.integer) or not 1 <= length <= _MOST_VALUES:
            raise UsageError(
                f"a uniform row length must be from 1 to {_MOST_VALUES:,}, not {length!r}"
            )
        if not _is_key(getattr(partition, "key", "")):
            raise UsageError(f"a partition's key is a UTF-8 string, not {partition.key!r}")
    if feature.value_key is not None and not _is_key(feature.value_key):
        raise UsageError(f"value_key is a UTF-8 string, not {feature.value_key!r}")
    return replace(feature, partitions=partitions)


def _default(
    feature: FixedLenFeature | FixedLenSequenceFeature, shape: tuple[int, ...]
) -> NDArray[Any] | None:
    given = feature.default_value
    if given is None:
        return None
    try:
        values = (
            _as_strings(given) if feature.dtype.kind == "O" else _as_numbers(given, feature.dtype)
        )
    except (TypeError, ValueError, OverflowError):
        raise UsageError(f"default_value {given!r:.80} is not {type_name(feature.dtype)}") from None
    if values.size != math.prod(shape):
        raise UsageError(
            f"default_value must hold {counted(math.prod(shape), 'value')}, not {values.size:,}"
        )
    return values.reshape(shape)


def _as_strings(given: Any) -> NDArray[Any]:
    items = np.asarray(given.numpy() if hasattr(given, "numpy") else given, object).flat
    strings = [item.encode() if isinstance(item, str) else item for item in items]
    if not all(isinstance(item, bytes) for item in strings):
        raise TypeError
    return np.array(strings, object)


def _as_numbers(given: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    values = np.asarray(given)
    if values.size and not np.can_cast(values.dtype, dtype, "same_kind"):
        raise TypeError
    return np.array(values.tolist(), dtype)  # From Python's numbers, an overflow is an error.
