"""Numbers a dataset's records, as stretches within which any record can be read by itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Protocol

import numpy as np

from tfrkit._dataset.reader import Reader
from tfrkit._errors import DataError, UsageError
from tfrkit._framing.boundaries import find_origin, has_boundaries, is_local, walk_headers
from tfrkit._framing.extent import Extent
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._framing.index import Index, listed_count, load_index
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Part
from tfrkit._native import Chunk
from tfrkit._progress import Task, track
from tfrkit._storage.files import File
from tfrkit._storage.inputs import Shard
from tfrkit._storage.local import LocalFile, LocalSink, ScratchFile
from tfrkit._threads import ordered_map

# Requests to a store that are under way at once.
REMOTE_THREADS = 16


class Readable(Protocol):
    def __len__(self) -> int: ...
    def read(self, first: int, stop: int) -> Chunk: ...


@dataclass(frozen=True)
class Stretch:
    """`count` records of `records`, from `first`."""

    records: Readable
    first: int
    count: int


def number_records(reader: Reader, *, inflate: bool) -> list[Stretch]:
    """Without `inflate`, a compressed file is refused and not copied."""
    shards = [part.shard for part in reader.parts]
    if reader.options.framing.skip_damage:
        return list(_surveyed(reader, inflate=inflate))
    with track("Indexing", sum(shard.file.size or 0 for shard in shards)) as task:

        def stretch(shard: Shard) -> Stretch:
            records = _ShardRecords(reader, shard, inflate=inflate)
            count = listed_count(shard)
            return Stretch(
                records, shard.start, len(records.open(task)) if count is None else count
            )

        threads = None if all(is_local(shard.file) for shard in shards) else REMOTE_THREADS
        return list(ordered_map(stretch, shards, threads=threads))


def compressed_error(origin: Origin) -> UsageError:
    return UsageError(
        f"{origin.path}: a {origin.compression} file cannot be indexed, since it can be read only"
        " from its start. `tfr convert IN -o OUT.tfrecord` writes a plain copy."
    )


class _ShardRecords:
    """All the records of a shard that is taken to be intact, found when they are first needed."""

    def __init__(self, reader: Reader, shard: Shard, *, inflate: bool) -> None:
        self._shard = replace(shard, start=0, stop=None)
        self._reader = reader.over([Part(self._shard)])
        self._inflate = inflate
        self._records: Readable | None = None
        self._index: Index | None = None

    def __len__(self) -> int:
        return len(self.open())

    def open(self, task: Task | None = None) -> Readable:
        if self._records is None:
            records = self._find(task)
            # Reading raises the error about a shard that is not as long as it is listed.
            if self._shard.expected not in (None, len(records)):
                records, self._index = self._scanned(), None
            self._records = records
        return self._records

    def read(self, first: int, stop: int) -> Chunk:
        records, index, file = self.open(), self._index, self._shard.file
        try:
            return records.read(first, stop)
        except DataError:
            if index is None or all(index.confirms(file, number) for number in range(first, stop)):
                raise
        walked = self._walked(None)
        if len(walked) != index.count:
            counts = f"it lists {index.count:,} records, and the file holds {len(walked):,}"
            advice = "Run `tfr index --force`, and open the dataset again."
            raise DataError(f"the index {index.path} is stale: {counts}", file.path, advice=advice)
        self._records, self._index = walked, None
        return walked.read(first, stop)

    def _find(self, task: Task | None) -> Readable:
        shard, options = self._shard, self._reader.options
        origin = find_origin(shard, options.framing)
        if isinstance(origin, Origin) and origin.container == "array_record":
            return _ArrayRecords(shard.file)
        if not has_boundaries(shard.file, origin):
            return self._scanned()
        self._index = load_index(shard, options.index_dir, options.storage_options)
        if self._index is None:
            return self._walked(task)
        return Extent(shard.file, Origin(shard.file.path), self._index.bounds, options.check_crc)

    def _walked(self, task: Task | None) -> Readable:
        file, check_crc = self._shard.file, self._reader.options.check_crc
        bounds = walk_headers(file, check_crc=check_crc, task=task)
        if bounds[-1] != file.size:
            return self._scanned()  # Which raises the error that reading would.
        return Extent(file, Origin(file.path), bounds, check_crc)

    def _scanned(self) -> Readable:
        file = self._shard.file
        found = [stretch.records for stretch in _surveyed(self._reader, inflate=self._inflate)]
        return found[0] if found else Extent(file, Origin(file.path), np.zeros(1, np.int64), False)


class _ArrayRecords:
    def __init__(self, file: File) -> None:
        from tfrkit._framing.array_record import ArrayRecordFile

        self._file = ArrayRecordFile(file)

    def __len__(self) -> int:
        return len(self._file)

    def read(self, first: int, stop: int) -> Chunk:
        return self._file.chunk(list(range(first, stop)))


class _Copy(LocalFile):
    """A temporary file that lasts as long as this object."""

    def __init__(self) -> None:
        self._scratch = ScratchFile()
        location = self._scratch.location
        super().__init__(location, location, None, location)


def _surveyed(reader: Reader, *, inflate: bool) -> Iterator[Stretch]:
    """Reads everything, and gives a stretch for each run of intact records."""
    for (file, origin, _), run in groupby(_runs(reader, inflate=inflate), lambda item: item[0]):
        chunks = (chunk for _, chunk in run)
        head = next(chunks)
        chunks_of_run = chain([head], chunks)
        if origin.container == "array_record":
            yield Stretch(_ArrayRecords(file), head.place(0)[1], sum(map(len, chunks_of_run)))
        else:
            extent = _extent(file, head, chunks_of_run, reader.options.check_crc)
            yield Stretch(extent, 0, len(extent))


def _runs(reader: Reader, *, inflate: bool) -> Iterator[tuple[tuple[File, Origin, int], Chunk]]:
    """Each chunk, behind a key that changes with each file and after each fault."""
    files = {part.shard.file.path: part.shard.file for part in reader.parts}
    run, following = 0, None
    for item in reader.framed(label="Indexing"):
        if isinstance(item, Origin):
            if item.compression and not inflate:
                raise compressed_error(item)
            following = None
            continue
        origin, number, _ = item.place(0)
        run += number != following
        following = number + len(item)
        yield (files[origin.path], origin, run), item


def _extent(file: File, head: Chunk, chunks: Iterable[Chunk], check_crc: bool) -> Extent:
    origin, number, offset = head.place(0)
    if has_boundaries(file, origin):
        start, sizes = offset or 0, [chunk.sizes() for chunk in chunks]
    else:
        file, start, sizes = _Copy(), 0, []
        with LocalSink(file.location, file.location) as sink:
            for chunk in chunks:
                sink.write(chunk.framed())
                sizes.append(chunk.sizes())
    bounds = np.concatenate([[start], np.concatenate(sizes) + FRAMING_BYTES]).cumsum()
    offset = offset if origin.container == "tfrecord" else None
    return Extent(file, origin, bounds, check_crc, number, offset)
