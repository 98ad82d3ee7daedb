"""Cuts input into counted parts, and finds those in which each shard of the output lies."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader
from tfrkit._dataset.splitting import split_parts
from tfrkit._framing.parts import Part
from tfrkit._storage.inputs import Inputs, Shard


def counted_parts(
    shard: Shard, options: Options, size: int, listed: int | None = None
) -> list[tuple[Part, int]]:
    """Parts of about `size` bytes. Unless the shard's count is `listed`, the last is read."""
    reader = Reader(Inputs((shard,), (), None), options)
    parts = split_parts(reader, size)
    counts = [after.number - part.number for part, after in pairwise(parts)]
    last = reader.over(parts[-1:]).count() if listed is None else listed - sum(counts)
    return list(zip(parts, [*counts, last], strict=True))


def starts(counts: Iterable[int]) -> list[int]:
    """Where each count's records begin, and then where the last one's end."""
    return list(accumulate(counts, initial=0))


def spans(parts: Sequence[int], shards: Sequence[int]) -> Iterator[tuple[slice, int]]:
    """From the counts of both: for each shard its parts, and the records to skip in the first."""
    firsts = starts(parts)
    for start, stop in pairwise(starts(shards)):
        first = bisect_right(firsts, start) - 1
        yield slice(first, bisect_left(firsts, stop)), start - firsts[first]
