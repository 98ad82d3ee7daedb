"""The records of a split, in order and by number."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from tfrkit._dataset.reader import Reader
from tfrkit._native import Chunk
from tfrkit.tfds._restoring import Record, Restorer

if TYPE_CHECKING:
    from tfrkit._dataset.indexed import IndexedRecords

# Of stored records, for one thread at a time. Decoded images may be fifty times as large.
_JOB_BYTES = 128 << 10


class Source:
    def __init__(self, reader: Reader, restorer: Restorer) -> None:
        self.reader = reader
        self.restorer = restorer
        self._indexed: IndexedRecords | None = None

    def __len__(self) -> int:
        return len(self._by_number())

    def jobs(self, indices: Sequence[int] | None = None) -> Iterator[Iterator[Record]]:
        """Runs of those records, or of all. A run does its work only when it is iterated."""
        chunks = self.reader.chunks() if indices is None else [self._by_number().chunk(indices)]
        for chunk in chunks:
            runs = _job_sized(chunk) if self.restorer.decodes else [chunk]
            yield from map(self.restorer.records, runs)

    def record(self, index: int) -> Record:
        return next(self.restorer.records(self._by_number().chunk([index])))

    def _by_number(self) -> IndexedRecords:
        from tfrkit._dataset.indexed import IndexedRecords

        if self._indexed is None:
            self._indexed = IndexedRecords(self.reader)
        return self._indexed


def _job_sized(chunk: Chunk) -> Iterator[Chunk]:
    sizes = chunk.sizes()
    _, starts = np.unique((np.cumsum(sizes) - sizes) // _JOB_BYTES, return_index=True)
    for start, stop in pairwise([*starts.tolist(), len(chunk)]):
        yield chunk[start:stop]
