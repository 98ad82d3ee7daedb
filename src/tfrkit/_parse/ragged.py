"""Rows of different lengths."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._errors import UsageError


class Ragged:
    """Row `i` is `values[row_splits[i]:row_splits[i + 1]]`. `values` may be a `Ragged` too."""

    __slots__ = ("row_splits", "values")

    def __init__(self, values: NDArray[Any] | Ragged, row_splits: NDArray[Any]) -> None:
        self.values = values
        self.row_splits = row_splits

    def __len__(self) -> int:
        return len(self.row_splits) - 1

    def __repr__(self) -> str:
        return f"Ragged(values={self.values!r}, row_splits={self.row_splits!r})"

    def to_list(self) -> list[Any]:
        """The rows as nested lists."""
        values = self.values
        items = values.to_list() if isinstance(values, Ragged) else values.tolist()
        return [items[start:end] for start, end in pairwise(self.row_splits.tolist())]

    def to_dense(self, default_value: Any = None) -> NDArray[Any]:
        """The rows padded to the longest, with `default_value`, or else 0 or `b""`."""
        return self._dense((), default_value)

    def pad(self, length: int | Sequence[int], default_value: Any = None) -> tuple[Any, Any]:
        """The rows padded as by `to_dense`, or cut, to `length`, and a mask of the true values.

        Nested rows take a length for each level, outermost first. Other levels fit their longest.
        """
        lengths = list(length) if isinstance(length, Iterable) else [length]
        if not all(isinstance(each, Integral) and each >= 0 for each in lengths):
            raise UsageError(f"a length is an integer of 0 or more, not {length!r}.")
        return self._dense(lengths, default_value), self._all_true()._dense(lengths, False)

    def _all_true(self) -> Ragged:
        values = self.values
        inner = values._all_true() if isinstance(values, Ragged) else np.ones(len(values), bool)
        return Ragged(inner, self.row_splits)

    def _dense(self, lengths: Sequence[int], default_value: Any) -> NDArray[Any]:
        if isinstance(self.values, Ragged):
            items = self.values._dense(lengths[1:], default_value)
        elif lengths[1:]:
            raise UsageError("there are more lengths than the rows have levels.")
        else:
            items = np.asarray(self.values)
        if default_value is None:
            default_value = b"" if items.dtype.kind == "O" else 0
        if items.dtype.kind == "i" and isinstance(default_value, float) and default_value % 1:
            raise UsageError(f"{items.dtype} rows cannot be padded with {default_value}.")
        sizes = np.diff(self.row_splits)
        longest = int(sizes.max(initial=0))
        places = np.arange(lengths[0] if lengths else longest)
        is_kept = places < sizes[:, None]
        if len(places) < longest:
            items = items[(self.row_splits[:-1, None] + places)[is_kept]]
        dense = np.empty((*is_kept.shape, *items.shape[1:]), items.dtype)
        # Not `np.full`, which would pass bytes through a dtype that drops their last NULs.
        dense.fill(default_value.encode() if isinstance(default_value, str) else default_value)
        dense[is_kept] = items
        return dense


def divide(rows: NDArray[Any] | Ragged, bounds: list[int]) -> list[Any]:
    """The rows between each bound and the next, sharing their values. The bounds span them all."""
    if len(bounds) == 2:
        return [rows]
    if not isinstance(rows, Ragged):
        return [rows[start:stop] for start, stop in pairwise(bounds)]
    splits = rows.row_splits
    firsts = splits[bounds].tolist()
    parts = zip(divide(rows.values, firsts), pairwise(bounds), firsts, strict=False)
    return [Ragged(part, splits[start : stop + 1] - first) for part, (start, stop), first in parts]


def splits_of(lengths: NDArray[Any], dtype: Any = np.int64) -> NDArray[Any]:
    """The row splits of rows with these lengths."""
    splits = np.zeros(len(lengths) + 1, dtype)
    np.cumsum(lengths, out=splits[1:])
    return splits
