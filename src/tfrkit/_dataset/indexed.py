"""Random access to a dataset: its records undecoded, and its rows."""

from __future__ import annotations

import copy
import operator
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import SupportsIndex, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.numbering import REMOTE_THREADS, Stretch, number_records, threads_for
from tfrkit._dataset.reader import Reader
from tfrkit._errors import counted
from tfrkit._native import Chunk
from tfrkit._records.base import RecordType, Row
from tfrkit._threads import ordered_map

Result = TypeVar("Result")

_READ_BYTES = 1 << 20
_MOST_RECORDS_READ = 1024


class IndexedRecords:
    """A dataset's records by number, with their checksums checked and their places kept.

    It holds no file open, so it can be pickled, forked and shared by threads. Pipes, delimited
    files and, with `inflate`, compressed ones are copied once to a temporary file.
    """

    def __init__(
        self, reader: Reader, *, inflate: bool = True, stretches: list[Stretch] | None = None
    ) -> None:
        reader.make_replayable()
        self._stretches = (
            number_records(reader, inflate=inflate) if stretches is None else stretches
        )
        self._starts = [0, *accumulate(stretch.count for stretch in self._stretches)]
        self._start_array = np.array(self._starts)
        self._is_local = threads_for(reader.parts) is None

    def __len__(self) -> int:
        return self._starts[-1]

    def chunk(self, indices: Sequence[int] | NDArray[np.integer]) -> Chunk:
        """The records in the order asked for. Each index is from 0 to `len(self) - 1`."""
        if len(indices) <= 1:
            return self._read((int(indices[0]), 1)) if len(indices) else Chunk([])
        wanted, order = np.unique(np.asarray(indices, np.int64), return_inverse=True)
        stretches = self._start_array.searchsorted(wanted, "right")
        breaks = np.flatnonzero((np.diff(wanted) != 1) | (np.diff(stretches) != 0)) + 1
        edges = pairwise([0, *breaks.tolist(), len(wanted)])
        runs = [(wanted.item(first), stop - first) for first, stop in edges]
        if self._is_local:
            return Chunk.join([self._read(run) for run in runs]).take(order)
        return Chunk.join(list(ordered_map(self._read, runs, threads=REMOTE_THREADS))).take(order)

    def _read(self, run: tuple[int, int]) -> Chunk:
        index, count = run
        if not 0 <= index < self._starts[-1]:
            raise _out_of_range(index, len(self))
        which = bisect_right(self._starts, index) - 1
        stretch = self._stretches[which]
        first = stretch.first + index - self._starts[which]
        return stretch.records.read(first, first + count)


class IndexedDataset(Sequence[Row]):
    """A dataset's rows by number. A slice is another such sequence, and reads nothing yet."""

    def __init__(self, reader: Reader) -> None:
        self._records = IndexedRecords(reader, inflate=False)
        self._numbers = range(len(self._records))
        self._decoding = reader.decoding
        self._path = reader.parts[0].shard.file.path if reader.parts else "no file"
        if self._numbers:
            reader.record_type()

    def __repr__(self) -> str:
        # Grain compares this text when it restores a checkpoint, so it holds no address.
        return f"<tfrkit rows {self._numbers} of {self._path}>"

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> IndexedDataset: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Row | IndexedDataset:
        if not isinstance(index, slice):
            return self._rows(self._records.chunk([self._number(index)]))[0]
        view = copy.copy(self)
        view._numbers = self._numbers[index]
        return view

    def __getitems__(self, indices: Iterable[SupportsIndex]) -> list[Row]:
        """Several rows at once, as PyTorch's DataLoader asks for them."""
        return self._rows(self._records.chunk([self._number(index) for index in indices]))

    def __iter__(self) -> Iterator[Row]:
        start, count = 0, 1
        while numbers := self._numbers[start : start + count]:
            chunk = self._records.chunk(numbers)
            yield from self._rows(chunk)
            start += count
            count = min(
                2 * count, count * _READ_BYTES // (chunk.nbytes + 1) + 1, _MOST_RECORDS_READ
            )
        self._decoding.report_unmatched()

    def _number(self, index: SupportsIndex) -> int:
        try:
            return self._numbers[index]
        except IndexError:
            raise _out_of_range(operator.index(index), len(self)) from None

    def _rows(self, chunk: Chunk) -> list[Row]:
        rows = list(rows_of(self._decoding, chunk))
        # Random access has no end at which to tell of a mistyped `select`.
        if rows and not any(rows):
            self._decoding.report_unmatched()
        return rows


def decoded(
    decoding: Decoding, work: Callable[[RecordType, Chunk], Iterable[Result]], chunk: Chunk
) -> Iterable[Result]:
    """`work` on a chunk from outside a pass: all of it, or the error about its first bad record."""
    results, error = decoding.attempt(work, chunk)
    if error:
        raise error
    decoding.report_unknown_fields()
    return results[0] if results else ()


def rows_of(decoding: Decoding, chunk: Chunk) -> Iterable[Row]:
    return decoded(decoding, lambda kind, part: kind.rows(part), chunk)


def _out_of_range(index: int, count: int) -> IndexError:
    return IndexError(f"there is no record {index:,}: the dataset has {counted(count, 'record')}")
