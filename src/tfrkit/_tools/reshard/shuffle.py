"""Shuffles any number of records in bounded memory.

Each record draws a random 64-bit key, and the records come out in key order. That order is
uniform, and depends only on the seed and the records' positions, never on the memory. What does
not fit is spilled into 256 buckets by the key's first byte, and each bucket is then sorted in the
same way by the next byte.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import IO

import numpy as np
from numpy.typing import NDArray

from tfrkit._errors import StorageError
from tfrkit._native import Chunk, scan
from tfrkit._storage.base import naming

_Keys = NDArray[np.uint64]

_BUCKETS = 256
_KEY_BYTES = 8
# A record's key, its rank and its entries in chunks, in all the copies that a sort makes.
_BOOKKEEPING_BYTES = 160
_PIECE_BYTES = 1 << 20


class Shuffle(ExitStack):
    """Takes every chunk, and then gives the records back once."""

    def __init__(self, seed: int, memory: int) -> None:
        super().__init__()
        self.records = 0
        self.nbytes = 0
        # Unlike a Generator's methods, the raw stream is the same in every version of NumPy.
        self._bits = np.random.PCG64(seed)
        # The other half is for copies on their way in and out.
        self._sorter = Sorter(memory // 2, depth=0)
        self.callback(self._sorter.close)

    def add(self, chunk: Chunk) -> None:
        self.records += len(chunk)
        self.nbytes += chunk.nbytes
        # A chunk may keep a far larger buffer alive, which the budget would not count.
        self._sorter.add(self._bits.random_raw(len(chunk)), chunk.compact())

    def chunks(self) -> Iterator[Chunk]:
        return self._sorter.sorted()


class Sorter:
    """Sorts records whose keys agree in their first `depth` bytes."""

    def __init__(self, budget: int, depth: int) -> None:
        self._budget, self._depth = budget, depth
        self._keys: list[_Keys] = []
        self._chunks: list[Chunk] = []
        self._records = self._nbytes = 0
        self._spill: _Spill | None = None

    def add(self, keys: _Keys, chunk: Chunk) -> None:
        self._keys.append(keys)
        self._chunks.append(chunk)
        self._records += len(chunk)
        self._nbytes += chunk.nbytes + _BOOKKEEPING_BYTES * len(chunk)
        if self._nbytes > self._budget and self._records > 1 and self._depth < _KEY_BYTES:
            self._spill = self._spill or _Spill(self._depth)
            self._spill.write(*self._take_held())

    def sorted(self) -> Iterator[Chunk]:
        if self._spill is None:
            yield from self._held_in_pieces()
            return
        if self._records:
            self._spill.write(*self._take_held())
        for bucket in range(_BUCKETS):
            inner = Sorter(self._budget, self._depth + 1)
            try:
                for keys, chunk in self._spill.read(bucket):
                    inner.add(keys, chunk)
                yield from inner.sorted()
            finally:
                inner.close()

    def close(self) -> None:
        if self._spill:
            self._spill.close()

    def _held_in_pieces(self) -> Iterator[Chunk]:
        if self._records:
            step = max(1, self._records * _PIECE_BYTES // self._nbytes)
            _, chunk = self._take_held()
            yield from (chunk[start : start + step] for start in range(0, len(chunk), step))

    def _take_held(self) -> tuple[_Keys, Chunk]:
        keys, chunk = np.concatenate(self._keys), Chunk.join(self._chunks)
        self._keys, self._chunks, self._records, self._nbytes = [], [], 0, 0
        order = np.argsort(keys, kind="stable")
        return keys[order], chunk.take(order)


class _Spill:
    """Sorted runs, cut into buckets, in one file. It has no name, so a kill leaves nothing."""

    def __init__(self, depth: int) -> None:
        self._shift = np.uint64(8 * (_KEY_BYTES - 1 - depth))
        self._name = f"the shuffle's temporary file in {tempfile.gettempdir()} (set by TMPDIR)"
        with naming(self._name):
            self._file: IO[bytes] = tempfile.TemporaryFile(prefix="tfrkit-")  # noqa: SIM115
        # For each run, where each bucket starts and the last ends: in records, and in the file.
        self._runs: list[tuple[NDArray[np.intp], NDArray[np.int64]]] = []

    def write(self, keys: _Keys, chunk: Chunk) -> None:
        buckets = (keys >> self._shift).astype(np.uint8)
        bounds = np.searchsorted(buckets, np.arange(_BUCKETS + 1))
        with naming(self._name):
            offsets = [self._file.tell()]
            for start, stop in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
                if start < stop:
                    self._file.write(keys[start:stop].tobytes())
                    self._file.write(chunk[start:stop].framed())
                offsets.append(self._file.tell())
        self._runs.append((bounds, np.array(offsets)))

    def read(self, bucket: int) -> Iterator[tuple[_Keys, Chunk]]:
        for bounds, offsets in self._runs:
            if count := int(bounds[bucket + 1] - bounds[bucket]):
                with naming(self._name):
                    self._file.seek(offsets[bucket])
                    data = self._file.read(offsets[bucket + 1] - offsets[bucket])
                records = unframed(memoryview(data)[count * _KEY_BYTES :], self._name)
                yield np.frombuffer(data, np.uint64, count), records

    def close(self) -> None:
        with suppress(OSError):  # Bytes that a full disk refused would fail once more here.
            self._file.close()


def unframed(data: memoryview, holder: str) -> Chunk:
    """Records that a shuffle framed itself, and left with `holder` for a while."""
    chunks = []
    while data:
        chunk, used, _, _ = scan(data, None, 0, 0, delimited=False, check_crc=True)
        if not used:
            raise StorageError(f"{holder}: it does not hold what was written to it.")
        chunks.append(chunk)
        data = data[used:]
    return Chunk.join(chunks)
