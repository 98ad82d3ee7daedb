"""A random order of any number of indices, of which only those asked for are worked out."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

_ROUNDS = 6
_MIXERS = np.array([0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)
_HALF = np.uint64(32)


class Permutation:
    """A Feistel network over the next power of four, applied again until the result is in range."""

    def __init__(self, count: int, random: np.random.RandomState) -> None:
        self._count = np.uint64(count)
        self._bits = np.uint64(((count - 1).bit_length() + 1) // 2)
        self._keys = random.randint(1 << 63, size=_ROUNDS, dtype=np.uint64)

    def __getitem__(self, places: NDArray[np.integer]) -> NDArray[np.int64]:
        values, waiting = places.astype(np.uint64), np.arange(len(places))
        while len(waiting):
            values[waiting] = self._scrambled(values[waiting])
            waiting = waiting[values[waiting] >= self._count]
        return values.astype(np.int64)

    def _scrambled(self, values: NDArray[np.uint64]) -> NDArray[np.uint64]:
        mask = (np.uint64(1) << self._bits) - np.uint64(1)
        left, right = values >> self._bits, values & mask
        for key in self._keys:
            mixed = (right ^ key) * _MIXERS[0]
            mixed = (mixed ^ mixed >> _HALF) * _MIXERS[1] >> _HALF
            left, right = right, left ^ mixed & mask
        return np.asarray(left << self._bits | right)
