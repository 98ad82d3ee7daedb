"""What is kept of a feature's values: made for each chunk on any thread, and then merged."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._native import count_strings
from tfrkit._stats.sketches import Frequencies, Ranks, Table, tabulate


class Spread:
    """The range, moments and frequencies of one finite number or more."""

    def __init__(self, ordered: NDArray[Any]) -> None:
        table = tabulate(ordered)
        self.count = len(ordered)
        self.min, self.max = ordered[0].item(), ordered[-1].item()
        self.zeros = int(table.counts[table.keys == 0].sum())
        keys = table.keys.astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):  # Only doubles are large enough.
            self.mean = float((keys * table.counts).sum() / self.count)
            self._squares = float((np.square(keys - self.mean) * table.counts).sum())
        self.frequencies, self.ranks = Frequencies(table), Ranks(table)

    def merge(self, other: Spread) -> None:
        gap, share = other.mean - self.mean, other.count / (self.count + other.count)
        self._squares += other._squares + gap * gap * self.count * share
        self.mean += gap * share
        self.count += other.count
        self.zeros += other.zeros
        self.min, self.max = min(self.min, other.min), max(self.max, other.max)
        self.frequencies.merge(other.frequencies)
        self.ranks.merge(other.ranks)

    def distinct(self) -> int:
        """An estimate stays within the number of integers that the range has."""
        room = self.max - self.min + 1 if isinstance(self.min, int) else self.count
        return int(min(self.frequencies.distinct(), room))

    @property
    def std(self) -> float:
        return math.sqrt(self._squares / self.count)


class Summary:
    """Of numbers, of bytes values, or of both where a feature is mixed."""

    def __init__(self) -> None:
        self.count = self.nan = self.infinities = 0
        self.numbers: Spread | None = None
        self.strings: Frequencies | None = None
        self.sizes: Summary | None = None

    @classmethod
    def of(cls, values: NDArray[Any]) -> Summary:
        """`values` is flat, and holds numbers, or objects that are bytes."""
        summary = cls()
        summary.count = len(values)
        if summary.count and values.dtype.kind == "O":
            return cls.of_strings(*count_strings(values.tolist()))
        if summary.count:
            summary._take_numbers(np.sort(values))
        return summary

    @classmethod
    def of_strings(
        cls, hashes: NDArray[Any], counts: NDArray[Any], sizes: NDArray[Any], labels: NDArray[Any]
    ) -> Summary:
        summary = cls()
        summary.count = int(counts.sum())
        if summary.count:
            summary.strings = Frequencies(Table(hashes, counts, labels))
            summary.sizes = cls.of(np.repeat(sizes, counts))
        return summary

    def counted(self) -> list[Frequencies]:
        """Of its numbers and of its bytes values, where it has any."""
        return [
            found for found in (self.numbers and self.numbers.frequencies, self.strings) if found
        ]

    def merge(self, other: Summary) -> None:
        """Takes over the parts of `other`, which must not be used again."""
        self.count += other.count
        self.nan += other.nan
        self.infinities += other.infinities
        for name in ("numbers", "strings", "sizes"):
            ours, theirs = getattr(self, name), getattr(other, name)
            if ours is None:
                setattr(self, name, theirs)
            elif theirs is not None:
                ours.merge(theirs)

    def _take_numbers(self, ordered: NDArray[Any]) -> None:
        if ordered.dtype.kind == "f":
            # They sort as -inf, finite numbers, inf, NaN.
            lowest = np.finfo(ordered.dtype).min
            marks = np.array([lowest, np.inf, np.nan], ordered.dtype)
            start, stop, first_nan = np.searchsorted(ordered, marks).tolist()
            self.nan, self.infinities = len(ordered) - first_nan, start + first_nan - stop
            ordered = ordered[start:stop]
        if len(ordered):
            self.numbers = Spread(ordered)
