"""Hands out one reader's records undecoded, and can start again from any point.

What comes next depends on the records alone, never on how they were cut into chunks.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tfrkit._dataset.epoch.permutation import Permutation
from tfrkit._dataset.epoch.plan import Draw, Plan, overlaps
from tfrkit._dataset.epoch.source import Source
from tfrkit._dataset.reader import Reader
from tfrkit._errors import UsageError
from tfrkit._framing.parts import Part
from tfrkit._native import Chunk

# Where a feed stands, in numbers and lists.
Cursor: TypeAlias = list[Any]

# Files that are read side by side to fill the shuffle buffer, and the turns that each gets.
_LANES, _TURNS = 4, 8
# What a record costs in the buffer besides its payload.
_OVERHEAD_BYTES = 64
# A longer order is worked out piece by piece, and never held.
_MOST_LISTED = 1 << 20


class Feed(Protocol):
    @property
    def cursor(self) -> Cursor: ...

    def take(self, count: int) -> Any:
        """The next records, as something with a length and slices. Fewer only at the end."""


@dataclass(frozen=True)
class Span:
    """Records of one file, counted as a pass gives them. No `stop` means to its end."""

    part: Part
    start: int
    stop: int | None


class Sequential:
    def __init__(self, reader: Reader, spans: Sequence[Span], cursor: Cursor | None) -> None:
        self._span: int = cursor[0] if cursor else 0
        self._taken: int = cursor[1] if cursor else 0
        self._chunks = _read(reader, spans, self._span, self._taken)
        self._held = Chunk([])

    @property
    def cursor(self) -> Cursor:
        return [self._span, self._taken]

    def take(self, count: int) -> Chunk:
        pieces = []
        while count and self._hold():
            pieces.append(self._cut(count))
            count -= len(pieces[-1])
        return Chunk.join(pieces)

    def take_bytes(self, budget: int) -> Chunk:
        """The fewest records that cost `budget` bytes or more."""
        pieces = []
        while budget > 0 and self._hold():
            costs = (self._held[:budget].sizes() + _OVERHEAD_BYTES).cumsum()
            pieces.append(self._cut(int(costs.searchsorted(budget)) + 1))
            budget -= _cost(pieces[-1])
        return Chunk.join(pieces)

    def _hold(self) -> bool:
        if not self._held and (following := next(self._chunks, None)):
            span, self._held = following
            if span != self._span:
                self._span, self._taken = span, 0
        return bool(self._held)

    def _cut(self, count: int) -> Chunk:
        piece, self._held = self._held[:count], self._held[count:]
        self._taken += len(piece)
        return piece


def _read(
    reader: Reader, spans: Sequence[Span], first: int, taken: int
) -> Iterator[tuple[int, Chunk]]:
    for position in range(first, len(spans)):
        span = spans[position]
        for following in spans[position + 1 : position + 2]:
            if not following.start:
                following.part.shard.file.prefetch()
        skip, taken = span.start + taken, 0
        limit = None if span.stop is None else span.stop - skip
        for chunk in reader.over([span.part]).window(skip, limit).chunks():
            yield position, chunk


def _cost(chunk: Chunk) -> int:
    return chunk.nbytes + _OVERHEAD_BYTES * len(chunk)


class Shuffled:
    """Fills a window from several files, hands it out in random order, and fills the next."""

    def __init__(
        self, reader: Reader, spans: Sequence[Span], cursor: Cursor | None, plan: Plan, size: int
    ) -> None:
        self._plan, self._size = plan, size
        number, taken, starts = cursor or (0, 0, [None] * _LANES)
        self._number: int = number
        self._taken: int = taken
        self._lanes = [Sequential(reader, spans[at::_LANES], starts[at]) for at in range(_LANES)]
        self._fill()

    @property
    def cursor(self) -> Cursor:
        return [self._number, self._taken, self._starts]

    def take(self, count: int) -> Chunk:
        pieces = []
        while count and self._window:
            if self._taken == len(self._window):
                self._number, self._taken = self._number + 1, 0
                self._fill()
                continue
            chosen = self._order[self._taken : self._taken + count]
            # A copy, so that records on their way out do not keep a spent window alive.
            pieces.append(self._window.take(chosen).compact())
            self._taken += len(chosen)
            count -= len(chosen)
        return Chunk.join(pieces)

    def _fill(self) -> None:
        self._window = Chunk([])
        self._starts = [lane.cursor for lane in self._lanes]
        pieces, room, waiting = [], self._size, list(self._lanes)
        while waiting and room > 0:
            lane = waiting.pop(0)
            if piece := lane.take_bytes(self._size // (_LANES * _TURNS) + 1):
                pieces.append(piece)
                room -= _cost(piece)
                waiting.append(lane)
        self._window = Chunk.join(pieces)
        random = self._plan.random(Draw.WINDOW, self._plan.seat.number, self._number)
        self._order = random.permutation(len(self._window))


class Indices:
    """For a source that can be read in any order."""

    def __init__(self, count: int, plan: Plan, cursor: Cursor | None) -> None:
        self._shares, self._dtype = list(plan.records(count)), np.min_scalar_type(count)
        self._order: Any = None
        if plan.settings.shuffle and count > _MOST_LISTED and plan.version > 1:
            self._order = Permutation(count, plan.random(Draw.ORDER))
        elif plan.settings.shuffle:
            self._order = plan.order(count)
        self._taken: int = cursor[0] if cursor else 0

    @property
    def cursor(self) -> Cursor:
        return [self._taken]

    def take(self, count: int) -> NDArray[np.integer]:
        wanted = overlaps(list(map(len, self._shares)), range(self._taken, self._taken + count))
        runs = (np.arange(start, stop) + self._shares[at].start for at, start, stop in wanted)
        places = np.concatenate([np.zeros(0, np.int64), *runs])
        self._taken += len(places)
        return (places if self._order is None else self._order[places]).astype(self._dtype)


class Endless:
    """A source over and over, in a new order each time."""

    def __init__(self, source: Source, plan: Plan, cursor: Cursor | None, buffer: int) -> None:
        self._source, self._buffer = source, buffer
        self._start(replace(plan, cycle=cursor[0] if cursor else 0), cursor and cursor[1])

    @property
    def cursor(self) -> Cursor:
        return [self._plan.cycle, self._feed.cursor]

    def take(self, count: int) -> Any:
        pieces, barren = [self._feed.take(count)], 0
        while count := count - len(pieces[-1]):
            # A source with fewer records than there are readers passes some over in each cycle.
            if (barren := 0 if len(pieces[-1]) else barren + 1) > 100 * self._plan.seat.readers:
                raise UsageError(
                    f"source {self._plan.source} is empty, so it cannot fill a length."
                )
            self._start(replace(self._plan, cycle=self._plan.cycle + 1), None)
            pieces.append(self._feed.take(count))
        return self._source.joined(pieces)

    def _start(self, plan: Plan, cursor: Cursor | None) -> None:
        self._plan = plan
        self._feed: Feed = self._source.feed(plan, cursor, self._buffer)
