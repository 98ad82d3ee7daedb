"""What a TFDS dataset, its steps and its windows have in common."""

from __future__ import annotations

import operator
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, SupportsIndex, overload

import numpy as np

from tfrkit._errors import counted
from tfrkit._parse.ragged import Ragged

Item = dict[str, Any]
_FETCHED_AT_ONCE = 32


class Items(Sequence[Item]):
    """Nested dicts of arrays, in order or by index. It can be pickled, and used after a fork."""

    @abstractmethod
    def _fetch(self, indices: Sequence[int]) -> Iterable[Item]:
        """The items at indices that are known to be in range, reading each record once."""

    @overload
    def __getitem__(self, index: SupportsIndex) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Items: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Item | Items:
        if isinstance(index, slice):
            return _Slice(self, range(len(self))[index])
        (item,) = self._fetch(self._in_range([index]))
        return item

    def __getitems__(self, indices: Iterable[SupportsIndex]) -> list[Item]:
        """A batch, as PyTorch's DataLoader asks for it.

        Its default collate refuses arrays of objects and `Ragged`, so here those are lists; and
        uint64 scalars, so those are arrays.
        """
        return [_collatable(item) for item in self._fetch(self._in_range(indices))]

    def _in_range(self, indices: Iterable[SupportsIndex]) -> list[int]:
        count, numbers = len(self), list(map(operator.index, indices))
        for number in numbers:
            if not -count <= number < count:
                raise IndexError(f"index {number:,} is out of range for {counted(count, 'item')}")
        return [number % count for number in numbers]


class _Slice(Items):
    """Some of another's items, read when they are asked for."""

    def __init__(self, whole: Items, indices: range) -> None:
        self._whole = whole
        self._indices = indices

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[Item]:
        for start in range(0, len(self), _FETCHED_AT_ONCE):
            yield from self._whole._fetch(self._indices[start : start + _FETCHED_AT_ONCE])

    def _fetch(self, indices: Sequence[int]) -> Iterable[Item]:
        return self._whole._fetch([self._indices[index] for index in indices])


def _collatable(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _collatable(inner) for name, inner in value.items()}
    if isinstance(value, Ragged):
        rows, splits = _collatable(value.values), value.row_splits
        return [rows[splits[row] : splits[row + 1]] for row in range(len(splits) - 1)]
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.tolist()
    return np.asarray(value) if isinstance(value, np.uint64) else value
