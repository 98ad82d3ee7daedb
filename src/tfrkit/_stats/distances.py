"""How far apart two samples are, and whether chance alone could have put them there.

`sizes` is the number of records behind each sample. The values of one record are often alike, so
they count as one draw.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._stats.sketches import Table, combine
from tfrkit._stats.summaries import Summary

Sizes = tuple[int, int]

_MOST_BINS = 20
_DRAWS_A_BIN = 5
# Noise passes this many standard errors less than once in 10,000 times.
_ERRORS = 4


@dataclass(frozen=True)
class Divergence:
    """Jensen and Shannon's, in bits. `edges` are those of the bins, as NumPy takes them."""

    divergence: float
    edges: list[float]
    # The most that sampling noise explains.
    noise: float


def divergence(a: Summary, b: Summary, sizes: Sizes) -> Divergence:
    """Over bins that hold about equal shares of both, and one each for NaN and the infinities."""
    sides = [side.numbers.ranks.table() if side.numbers else None for side in (a, b)]
    starts = _bin_starts(
        [*filter(None, sides)], min(_MOST_BINS, max(2, min(sizes) // _DRAWS_A_BIN))
    )
    counts = np.array(
        [
            [*_binned(table, starts), side.nan, side.infinities]
            for table, side in zip(sides, (a, b), strict=True)
        ]
    )
    shares = counts / counts.sum(axis=1, keepdims=True)
    both = shares.mean(axis=0)
    ratios = np.divide(shares, both, out=np.ones_like(shares), where=shares > 0)
    bits = float(np.clip((shares * np.log2(ratios)).sum() / 2, 0, 1))
    # Between samples of one distribution it is chi-squared, but for this scale.
    scale = (1 / sizes[0] + 1 / sizes[1]) / (8 * math.log(2))
    chi = math.sqrt(np.count_nonzero(both) - 1) + _ERRORS - 1
    spreads = [side.numbers for side in (a, b) if side.numbers]
    edges = [*starts.tolist(), max(spread.max for spread in spreads)] if spreads else []
    if spreads:
        edges[0] = min(spread.min for spread in spreads)
    return Divergence(bits, edges, chi * chi * scale)


def _bin_starts(tables: list[Table], bins: int) -> NDArray[Any]:
    """A value goes where the middle of its ranks falls, so a very common one has a bin alone."""
    if not tables:
        return np.zeros(0)
    keys = combine(tables).keys
    ranks = [
        _below(table, keys, side) / table.counts.sum()
        for table in tables
        for side in ("left", "right")
    ]
    _, firsts = np.unique(np.floor(np.mean(ranks, axis=0) * bins), return_index=True)
    return keys[firsts]


def _binned(table: Table | None, starts: NDArray[Any]) -> NDArray[Any]:
    if table is None:
        return np.zeros(len(starts))
    return np.diff(_below(table, starts, "left"), append=table.counts.sum())


def _below(table: Table, keys: NDArray[Any], side: Any) -> NDArray[Any]:
    return np.append(0, table.counts.cumsum())[np.searchsorted(table.keys, keys, side)]


def aligned(a: Table, b: Table) -> tuple[Table, Table]:
    """Both, with the same keys."""
    ours = combine([a, b._replace(counts=0 * b.counts)])
    return ours, ours._replace(counts=combine([a, b]).counts - ours.counts)


def beyond_noise(a: float, b: float, sizes: Sizes) -> float:
    """The gap between two shares, or 0 if sampling noise explains it."""
    both, gap = (a + b) / 2, abs(a - b)
    error = math.sqrt(both * (1 - both) * (1 / sizes[0] + 1 / sizes[1]))
    return gap if gap > _ERRORS * error else 0.0
