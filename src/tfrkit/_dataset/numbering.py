"""Numbers a dataset's records, as stretches within which any record can be read by itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any, Protocol, TypeVar

import numpy as np

from tfrkit._dataset.reader import Reader
from tfrkit._errors import UsageError
from tfrkit._framing.containers.base import Locator
from tfrkit._framing.extent import Extent
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._framing.locating import locate
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Part, listed_count
from tfrkit._native import Chunk
from tfrkit._progress import Task, track
from tfrkit._storage.inputs import Shard
from tfrkit._storage.local import LocalFile, LocalSink
from tfrkit._storage.scratch import ScratchFile
from tfrkit._threads import ordered_map

Held = TypeVar("Held")
REMOTE_THREADS = 16


class Readable(Protocol):
    def read(self, first: int, stop: int) -> Chunk: ...


@dataclass(frozen=True)
class Stretch:
    """`count` records of `records`, from `first`."""

    records: Readable
    first: int
    count: int


def number_records(reader: Reader, *, inflate: bool) -> list[Stretch]:
    """Without `inflate`, a compressed file is refused and not copied."""
    if reader.options.framing.skip_damage:
        return list(_scanned(reader, inflate=inflate))
    shards = [part.shard for part in reader.parts]
    with track("Indexing", sum(shard.file.size or 0 for shard in shards)) as task:

        def stretch(shard: Shard) -> Stretch:
            records, count = _ShardRecords(reader, shard, inflate=inflate), listed_count(shard)
            count = len(records.open(task)) if count is None else count
            return Stretch(records, shard.start, count)

        return list(ordered_map(stretch, shards, threads=threads_for(reader.parts)))


def compressed_error(origin: Origin) -> UsageError:
    indexing = "`tfr index` makes one, and " if origin.compression == "gzip" else ""
    return UsageError(
        f"{origin.path}: a {origin.compression} file can be read only from its start, as it has no"
        f" index. {indexing}`tfr convert IN -o OUT.tfrecord` writes a plain copy."
    )


class _ShardRecords:
    """All the records of a shard that is taken to be intact, found when they are first needed."""

    def __init__(self, reader: Reader, shard: Shard, *, inflate: bool) -> None:
        self._shard = replace(shard, start=0, stop=None)
        self._reader = reader.over([Part(self._shard)])
        self._inflate = inflate
        self._records: Locator | None = None

    def open(self, task: Task | None = None) -> Locator:
        if self._records is None:
            found = locate(self._shard, self._reader.options.framing, task or Task("", None))
            self._records = self._copied() if found is None else found
        return self._records

    def _copied(self) -> Any:
        """Or raises the error that reading would."""
        found = [stretch.records for stretch in _scanned(self._reader, inflate=self._inflate)]
        return found[0] if found else ()

    def read(self, first: int, stop: int) -> Chunk:
        return self.open().read(first, stop)


class _ArrayRecords:
    """Found only in pickles of the first release."""

    _file: Locator

    def read(self, first: int, stop: int) -> Chunk:
        return self._file.read(first, stop)


class _Copy(LocalFile):
    """A temporary file that lasts as long as this object."""

    def __init__(self) -> None:
        self._scratch = ScratchFile()
        location = self._scratch.location
        super().__init__(location, location, None, location)


def _scanned(reader: Reader, *, inflate: bool) -> Iterator[Stretch]:
    """Reads everything, and gives a stretch for each run of intact records."""
    shards = {part.shard.file.path: part.shard for part in reader.parts}
    for _, chunks in in_runs(reader.chunks(label="Indexing"), lambda chunk: chunk):
        head = next(chunks)
        origin, first, _ = head.place(0)
        shard, framing = shards[origin.path], reader.options.framing
        # After damage, a scan of TFRecord frames only guesses at their numbers.
        is_exact = origin.container != "tfrecord" or first == shard.start
        if is_exact and not origin.is_plain and (locator := locate(shard, framing)) is not None:
            yield Stretch(locator, first, len(head) + sum(map(len, chunks)))
        elif origin.compression and not inflate:
            raise compressed_error(origin)
        else:
            extent = _extent(shard, head, chain([head], chunks), framing.check_crc)
            yield Stretch(extent, 0, len(extent))


def in_runs(
    items: Iterable[Held], chunk_of: Callable[[Held], Chunk]
) -> Iterator[tuple[int, Iterator[Held]]]:
    """Groups what a pass gives into runs of records that follow one another in a file."""
    run, following = 0, None

    def number_of_run(item: Held) -> int:
        nonlocal run, following
        origin, number, _ = (chunk := chunk_of(item)).place(0)
        run += (origin, number) != following
        following = origin, number + len(chunk)
        return run

    return groupby(items, number_of_run)


def threads_for(parts: Iterable[Part]) -> int | None:
    """For `ordered_map`: a store takes many requests at once."""
    return None if all(isinstance(part.shard.file, LocalFile) for part in parts) else REMOTE_THREADS


def _extent(shard: Shard, head: Chunk, chunks: Iterable[Chunk], check_crc: bool) -> Extent:
    origin, number, offset = head.place(0)
    if origin.is_plain and shard.file.size is not None:
        file, start, sizes = shard.file, offset or 0, [chunk.sizes() for chunk in chunks]
    else:
        file, start, sizes = _Copy(), 0, []
        with LocalSink(file.location, file.location) as sink:
            for chunk in chunks:
                sink.write(chunk.framed())
                sizes.append(chunk.sizes())
    bounds = np.concatenate([[start], np.concatenate(sizes) + FRAMING_BYTES]).cumsum()
    offset = offset if origin.container == "tfrecord" else None
    return Extent(file, origin, bounds, check_crc, number, offset)
