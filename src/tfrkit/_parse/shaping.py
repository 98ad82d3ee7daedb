"""Checks one feature's column against its spec, and gives it the shape that the spec asks for."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._errors import counted
from tfrkit._native import BadRecord, Columns
from tfrkit._parse import partitions
from tfrkit._parse.ragged import Ragged
from tfrkit._parse.spec import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    VarLenFeature,
)
from tfrkit._parse.spec_entries import Entry

_ABSENT, _HAS_KIND = 0, 2


class StoredColumn:
    """One chunk's columns, by name."""

    def __init__(
        self, columns: Columns, numbers: Mapping[tuple[str, bool], int], sequence: bool
    ) -> None:
        self.columns, self.numbers, self.sequence = columns, numbers, sequence

    def states(self, entry: Entry) -> NDArray[np.uint8]:
        return self.columns.states(self.numbers[entry.key, entry.is_list])

    def record_splits(self, key: str, is_list: bool) -> NDArray[np.int32]:
        return self.columns.row_splits(self.numbers[key, is_list])

    def rows(self, key: str, is_list: bool) -> tuple[NDArray[Any], NDArray[np.int32]]:
        """The values, and their splits into records, or into a feature list's steps."""
        number = self.numbers[key, is_list]
        splits = self.columns.step_splits if is_list else self.columns.row_splits
        return self.columns.values(number), splits(number)

    def misfit(self, entry: Entry, row: int, cause: str) -> BadRecord:
        """The error about one of `rows`."""
        if not entry.is_list:
            return BadRecord(row, f"feature {entry.key!r} {cause}")
        splits = self.record_splits(entry.key, True)
        record = int(np.searchsorted(splits, row, "right")) - 1
        return BadRecord(
            record, f"step {row - splits[record]:,} of feature list {entry.key!r} {cause}"
        )


def _first(is_bad: NDArray[np.bool_]) -> int | None:
    return int(is_bad.argmax()) if is_bad.any() else None


def _needs(shape: tuple[int, ...]) -> str:
    return f"{counted(math.prod(shape), 'value')} (shape {list(shape)})"


def _fixed(source: StoredColumn, entry: Entry) -> NDArray[Any]:
    assert isinstance(entry.feature, FixedLenFeature)
    shape, default = tuple(entry.feature.shape), entry.feature.default_value
    (values, splits), states = source.rows(entry.key, False), source.states(entry)
    size, lengths = math.prod(shape), splits[1:] - splits[:-1]
    is_bad = lengths != size
    if size and not is_bad.any():
        return values.reshape(len(lengths), *shape)
    # In a SequenceExample's context, TensorFlow takes no kind for an empty list.
    is_missing = states == _ABSENT if source.sequence else states != _HAS_KIND
    is_bad = is_bad | is_missing if default is None or not size else is_bad & ~is_missing
    if (record := _first(is_bad)) is not None:
        found = ("is absent", "has no kind", f"holds {counted(lengths[record], 'value')}")
        lacks = " and has no default_value" if is_missing[record] else ""
        cause = f"{found[states[record]]}, but the spec expects {_needs(shape)}{lacks}"
        raise source.misfit(entry, record, cause)
    dense = np.empty((len(lengths), *shape), values.dtype)
    if is_missing.any():
        dense[is_missing] = default
    dense[~is_missing] = values.reshape(len(lengths) - np.count_nonzero(is_missing), *shape)
    return dense


def _blocks(source: StoredColumn, entry: Entry) -> Ragged:
    """For each record, its blocks of the feature's shape, not yet padded."""
    assert isinstance(entry.feature, FixedLenSequenceFeature)
    shape = tuple(entry.feature.shape)
    values, splits = source.rows(entry.key, entry.is_list)
    size, lengths = math.prod(shape), np.diff(splits).astype(np.int64)
    if (row := _first(lengths != size if entry.is_list else lengths % size != 0)) is not None:
        expected = _needs(shape) if entry.is_list else f"a multiple of {_needs(shape)}"
        cause = f"holds {counted(lengths[row], 'value')}, but the spec expects {expected}"
        raise source.misfit(entry, row, cause)
    blocks = values.reshape(-1, *shape)
    if not entry.is_list:
        return Ragged(blocks, splits // np.int64(size))
    record = None if entry.feature.allow_missing else _first(source.states(entry) == _ABSENT)
    if record is not None:
        cause = "is absent, but the spec expects it and has no allow_missing=True"
        raise BadRecord(record, f"feature list {entry.key!r} {cause}")
    return Ragged(blocks, source.record_splits(entry.key, True))


def _ragged(source: StoredColumn, entry: Entry) -> Ragged:
    dtype = getattr(entry.feature, "row_splits_dtype", np.int64)
    values, splits = source.rows(entry.key, entry.is_list)
    rows = Ragged(values, splits.astype(dtype, copy=False))
    for partition in reversed(getattr(entry.feature, "partitions", ())):
        rows = _partitioned(source, entry, rows, partition)
    if entry.is_list:
        return Ragged(rows, source.record_splits(entry.key, True).astype(dtype, copy=False))
    return rows


def _partitioned(source: StoredColumn, entry: Entry, rows: Ragged, partition: Any) -> Ragged:
    is_uniform = isinstance(partition, RaggedFeature.UniformRowLength)
    if entry.is_list and not is_uniform:
        ours, theirs = (
            np.diff(source.record_splits(key, True)) for key in (entry.key, partition.key)
        )
        if (record := _first(ours != theirs)) is not None:
            raise BadRecord(
                record,
                f"feature list {entry.key!r} has {counted(ours[record], 'step')},"
                f" but its partition {partition.key!r} has {theirs[record]:,}",
            )
    try:
        if is_uniform:
            return partitions.uniformly(rows, partition.length)
        return partitions.by_feature(
            rows, partition, Ragged(*source.rows(partition.key, entry.is_list))
        )
    except BadRecord as bad:
        row, cause = bad.args
        raise source.misfit(entry, row, f"cannot be partitioned: {cause}") from None


_READERS: dict[type, Callable[[StoredColumn, Entry], Any]] = {
    FixedLenFeature: _fixed,
    FixedLenSequenceFeature: _blocks,
    VarLenFeature: _ragged,
    RaggedFeature: _ragged,
}


def shaped(source: StoredColumn, entry: Entry) -> Any:
    """An array or a `Ragged` with a row for each record. A misfit raises `BadRecord`."""
    return _READERS[type(entry.feature)](source, entry)
