"""Adds a level to ragged rows, as a partition of a `RaggedFeature` describes it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._native import BadRecord
from tfrkit._parse.ragged import Ragged, splits_of
from tfrkit._parse.spec import RaggedFeature

# Row ids can ask for empty rows that no byte of the record stands for.
MAX_EMPTY_ROWS = 1 << 24

_Integers = NDArray[Any]


def uniformly(rows: Ragged, length: int) -> Ragged:
    """Raises `BadRecord` with the index of a row that does not divide, as `by_feature` does."""
    counts = np.diff(rows.row_splits)
    if (bad := np.flatnonzero(counts % length)).size:
        raise BadRecord(int(bad[0]), f"its {counts[bad[0]]:,} items are no multiple of {length}")
    values, splits = rows.values, rows.row_splits // int(length)
    if isinstance(values, Ragged):
        inner = np.arange(0, len(values) + 1, length, dtype=splits.dtype)
        return Ragged(Ragged(values, inner), splits)
    return Ragged(values.reshape(len(values) // length, length, *values.shape[1:]), splits)


def by_feature(rows: Ragged, partition: Any, marks: Ragged) -> Ragged:
    """Divides each row by the integers in the same row of `marks`. It always validates them."""
    counts, integers = np.diff(rows.row_splits), np.asarray(marks.values)
    try:
        lengths, outer = _LENGTHS[type(partition)](integers, marks.row_splits, counts)
        _refuse((lengths < 0) | (lengths > np.repeat(counts, np.diff(outer))), outer)
        inner = splits_of(lengths)
        _refuse(np.diff(inner[outer]) != counts)
    except _Misfit as misfit:
        (row,) = misfit.args
        found = integers[marks.row_splits[row] : marks.row_splits[row + 1]]
        raise BadRecord(
            row,
            f"its {counts[row]:,} items do not fit the {type(partition).__name__}"
            f" {np.array2string(found, threshold=8)} of {partition.key!r}",
        ) from None
    dtype = rows.row_splits.dtype
    return Ragged(Ragged(rows.values, inner.astype(dtype)), outer.astype(dtype))


class _Misfit(Exception):
    """Raised with the index of a row."""


def _refuse(is_bad: NDArray[np.bool_], splits: _Integers | None = None) -> None:
    """`is_bad` speaks of rows, or of the items that `splits` divides into rows."""
    if is_bad.any():
        first = is_bad.argmax()
        raise _Misfit(int(first if splits is None else np.searchsorted(splits, first, "right") - 1))


# Each of these takes the marks, their row splits, and the number of items in each row. It gives
# the length of every new row, and the splits that group the new rows.
_Divided = tuple[_Integers, _Integers]


def _from_lengths(marks: _Integers, splits: _Integers, counts: _Integers) -> _Divided:
    return marks, splits


def _from_limits(marks: _Integers, splits: _Integers, counts: _Integers) -> _Divided:
    starts = np.roll(marks, 1)
    starts[splits[:-1][np.diff(splits) > 0]] = 0
    return marks - starts, splits


def _from_starts(marks: _Integers, splits: _Integers, counts: _Integers) -> _Divided:
    limits, has_marks = np.roll(marks, -1), np.diff(splits) > 0
    limits[splits[1:][has_marks] - 1] = counts[has_marks]
    return limits - marks, splits


def _from_splits(marks: _Integers, splits: _Integers, counts: _Integers) -> _Divided:
    has_marks = np.diff(splits) > 0
    is_first = np.zeros(len(marks), bool)
    is_first[splits[:-1][has_marks]] = True
    _refuse(is_first & (marks != 0), splits)
    return _from_limits(marks[~is_first], splits - splits_of(has_marks), counts)


def _from_row_ids(marks: _Integers, splits: _Integers, counts: _Integers) -> _Divided:
    _refuse(np.diff(splits) != counts)
    _refuse((marks < 0) | (_from_limits(marks, splits, counts)[0] < 0), splits)
    rows = np.zeros(len(counts), np.int64)
    rows[counts > 0] = np.minimum(marks[splits[1:][counts > 0] - 1], 1 << 32) + 1
    if (over := np.flatnonzero(np.cumsum(rows - counts) > MAX_EMPTY_ROWS)).size:
        cause = f"its row ids ask for over {MAX_EMPTY_ROWS:,} empty rows, which is the limit"
        raise BadRecord(int(over[0]), cause)
    outer = splits_of(rows)
    return np.bincount(marks + np.repeat(outer[:-1], counts), minlength=outer[-1]), outer


_LENGTHS: dict[type, Callable[[_Integers, _Integers, _Integers], _Divided]] = {
    RaggedFeature.RowLengths: _from_lengths,
    RaggedFeature.RowLimits: _from_limits,
    RaggedFeature.RowStarts: _from_starts,
    RaggedFeature.RowSplits: _from_splits,
    RaggedFeature.ValueRowIds: _from_row_ids,
}
