"""What decides the order of an epoch, and which of its records fall to one reader."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import accumulate, count
from math import gcd

import numpy as np

# A cut this near to a file's edge, as a part of one reader's share, is moved to the edge.
_NEAR = 0.05
_GOLDEN = 0.618
VERSION = 2


class Draw(IntEnum):
    """What random numbers are for. The values are part of every saved state's meaning."""

    ORDER = 0
    SHARES = 1
    WINDOW = 2
    MIX = 3


@dataclass(frozen=True)
class Settings:
    batch_size: int | None
    shuffle: bool
    shuffle_buffer: int
    seed: int
    even: str | None
    length: int | None = None


@dataclass(frozen=True)
class Seat:
    """One reader among all. With no worker processes, `num_workers` is 0.

    With a `step`, workers get whole steps of that many records, in the turns in which a DataLoader
    asks them, so that only the epoch's very last step is short.
    """

    rank: int
    world_size: int
    worker: int
    num_workers: int
    step: int | None = None

    @property
    def readers(self) -> int:
        return self.world_size * max(self.num_workers, 1)

    @property
    def number(self) -> int:
        return self.rank * max(self.num_workers, 1) + self.worker

    def dealt(self, records: int, worker: int) -> int:
        """How many of the first `records` fall to the workers before `worker`, by steps."""
        assert self.step
        rounds, rest = divmod(records, self.step * self.num_workers)
        return rounds * self.step * worker + min(rest, self.step * worker)


@dataclass(frozen=True)
class Plan:
    """Every reader works its share out by itself, from the same numbers."""

    settings: Settings
    seat: Seat
    epoch: int
    source: int = 0
    # With a step: the records of the sources before this one, where the dealing goes on from.
    before: int = 0
    # With a length: how often the source has started again.
    cycle: int = 0
    # A pass goes on in the order of the version of tfrkit that began it.
    version: int = VERSION

    def random(self, draw: Draw, *counters: int) -> np.random.RandomState:
        # Unlike a Generator, this gives the same numbers in every version of NumPy.
        key = (self.settings.seed, self.epoch, self.source + (self.cycle << 20), draw, *counters)
        return np.random.RandomState(
            [part >> shift & 0xFFFFFFFF for part in key for shift in (0, 32)]
        )

    def order(self, count: int, draw: Draw = Draw.ORDER) -> np.ndarray:
        """The same for every reader."""
        order = np.arange(count, dtype=np.min_scalar_type(count))
        if self.settings.shuffle:
            self.random(draw).shuffle(order)
        return order

    def of_rank(self, total: int) -> range:
        """With `even`, it may run past `total`."""
        rank, ranks, even = self.seat.rank, self.seat.world_size, self.settings.even
        if even is None:
            return range(total * rank // ranks, total * (rank + 1) // ranks)
        quota = total // ranks if even == "drop" else -(-total // ranks)
        return range(rank * quota, (rank + 1) * quota)

    def of_worker(self, of_rank: range) -> range:
        """Ranks with equal quotas deal them alike, so their batches match, whoever makes them."""
        seat, quota = self.seat, len(of_rank)

        def cut(worker: int) -> int:
            if seat.step:
                return seat.dealt(self.before + quota, worker) - seat.dealt(self.before, worker)
            return quota * worker // max(seat.num_workers, 1)

        return of_rank[cut(seat.worker) : cut(seat.worker + 1)]

    def records(self, total: int) -> Iterator[range]:
        """This reader's share of `total` records, which stand in a ring."""
        length = self.settings.length
        share = self.of_worker(self.of_rank(total if length is None else length))
        start, stop = (share.start, share.stop) if length is None else self._scaled(share, total)
        if self.settings.shuffle and total and self.seat.readers > 1:
            turned = int(self.random(Draw.SHARES).randint(total, dtype=np.int64))
            start, stop = start + turned, stop + turned
        while start < stop:
            piece = range(start % total, min(start % total + stop - start, total))
            yield piece
            start += len(piece)

    def _scaled(self, share: range, total: int) -> tuple[int, int]:
        """A reader's share of a cycle is its share of the length.

        The rounding differs from cycle to cycle, so that over all cycles it is exact, and no
        reader waits long for a record of a tiny source.
        """
        last = replace(self, seat=replace(self.seat, rank=self.seat.world_size - 1))
        whole = max(last.of_rank(self.settings.length or 0).stop, 1)
        unit = gcd(total, whole)
        phases = whole // unit
        leap = next(step for step in count(int(phases * _GOLDEN)) if gcd(step, phases) == 1)
        phase = self.cycle * leap % phases * unit
        return (total * share.start + phase) // whole, (total * share.stop + phase) // whole

    def bytes(self, sizes: Sequence[int], *, whole_rank: bool) -> range:
        """A share of files that lie end to end, for when records are not counted."""
        edges, seat = [0, *accumulate(sizes)], self.seat

        def part(whole: range, parts: int, number: int) -> range:
            def cut(at: int) -> int:
                exact = whole.start + len(whole) * at // parts
                after = bisect_left(edges, exact)
                edge = min(edges[max(after - 1, 0) : after + 1], key=lambda edge: abs(edge - exact))
                return (
                    edge
                    if 0 < at < parts and abs(edge - exact) <= _NEAR * len(whole) / parts
                    else exact
                )

            return range(cut(number), cut(number + 1))

        # A rank's share does not depend on its workers, so that it knows its length.
        parts, mine = (
            (seat.world_size, seat.rank) if self.version > 1 else (seat.readers, seat.number)
        )
        share = part(range(edges[-1]), parts, int(self.order(parts, Draw.SHARES)[mine]))
        return (
            share
            if whole_rank or self.version == 1
            else part(share, max(seat.num_workers, 1), seat.worker)
        )


def overlaps(sizes: Sequence[int], share: range) -> Iterator[tuple[int, int, int]]:
    """Of things that lie end to end: which ones `share` covers, from where and to where."""
    for position, (size, end) in enumerate(zip(sizes, accumulate(sizes), strict=True)):
        start, stop = max(share.start - end + size, 0), min(share.stop - end + size, size)
        if start < stop:
            yield position, start, stop
