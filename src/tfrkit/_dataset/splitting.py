"""Cuts a dataset into parts for several readers, only at boundaries that are known."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise, takewhile

from tfrkit._dataset.reader import Reader
from tfrkit._framing.extent import Bounds, Extent
from tfrkit._framing.locating import locate
from tfrkit._framing.parts import Framing, Part, listed_count
from tfrkit._progress import Task
from tfrkit._storage.inputs import Shard


def split_parts(reader: Reader, size: int) -> list[Part]:
    """Parts of about `size` bytes, in order, that hold each record once.

    A file that is small, or not plain TFRecord, stays whole, as does one with a damaged header.
    """
    framing = reader.options.framing
    return [part for whole in reader.parts for part in _split(whole.shard, framing, size)]


def count_records(reader: Reader, shard: Shard) -> int:
    """The records that a pass takes from the shard, found as cheaply as possible."""
    if not reader.options.framing.skip_damage:
        if (listed := listed_count(shard)) is not None:
            return listed
        if (locator := locate(shard, reader.options.framing, Task("", None))) is not None:
            return len(locator)
    return reader.over([Part(shard)]).count()


def _split(shard: Shard, framing: Framing, size: int) -> list[Part]:
    found = locate(shard, framing, Task("", None)) if (shard.file.size or 0) > size else None
    if not isinstance(found, Extent):
        return [Part(shard)]
    firsts = _firsts(shard, found.bounds, size)
    confirmed = takewhile(bool, (found.part(shard, first) for first in firsts))
    starts = [part for part in confirmed if part]
    if not firsts or len(starts) < len(firsts):
        return [Part(shard)]
    return [*(replace(part, end=after.offset) for part, after in pairwise(starts)), starts[-1]]


def _firsts(shard: Shard, bounds: Bounds, size: int) -> list[int]:
    """The number of each part's first record."""
    taken = bounds[shard.start : None if shard.stop is None else shard.stop + 1]
    if len(taken) < 2:
        return []
    start, length = taken.item(0), taken.item(-1) - taken.item(0)
    count = min(-(-length // size), length)
    marks = [start + length * part // count for part in range(count)]
    numbers = set(taken.searchsorted(marks).tolist()) - {len(taken) - 1}
    return [shard.start + number for number in sorted(numbers)]
