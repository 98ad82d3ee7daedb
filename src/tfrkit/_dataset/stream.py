"""Steps between the files and the decoders. Each passes on the items that are not chunks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from tfrkit._errors import Error, Fault
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._framing.parts import Item
from tfrkit._native import Chunk

Result = TypeVar("Result")
_MOST_CELLS = 1 << 22


def flattened(runs: Iterable[Iterable[Result]]) -> Iterator[Result]:
    """Where threads meet in it, one gets an error. `chain` would end early for all of them."""
    for run in runs:
        yield from run


def windowed(items: Iterable[Item], skip: int, limit: int | None) -> Iterator[Item]:
    """Drops `skip` records, and ends without reading on once `limit` more have passed."""
    for item in items:
        if not isinstance(item, Chunk):
            if limit == 0:
                return
            yield item
            continue
        kept = item[skip : None if limit is None else skip + limit]
        skip = max(0, skip - len(item))
        if kept:
            yield kept
        if limit is not None:
            limit -= len(kept)
            if limit == 0:
                return


class Sizing(NamedTuple):
    """How large the chunks that a decoder gets should be."""

    # Every chunk but the last holds a multiple of this many records, and about `least_bytes`.
    multiple_of: int | None = None
    least_bytes: int = 0
    # Each column has a cell for every record, however few of them have its feature.
    columns: int = 1

    @property
    def unit(self) -> int:
        return self.multiple_of or 1

    @property
    def most(self) -> int:
        return self.unit * max(1, _MOST_CELLS // max(1, self.columns) // self.unit)

    def applied(self, items: Iterable[Item], *, stops_at_fault: bool) -> Iterator[Item]:
        if self.multiple_of:
            items = _grouped(items, self.unit, self.least_bytes, stops_at_fault=stops_at_fault)
        most = self.most
        for item in items:
            if isinstance(item, Chunk):
                yield from (item[start : start + most] for start in range(0, len(item), most))
            else:
                yield item


def _grouped(
    items: Iterable[Item], size: int, least_bytes: int, *, stops_at_fault: bool
) -> Iterator[Item]:
    """Joins and cuts chunks so that each but the last holds a multiple of `size` records."""
    held: list[Chunk] = []
    count = nbytes = 0
    try:
        for item in items:
            if not isinstance(item, Chunk):
                if stops_at_fault and held and isinstance(item, Fault):
                    yield Chunk.join(held)
                    held = []
                yield item
                continue
            held.append(item)
            count += len(item)
            nbytes += item.nbytes + FRAMING_BYTES * len(item)
            if count >= size and nbytes >= least_bytes:
                joined = Chunk.join(held)
                rest = joined[count - count % size :]
                held, count, nbytes = [rest] if rest else [], len(rest), rest.nbytes
                yield joined[: len(joined) - count]
    except Error:
        if held:
            yield Chunk.join(held)
        raise
    if held:
        yield Chunk.join(held)
