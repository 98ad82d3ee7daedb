"""The records of `MadeFile`s, in order and by number."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import groupby

from tfrkit._dataset.sources import ChunkSource, FileChunks
from tfrkit._errors import Fault
from tfrkit._framing.made import MadeRecords
from tfrkit._framing.parts import Framing, Item, Meter, Part
from tfrkit._native import Chunk
from tfrkit._storage.made import MadeFile

_CHUNK_BYTES = 1 << 20


def is_made(part: Part) -> bool:
    return isinstance(part.shard.file, MadeFile)


class MadeChunks(ChunkSource):
    """Files of stored records may lie between the made ones."""

    def __init__(self, framing: Framing) -> None:
        self._stored = FileChunks(framing)

    def seek(self, parts: Sequence[Part], skip: int) -> tuple[Sequence[Part], int]:
        return self._stored.seek(parts, skip)

    def items(self, parts: Sequence[Part], meter: Meter) -> Generator[Item, None, None]:
        for made, run in groupby(parts, is_made):
            if made:
                for part in run:
                    yield from _items(part, meter)
            else:
                yield from self._stored.items(list(run), meter)


def _items(part: Part, meter: Meter) -> Iterator[Item]:
    shard, file = part.shard, part.shard.file
    assert isinstance(file, MadeFile)
    yield (origin := MadeRecords(file).origin)
    stop = file.count if shard.stop is None else shard.stop
    held: list[bytes] = []
    first, size = shard.start, 0
    with closing(file.records(first, stop)) as records:
        for following, record in enumerate(records, first + 1):
            meter.task.done += (file.size or 0) // file.count
            if not isinstance(record, Fault):
                held.append(record)
                size += len(record)
                if size < _CHUNK_BYTES and following < stop:
                    continue
            if held:
                yield Chunk(held, origin, first)
            if isinstance(record, Fault):
                yield record
            held, first, size = [], following, 0
