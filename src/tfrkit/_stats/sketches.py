"""Summaries of any number of values in bounded memory.

Each is exact up to `CAPACITY` distinct values, and none is random: the same chunks give the same
figures.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

CAPACITY = 10_000


class Table(NamedTuple):
    """Distinct keys in order, and how often each occurs. Hashed keys have labels to show."""

    keys: NDArray[Any]
    counts: NDArray[np.int64]
    labels: NDArray[np.object_] | None = None

    def take(self, indices: NDArray[Any]) -> Table:
        labels = None if self.labels is None else self.labels[indices]
        return Table(self.keys[indices], self.counts[indices], labels)


def _run_starts(ordered: NDArray[Any]) -> NDArray[np.intp]:
    starts = np.empty(len(ordered), bool)
    starts[0] = True
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts.nonzero()[0]


def tabulate(ordered: NDArray[Any]) -> Table:
    starts = _run_starts(ordered)
    return Table(ordered[starts], np.concatenate([starts[1:], [len(ordered)]]) - starts)


def combine(tables: Sequence[Table]) -> Table:
    """One table of them all. Their keys need not be in order."""
    labels = [table.labels for table in tables if table.labels is not None]
    keys = np.concatenate([table.keys for table in tables])
    counts = np.concatenate([table.counts for table in tables])
    order = np.argsort(keys, kind="stable")
    starts = _run_starts(keys[order])
    firsts = order[starts]
    totals = np.add.reduceat(counts[order], starts)
    return Table(keys[firsts], totals, np.concatenate(labels)[firsts] if labels else None)


class Frequencies:
    """The commonest values, and the smallest hashes, whose spacing tells how many values differ.

    Once values have been dropped, a count may be too low, and never too high.
    """

    def __init__(self, table: Table) -> None:
        self.is_exact = True
        self._at_most = len(table.keys)
        self._hashes = np.sort(_hashed(table.keys))[:CAPACITY].copy()
        self._keep(table)

    def merge(self, other: Frequencies) -> None:
        self.is_exact &= other.is_exact
        combined = combine([self.table, other.table])
        shared = len(self.table.keys) + len(other.table.keys) - len(combined.keys)
        self._at_most += other._at_most - shared
        self._keep(combined)
        # A stable sort merges ordered runs in one sweep.
        hashes = np.sort(np.concatenate([self._hashes, other._hashes]), kind="stable")
        self._hashes = hashes[_run_starts(hashes)[:CAPACITY]]

    def distinct(self) -> int:
        if self.is_exact:
            return len(self.table.keys)
        estimate = round((CAPACITY - 1) * 2.0**64 / float(self._hashes[-1]))
        return min(max(CAPACITY + 1, estimate), self._at_most)

    def commonest(self, number: int) -> Table:
        return self.table.take(np.argsort(-self.table.counts, kind="stable")[:number])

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
        ends = np.cumsum(table.counts)
        bounds = np.linspace(0, ends[-1], CAPACITY + 1).round().astype(np.int64)
        keys = table.keys[np.searchsorted(ends, (bounds[:-1] + bounds[1:]) // 2, "right")]
        starts = _run_starts(keys)
        return Table(keys[starts], np.add.reduceat(np.diff(bounds), starts))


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
