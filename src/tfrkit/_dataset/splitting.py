"""Cuts a dataset into parts for several readers, only at boundaries that are known."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader
from tfrkit._framing.boundaries import Bounds, find_origin, has_boundaries, walk_headers
from tfrkit._framing.index import listed_count, load_index
from tfrkit._framing.parts import Part
from tfrkit._storage.inputs import Shard


def split_parts(reader: Reader, size: int) -> list[Part]:
    """Parts of about `size` bytes, in order, that hold each record once.

    A file that is small, or not plain TFRecord, stays whole, as does all that follows a damaged
    header.
    """
    return [part for whole in reader.parts for part in _split(whole.shard, reader.options, size)]


def count_records(reader: Reader, shard: Shard) -> int:
    """The records that a pass takes from the shard, found as cheaply as possible."""
    options = reader.options
    if not options.framing.skip_damage:
        if (listed := listed_count(shard)) is not None:
            return listed
        if has_boundaries(shard.file, find_origin(shard, options.framing)):
            index = load_index(shard, options.index_dir, options.storage_options)
            bounds = (
                index.bounds if index else walk_headers(shard.file, check_crc=options.check_crc)
            )
            if bounds[-1] == shard.file.size:
                return len(bounds) - 1
    return reader.over([Part(shard)]).count()


def _split(shard: Shard, options: Options, size: int) -> Iterator[Part]:
    file = shard.file
    if (file.size or 0) <= size or not has_boundaries(file, find_origin(shard, options.framing)):
        yield Part(shard)
        return
    index = load_index(shard, options.index_dir, options.storage_options)
    if index and all(index.confirms(file, first) for first in _firsts(shard, index.bounds, size)):
        bounds = index.bounds
    else:
        bounds = walk_headers(file, check_crc=options.check_crc)
    firsts = _firsts(shard, bounds, size) or [0]
    for first, following in pairwise(firsts):
        yield Part(shard, bounds.item(first), bounds.item(following), first)
    yield Part(shard, bounds.item(firsts[-1]), None, firsts[-1])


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
