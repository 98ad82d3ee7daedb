"""Decodes the features whose one bytes value holds an array: images, raw numbers and tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._content.images import BadImage, ImageDecoder, WrongImageShape
from tfrkit._errors import DataError, counted
from tfrkit._native import BadRecord
from tfrkit._parse import BadImageRecord
from tfrkit._parse.ragged import Ragged, divide
from tfrkit._parse.shaping import StoredColumn, shaped
from tfrkit._parse.spec import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    ImageFeature,
    RawFeature,
    TensorFeature,
)
from tfrkit._parse.spec_entries import Entry
from tfrkit._records.fill import shared_fill_limit
from tfrkit._records.type_names import type_name

# What a record is taken to give where its spec does not tell.
_GUESSED_VALUES = 1 << 18


def values_in_record(entry: Entry) -> int:
    """About how many it decodes to, which a record's own size does not show."""
    shape = _shape(entry.feature)
    known = math.prod(size or 1 for size in shape)
    return max(known, _GUESSED_VALUES) if entry.is_list or None in shape else known


def decoded(source: StoredColumn, entry: Entry, bounds: list[int]) -> Iterator[NDArray[Any]]:
    """An array of its own for each batch, so that a batch that is kept holds no other."""
    stored = FixedLenSequenceFeature([], bytes) if entry.is_list else FixedLenFeature([], bytes)
    done = 0
    for part in divide(shaped(source, Entry(entry.name, stored, entry.is_list)), bounds):
        values = part.values if entry.is_list else part
        try:
            arrays = _DECODERS[type(entry.feature)](entry.feature, values)
        except BadRecord as bad:
            raise type(bad)(*source.misfit(entry, done + bad.args[0], bad.args[1]).args) from None
        done += len(values)
        yield _by_record(arrays, part.row_splits) if entry.is_list else arrays


def _by_record(steps: NDArray[Any], splits: NDArray[Any]) -> NDArray[Any]:
    if np.ptp(np.diff(splits)):
        return Ragged(steps, splits).to_dense()
    return steps.reshape(len(splits) - 1, splits[1], *steps.shape[1:])


def _shape(feature: Any) -> tuple[Any, ...]:
    if isinstance(feature, ImageFeature):
        return (*(feature.size or (None, None)), feature.channels)
    return tuple(feature.shape)


def _empty(count: int, shape: Sequence[int | None], dtype: Any) -> NDArray[Any]:
    return np.empty((count, *(size or 0 for size in shape)), dtype)


def _unlike(found: str, first: object) -> str:
    return f"holds {found}, but the first in its batch is of {first}"


def _images(feature: ImageFeature, files: NDArray[Any]) -> NDArray[Any]:
    size: Any = feature.size
    decoder = ImageDecoder(channels=feature.channels, size=size, fit=feature.fit)
    batch = _empty(len(files), _shape(feature), np.uint8)
    for at, data in enumerate(files):
        try:
            if at or size:
                decoder.decode_into(data, batch[at])
            else:
                first = decoder.decode(data)
                batch = _empty(len(files), first.shape, np.uint8)
                batch[0] = first
        except WrongImageShape as error:
            cause = _unlike(f"an image of {list(error.found)}", list(error.wanted))
            raise BadRecord(at, f"{cause}: give the ImageFeature a size") from None
        except BadImage as error:
            raise BadImageRecord(at, str(error)) from None
    return batch


def _raw(feature: RawFeature, values: NDArray[Any]) -> NDArray[Any]:
    shape, dtype = _shape(feature), feature.dtype
    size = math.prod(side for side in shape if side is not None) * dtype.itemsize
    lengths = np.fromiter(map(len, values), np.int64, len(values))
    times = int(lengths[0]) // size if None in shape and len(values) else 1
    for at in np.flatnonzero(lengths != size * times)[:1].tolist():
        found, more = counted(lengths[at], "byte"), "a multiple of " * (None in shape)
        if more and not lengths[at] % size:
            raise BadRecord(at, _unlike(found, counted(lengths[0], "byte")))
        wanted = f"{more}{size:,} ({type_name(dtype)} {list(shape)})"
        raise BadRecord(at, f"holds {found}, but the spec expects {wanted}")
    data = np.frombuffer(bytearray().join(values), np.uint8)
    numbers: NDArray[Any] = data != 0 if dtype.kind == "b" else data.view(dtype)
    return numbers.reshape(len(values), *(times if side is None else side for side in shape))


def _tensors(feature: TensorFeature, values: NDArray[Any]) -> NDArray[Any]:
    from tfrkit._records.tensor_codec import parse_tensor

    shape = _shape(feature)
    batch = _empty(len(values), shape, feature.dtype)
    with shared_fill_limit():
        for at, data in enumerate(values):
            try:
                tensor = parse_tensor(data)
            except DataError as error:
                raise BadRecord(at, f"is not a serialized tensor ({error.cause})") from None
            if tensor.dtype != batch.dtype or tensor.shape != batch.shape[1:]:
                _check_tensor(feature, tensor, at)
                if at:
                    cause = _unlike(f"a tensor of {list(tensor.shape)}", list(batch.shape[1:]))
                    raise BadRecord(at, cause)
                batch = _empty(len(values), tensor.shape, feature.dtype)
            batch[at, ...] = tensor
    return batch


def _check_tensor(feature: TensorFeature, tensor: NDArray[Any], at: int) -> None:
    sizes = zip(tensor.shape, feature.shape, strict=False)
    fits = tensor.ndim == len(feature.shape) and all(want in (None, size) for size, want in sizes)
    if not fits or tensor.dtype != feature.dtype:
        found, wanted = (f"{type_name(of.dtype)} {list(of.shape)}" for of in (tensor, feature))
        raise BadRecord(at, f"holds a tensor of {found}, but the spec expects {wanted}")


_DECODERS: dict[type, Callable[[Any, NDArray[Any]], NDArray[Any]]] = {
    ImageFeature: _images,
    RawFeature: _raw,
    TensorFeature: _tensors,
}
