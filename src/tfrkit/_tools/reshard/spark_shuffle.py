"""The order of `Shuffle`, reached by many tasks.

A record's key follows from the seed and its position, so any task can draw it, and the driver can
find the keys at which even shards begin without seeing a record.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tfrkit._native import Chunk
from tfrkit._tools.reshard.shuffle import Sorter, unframed

_Keys = NDArray[np.uint64]
# Some of one shard's records, as they cross the network: their keys, and themselves framed.
Parcel = tuple[bytes, bytes]

_KEYS_AT_ONCE = 1 << 22
_BIN_BITS = 20
_LARGEST_KEY = 2**64 - 1


class KeyRanges:
    """Gives each shard the range of keys that holds just its count of records."""

    def __init__(self, seed: int, counts: Sequence[int]) -> None:
        self._seed, self._total = seed, sum(counts)
        ranks = np.cumsum(counts)[:-1]
        self._cuts = self._keys_ranked(ranks[ranks < self._total])

    def parcels(self, chunks: Iterable[Chunk], position: int) -> Iterator[tuple[int, Parcel]]:
        """Each with its shard. `position` is the first record's, in the whole input."""
        bits = np.random.PCG64(self._seed).advance(position)
        for chunk in chunks:
            keys = bits.random_raw(len(chunk))
            order = np.argsort(keys)
            keys, ordered = keys[order], chunk.take(order)
            bounds = [0, *keys.searchsorted(self._cuts).tolist(), len(keys)]
            for shard, (start, stop) in enumerate(pairwise(bounds)):
                if start < stop:
                    yield shard, (keys[start:stop].tobytes(), bytes(ordered[start:stop].framed()))

    def in_order(self, shard: int, parcels: Iterable[Parcel], memory: int) -> Iterator[Chunk]:
        edges = [0, *self._cuts.tolist(), _LARGEST_KEY]
        with closing(Sorter(memory // 2, depth=0)) as sorter:
            for packed, framed in parcels:
                # Spread over all 64 bits, since the sorter spills by the first byte.
                low, high = edges[shard : shard + 2]
                keys = (np.frombuffer(packed, np.uint64) - low) * (_LARGEST_KEY // (high - low))
                sorter.add(keys, unframed(memoryview(framed), "Spark's shuffle"))
            yield from sorter.sorted()

    def _keys_ranked(self, ranks: NDArray[np.int64]) -> _Keys:
        """Counts all keys into bins, and then sorts only the bins in which a rank falls."""
        sizes = np.zeros(1 << _BIN_BITS, np.int64)
        for _, bins in self._binned_keys():
            sizes += np.bincount(bins, minlength=len(sizes))
        bin_of_rank = sizes.cumsum().searchsorted(ranks, side="right")
        is_kept = np.zeros(len(sizes), bool)
        is_kept[bin_of_rank] = True
        kept = [keys[is_kept[bins]] for keys, bins in self._binned_keys()]
        passed = np.where(is_kept, 0, sizes).cumsum()[bin_of_rank]
        found: _Keys = np.sort(np.concatenate([np.empty(0, np.uint64), *kept]))[ranks - passed]
        return found

    def _binned_keys(self) -> Iterator[tuple[_Keys, NDArray[np.intp]]]:
        bits = np.random.PCG64(self._seed)
        for start in range(0, self._total, _KEYS_AT_ONCE):
            keys = bits.random_raw(min(_KEYS_AT_ONCE, self._total - start))
            yield keys, (keys >> (64 - _BIN_BITS)).astype(np.intp)
