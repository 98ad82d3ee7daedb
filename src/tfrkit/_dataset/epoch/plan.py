"""What decides the order of an epoch, and which of its records fall to one reader."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate

import numpy as np

# A cut this near to a file's edge, as a part of one reader's share, is moved to the edge.
_NEAR = 0.05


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

    def random(self, draw: Draw, *counters: int) -> np.random.RandomState:
        # Unlike a Generator, this gives the same numbers in every version of NumPy.
        key = (self.settings.seed, self.epoch, self.source, draw, *counters)
        return np.random.RandomState(
            [part >> shift & 0xFFFFFFFF for part in key for shift in (0, 32)]
        )

    def order(self, count: int, draw: Draw = Draw.ORDER) -> np.ndarray:
        """The same for every reader."""
        order = np.arange(count, dtype=np.min_scalar_type(count))
        if self.settings.shuffle:
            self.random(draw).shuffle(order)
        return order

    def records(self, total: int) -> Iterator[range]:
        """This reader's share of `total` records, which stand in a ring."""
        seat, even = self.seat, self.settings.even
        if even is None:
            start, stop = (total * rank // seat.world_size for rank in (seat.rank, seat.rank + 1))
            quota = stop - start
        else:
            quota = total // seat.world_size if even == "drop" else -(-total // seat.world_size)
            start = seat.rank * quota
        # Ranks with equal quotas deal them alike, so their batches match, whoever makes them.
        start, stop = (start + self._cut(quota, at) for at in (seat.worker, seat.worker + 1))
        if self.settings.shuffle and total and seat.readers > 1:
            turned = int(self.random(Draw.SHARES).randint(total, dtype=np.int64))
            start, stop = start + turned, stop + turned
        while start < stop:
            piece = range(start % total, min(start % total + stop - start, total))
            yield piece
            start += len(piece)

    def _cut(self, quota: int, worker: int) -> int:
        """Where a worker's part of its rank's `quota` starts."""
        seat = self.seat
        if seat.step:
            return seat.dealt(self.before + quota, worker) - seat.dealt(self.before, worker)
        return quota * worker // max(seat.num_workers, 1)

    def bytes(self, sizes: Sequence[int]) -> range:
        """This reader's share of files that lie end to end, for when records are not counted."""
        edges, readers = [0, *accumulate(sizes)], self.seat.readers

        def cut(number: int) -> int:
            exact = edges[-1] * number // readers
            after = bisect_left(edges, exact)
            edge = min(edges[max(after - 1, 0) : after + 1], key=lambda edge: abs(edge - exact))
            return edge if abs(edge - exact) <= _NEAR * edges[-1] / readers else exact

        number = int(self.order(readers, Draw.SHARES)[self.seat.number])
        return range(cut(number), cut(number + 1))


def overlaps(sizes: Sequence[int], share: range) -> Iterator[tuple[int, int, int]]:
    """Of things that lie end to end: which ones `share` covers, from where and to where."""
    for position, (size, end) in enumerate(zip(sizes, accumulate(sizes), strict=True)):
        start, stop = max(share.start - end + size, 0), min(share.stop - end + size, size)
        if start < stop:
            yield position, start, stop
