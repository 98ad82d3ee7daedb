"""Summaries of any number of values in bounded memory.

Each is exact up to `CAPACITY` distinct values, and none is random: the same chunks give the same
figures.
"""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

CAPACITY = 10_000


class Table(NamedTuple):
    """Distinct keys, and how often each occurs. Numbers are in order; hashes have labels."""

    keys: NDArray[Any]
    counts: NDArray[np.int64]
    labels: NDArray[np.object_] | None = None

    def values(self) -> list[Any]:
        return [*(self.keys if self.labels is None else self.labels).tolist()]

    def commonest(self, number: int) -> list[tuple[Any, int]]:
        """Values and their counts. Equally common ones are in the order of their values."""
        ranked = heapq.nsmallest(number, zip((-self.counts).tolist(), self.values(), strict=True))
        return [(value, -count) for count, value in ranked]

    def take(self, indices: NDArray[Any]) -> Table:
        labels = None if self.labels is None else self.labels[indices]
        return Table(self.keys[indices], self.counts[indices], labels)


def _run_ends(ordered: NDArray[Any]) -> NDArray[np.intp]:
    """The index of the last of each run of equal values."""
    ends = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=ends[:-1])
    return ends.nonzero()[0]


def _gaps(totals: NDArray[Any]) -> NDArray[np.int64]:
    """Undoes `cumsum`."""
    counts = totals.astype(np.int64)
    counts[1:] -= totals[:-1]
    return counts


def tabulate(ordered: NDArray[Any]) -> Table:
    ends = _run_ends(ordered)
    return Table(ordered[ends], _gaps(ends + 1))


def combine(tables: Sequence[Table]) -> Table:
    """One table of them all. Their keys need not be in order."""
    labels = [table.labels for table in tables if table.labels is not None]
    keys = np.concatenate([table.keys for table in tables])
    counts = np.concatenate([table.counts for table in tables])
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    ends = _run_ends(ordered)
    totals = _gaps(counts[order].cumsum()[ends])
    return Table(ordered[ends], totals, np.concatenate(labels)[order[ends]] if labels else None)


class Frequencies:
    """The commonest values, and the smallest hashes, whose spacing tells how many values differ.

    Once values have been dropped, a count may be too low, and never too high.
    """

    table: Table

    def __init__(self, table: Table) -> None:
        self.is_exact = True
        self._at_most = len(table.keys)
        self._hashes = np.sort(_hashed(table.keys))[:CAPACITY].copy()
        self._keep(table)
        if table.labels is not None:
            # Ordered runs are merged in one sweep.
            self.table = self.table.take(self.table.keys.argsort())

    def merge(self, other: Frequencies) -> None:
        self.is_exact &= other.is_exact
        combined = combine([self.table, other.table])
        shared = len(self.table.keys) + len(other.table.keys) - len(combined.keys)
        self._at_most += other._at_most - shared
        self._keep(combined)
        # A stable sort merges ordered runs in one sweep.
        hashes = np.sort(np.concatenate([self._hashes, other._hashes]), kind="stable")
        self._hashes = hashes[_run_ends(hashes)[:CAPACITY]]

    def distinct(self) -> int:
        if self.is_exact:
            return len(self.table.keys)
        estimate = round((CAPACITY - 1) * 2.0**64 / float(self._hashes[-1]))
        return min(max(CAPACITY + 1, estimate), self._at_most)

    def _keep(self, table: Table) -> None:
        if len(table.keys) > CAPACITY:
            self.is_exact = False
            least = np.sort(table.counts)[-CAPACITY]
            kept = table.counts > least
            kept[np.flatnonzero(table.counts == least)[: CAPACITY - np.count_nonzero(kept)]] = True
            table = table.take(np.flatnonzero(kept))
        self.table = table


def _hashed(keys: NDArray[Any]) -> NDArray[np.uint64]:
    """Spreads keys evenly over 64 bits, one to one, with the steps of SplitMix64."""
    if keys.dtype.kind == "f":
        keys = (keys.astype(np.float64) + 0.0).view(np.uint64)  # Adding 0 makes -0 into 0.
    bits = keys.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits


class Ranks:
    """Values that stand for their neighbours, with the number that each stands for.

    Thinning a table moves a rank by at most its total over `CAPACITY`. Only tables of like totals
    are joined, so a value is thinned a logarithmic number of times.
    """

    def __init__(self, table: Table) -> None:
        self.is_exact = True
        self._levels: dict[int, Table] = {}
        self._add(table)

    def merge(self, other: Ranks) -> None:
        self.is_exact &= other.is_exact
        for table in other._levels.values():
            self._add(table)

    def table(self) -> Table:
        return combine(list(self._levels.values()))

    def _add(self, table: Table) -> None:
        while (level := int(table.counts.sum()).bit_length()) in self._levels:
            table = combine([self._levels.pop(level), table])
        self._levels[level] = table if len(table.keys) <= CAPACITY else self._thinned(table)

    def _thinned(self, table: Table) -> Table:
        """Keeps the value at the middle of each of `CAPACITY` equal ranges of ranks."""
        self.is_exact = False
        ends = table.counts.cumsum()
        width = ends[-1] / CAPACITY
        middles = (ends / width + 0.5).astype(np.int64)
        kept = np.flatnonzero(_gaps(middles) > 0)
        return Table(table.keys[kept], _gaps((middles[kept] * width + 0.5).astype(np.int64)))


def quantiles(table: Table, shares: Sequence[float]) -> list[float]:
    """Interpolated between neighbouring ranks, as `np.quantile` does."""
    ends = np.cumsum(table.counts)
    ranks = np.array(shares) * (ends[-1] - 1)
    below, above = (
        table.keys[np.searchsorted(ends, rounded, "right")].astype(np.float64)
        for rounded in (np.floor(ranks), np.ceil(ranks))
    )
    part = ranks % 1
    return [*np.clip(below * (1 - part) + above * part, below, above).tolist()]
