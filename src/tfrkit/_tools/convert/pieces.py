"""Cuts the input of a long job into pieces, and settles which records of each are kept."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from tfrkit._dataset.made import MadeChunks
from tfrkit._dataset.sources import ChunkSource, FileChunks
from tfrkit._dataset.splitting import split_parts
from tfrkit._errors import DataError
from tfrkit._framing.parts import Item, Meter, Part, listed_count
from tfrkit._framing.shards import even_counts
from tfrkit._native import Chunk
from tfrkit._progress import Task, track
from tfrkit._storage.local import LocalFile
from tfrkit._storage.made import MadeFile
from tfrkit._tools.convert.subset import Choice, Filter, Input, Subset, SubsetChunks
from tfrkit._tools.spans import counted_parts, starts

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tfrkit._dataset.options import Options
    from tfrkit._dataset.reader import Reader
    from tfrkit._storage.inputs import Shard

# `map`, or the same with a Spark task for each item.
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
_CUTS_ON_DISK = 16


@dataclass(frozen=True)
class Piece:
    """`records` of the `count` in a part. `kept` has a bit for each, unless all are kept."""

    part: Part
    count: int
    records: int
    kept: bytes | None = None

    @classmethod
    def of(cls, part: Part, chosen: NDArray[np.bool_]) -> Piece:
        kept = None if chosen.all() else np.packbits(chosen).tobytes()
        return cls(part, len(chosen), int(chosen.sum()), kept)

    @property
    def weight(self) -> int:
        """About how many stored bytes the kept records take."""
        shard, size = self.part.shard, self.part.stored_bytes or 0
        is_cut = self.part != Part(shard)
        return size * self.records // max(1, (not is_cut and shard.expected) or self.count)

    def chosen(self) -> NDArray[np.bool_]:
        if self.kept is None:
            return np.ones(self.count, bool)
        return np.unpackbits(np.frombuffer(self.kept, np.uint8), count=self.count).astype(bool)


def cut_pieces(source: Input, size: int, mapper: Mapper) -> list[Piece]:
    """Those that keep a record. Damage is told here, so that it is held to one limit."""
    reader, subset, condition = source.reader, source.subset, source.condition
    is_countable = isinstance(reader.source, FileChunks | MadeChunks)
    if is_countable and not condition and not reader.options.framing.skip_damage:
        # A few records at the start are found sooner than tasks would count all the others.
        pieces = _counted(reader, subset, size, mapper if subset.limit is None else map)
    else:
        parts = [each for part in reader.parts for each in _made_parts(part.shard, size)]
        if isinstance(reader.source, FileChunks) and not reader.options.framing.skip_damage:
            parts = split_parts(reader, size)
        pieces = _read(reader.over(parts), subset, condition)
    return [piece for piece in pieces if piece.records]


def _counted(reader: Reader, subset: Subset, size: int, mapper: Mapper) -> Iterator[Piece]:
    shards, choice = [part.shard for part in reader.parts], Choice(subset)
    # Stored records are counted without being decoded, so no definition need reach a task.
    options = replace(reader.options.as_stored, record="auto", proto=None)
    found = mapper(partial(_parts_of, options=options, size=size), shards)
    with track("Counting", sum(shard.file.size or 0 for shard in shards)) as task:
        for part, count in chain.from_iterable(found):
            task.done += part.stored_bytes or 0
            yield Piece.of(part, choice.among(count))
            if choice.has_ended:
                return


def _parts_of(shard: Shard, options: Options, size: int) -> list[tuple[Part, int]]:
    if isinstance(shard.file, MadeFile):
        return [(part, listed_count(part.shard) or 0) for part in _made_parts(shard, size)]
    if isinstance(shard.file, LocalFile) and (shard.file.size or 0) > size:
        # The last piece is read twice, as is each that two units share. On a disk, cuts are free.
        size = size // _CUTS_ON_DISK + 1
    # No unit reads a shard that is listed as empty, so that is checked here.
    return counted_parts(shard, options, size, listed_count(shard) or None)


def _made_parts(shard: Shard, size: int) -> list[Part]:
    count = listed_count(shard)
    if not isinstance(shard.file, MadeFile) or not count:
        return [Part(shard)]
    parts = min(count, (shard.file.size or 0) * count // shard.file.count // size + 1)
    bounds = [shard.start + start for start in starts(even_counts(count, parts))]
    return [Part(replace(shard, start=start, stop=stop)) for start, stop in pairwise(bounds)]


def _read(reader: Reader, subset: Subset, condition: Filter | None) -> Iterator[Piece]:
    chosen: list[NDArray[np.bool_]] = []
    source = SubsetChunks(reader.source, subset, condition, chosen.append)
    parts, part = iter(reader.parts), None
    for item in reader.but(source=source).framed(label="Choosing records"):
        if not isinstance(item, Chunk):
            if part and chosen:
                yield Piece.of(part, np.concatenate(chosen))
            chosen.clear()
            # A file that does not open has no origin.
            part = next(each for each in parts if each.shard.file.path == item.path)
    if part and chosen:
        # With a limit, the pass may have stopped before the part's end.
        unread = np.zeros(0 if subset.limit is None else 1, bool)
        yield Piece.of(part, np.concatenate([*chosen, unread]))


class PieceChunks(ChunkSource):
    """The records that some pieces keep. It advances `task` by their weight.

    Without a limit it reads to the end, where a file may have records that nobody counted.
    """

    def __init__(
        self, whole: ChunkSource, pieces: Sequence[Piece], task: Task, *, has_limit: bool
    ) -> None:
        self._whole, self._pieces, self._task, self._has_limit = whole, pieces, task, has_limit

    def items(self, parts: Sequence[Part], meter: Meter) -> Generator[Item, None, None]:
        chosen = np.concatenate([np.zeros(0, bool), *(piece.chosen() for piece in self._pieces)])
        left = int(chosen.sum())
        each = sum(piece.weight for piece in self._pieces) / max(1, left)
        seen = 0
        with closing(self._whole.items(parts, meter)) as items:
            for item in items:
                if not isinstance(item, Chunk):
                    yield item
                    continue
                mask = chosen[seen : seen + len(item)]
                seen += len(item)
                if kept := item if len(item) == mask.sum() else item.take(np.flatnonzero(mask)):
                    left -= len(kept)
                    self._task.done += int(each * len(kept))
                    yield kept
                if self._has_limit and not left and not chosen[-1]:
                    return
        if seen != len(chosen):
            path = parts[-1].shard.file.path
            raise DataError("the input changed between being counted and being read", path)
