"""Writes an index for each file."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tfrkit._dataset.numbering import compressed_error
from tfrkit._dataset.reader import Reader
from tfrkit._errors import DataError, Fault, UsageError
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._framing.gzip_index import gzip_index
from tfrkit._framing.locating import find_origin
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Part
from tfrkit._native import Chunk
from tfrkit._progress import track
from tfrkit._storage.base import Store, join, split_name
from tfrkit._storage.commit import check_replaceable, install, temporary_name
from tfrkit._storage.files import locate
from tfrkit._storage.inputs import Shard

IndexDir = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Written:
    """An index and its number of records. A file with damage gets none: its `path` is None."""

    file: str
    path: str | None
    records: int


def write_indexes(reader: Reader, folder: IndexDir, *, overwrite: bool) -> Iterator[Written]:
    """Checks every checksum on the way. Nothing is written unless every file may be indexed."""
    unique = {part.shard.file.location: part.shard for part in reader.parts}
    shards = [replace(shard, start=0, stop=None) for shard in unique.values()]
    for shard in shards:
        _check_indexable(shard, reader)
    targets = [locate(name, reader.options.storage_options) for name in _targets(shards, folder)]
    for store, location in targets:
        if store.read_only:
            raise UsageError(f"{location} cannot be written: give a folder with -o.")
        old = filter(None, [store.find(location)])
        check_replaceable(old, [], overwrite=overwrite)
    with track("Indexing", sum(shard.file.size or 0 for shard in shards)) as task:
        for shard, (store, location) in zip(shards, targets, strict=True):
            yield _write(reader.over([Part(shard)]), store, location)
            task.done += shard.file.size or 0


def _check_indexable(shard: Shard, reader: Reader) -> None:
    if shard.file.is_pipe:
        raise UsageError(f"{shard.file.path}: a pipe cannot be indexed. Save it to a file first.")
    origin = find_origin(shard, reader.options.framing)
    if isinstance(origin, Fault):
        if not reader.options.framing.skip_damage:
            raise DataError(origin.cause, origin.path)
    elif origin.compression not in (None, "gzip"):
        raise compressed_error(origin)
    elif origin.container != "tfrecord":
        raise UsageError(
            f"{origin.path}: only TFRecord files have indexes, and its container is"
            f" {origin.container}. `tfr convert IN -o OUT.tfrecord` writes one."
        )


def _targets(shards: Sequence[Shard], folder: IndexDir) -> list[str]:
    if folder is None:
        files = [shard.file for shard in shards]
        return [f"{split_name(file.location)[0]}.{file.name}.idx" for file in files]
    if os.fsdecode(folder) in ("", "-"):
        raise UsageError(f"-o takes the name of a folder, not {os.fsdecode(folder)!r}.")
    uses = Counter(shard.file.name for shard in shards)
    names = [shard.relative if uses[shard.file.name] > 1 else shard.file.name for shard in shards]
    for name, count in Counter(names).items():
        if count > 1:
            raise UsageError(
                f"{count} files are named {name}, so their indexes cannot share a folder."
                " Give the folder that holds them all, or leave out -o."
            )
    return [join(os.fsdecode(folder), f"{name}.idx") for name in names]


def _write(reader: Reader, store: Store, location: str) -> Written:
    file, faults = reader.parts[0].shard.file, len(reader.damage)
    store.make_folder(split_name(location)[0])
    temporary, records = temporary_name(location), 0
    sink = store.create(temporary, location)
    try:
        compressed, offsets = False, [np.zeros(0, np.int64)]
        for item in reader.framed():
            if isinstance(item, Origin):
                compressed = item.compression is not None
                continue
            records += len(item)
            if compressed:
                offsets.append(item.offsets())
            else:
                sink.write(_lines(item))
        # The format has no way to say that bytes are to be passed over.
        if len(reader.damage) > faults:
            return Written(file.path, None, records)
        if compressed:
            sink.writelines(gzip_index(file, np.concatenate(offsets)))
        sink.close()
        install(store, {temporary: location}, [location])
    finally:
        sink.discard()
        store.remove(temporary)
    return Written(file.path, location, records)


def _lines(chunk: Chunk) -> bytes:
    numbers = np.stack([chunk.offsets(), chunk.sizes() + FRAMING_BYTES], axis=1)
    return b"%d %d\n" * len(chunk) % tuple(numbers.ravel().tolist())
