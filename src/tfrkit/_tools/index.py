"""Writes an index for each file, and for a folder of episodes a step index too."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tfrkit._dataset.numbering import compressed_error
from tfrkit._dataset.reader import Reader
from tfrkit._errors import DataError, Fault, UsageError
from tfrkit._framing.extent import Bounds
from tfrkit._framing.gzip_index import gzip_index
from tfrkit._framing.locating import find_origin
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Part
from tfrkit._progress import track
from tfrkit._storage.base import File, Store, join, slashed, split_name
from tfrkit._storage.commit import check_replaceable, install, temporary_name
from tfrkit._storage.files import locate
from tfrkit._storage.inputs import Shard
from tfrkit.tfds._declared import declared
from tfrkit.tfds._restoring import Restorer
from tfrkit.tfds._step_index import SUFFIX
from tfrkit.tfds._stored import index_steps

IndexDir = str | os.PathLike[str] | None
_LINES_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Written:
    """An index and its number of records. A file with damage gets none: its `path` is None."""

    file: str
    path: str | None
    records: int


def write_indexes(reader: Reader, folder: IndexDir, *, overwrite: bool) -> Iterator[Written]:
    """Checks every checksum on the way. Nothing is written unless every file may be indexed."""
    reader.over([]).count()  # Tells of missing shards, which are no fault of those that are there.
    unique = {part.shard.file.location: part.shard for part in reader.parts}
    shards = [replace(shard, start=0, stop=None) for shard in unique.values()]
    for shard in shards:
        _check_indexable(shard, reader)
    restorer = _steps_restorer(reader)
    suffixes = (".idx", SUFFIX) if restorer else (".idx",)
    stems = [locate(stem, reader.options.storage_options) for stem in _stems(shards, folder)]
    for store, stem in stems:
        if store.read_only:
            raise UsageError(f"{stem}.idx cannot be written: give a folder with -o.")
        old = filter(None, [store.find(stem + suffix) for suffix in suffixes])
        check_replaceable(old, [], overwrite=overwrite)
    with track("Indexing", sum(shard.file.size or 0 for shard in shards)) as task:
        for shard, (store, stem) in zip(shards, stems, strict=True):
            faults, file = len(reader.damage), shard.file
            records, indexes = _indexes(reader.over([Part(shard)]), restorer)
            # The formats have no way to say that bytes are to be passed over.
            is_sound = len(reader.damage) == faults
            for suffix, blocks in indexes.items() if is_sound else ():
                _write(store, stem + suffix, blocks)
            task.done += file.size or 0
            yield Written(file.path, f"{stem}.idx" if is_sound else None, records)


def _steps_restorer(reader: Reader) -> Restorer | None:
    found = declared(reader.inputs)
    return Restorer(found, None, decode=False) if found and found.steps else None


def _indexes(reader: Reader, restorer: Restorer | None) -> tuple[int, dict[str, Iterable[bytes]]]:
    """One file's number of records, and its indexes by suffix, from one pass."""
    shard, misfit = reader.parts[0].shard, None
    origin = find_origin(shard, reader.options.framing)
    is_plain = isinstance(origin, Origin) and origin.is_plain
    try:
        for steps in list(index_steps(reader, restorer))[:1] if restorer and is_plain else ():
            assert isinstance(steps.stored, bytes)
            lines = _lines(steps.episodes["offset"], shard.file)
            return len(steps.episodes), {".idx": lines, SUFFIX: [steps.stored]}
    except DataError as error:
        misfit = error  # If it is damage, the next pass raises it.
    found = bytearray()  # It grows in place, where joining arrays would hold them twice.
    for chunk in reader.chunks():
        found += chunk.offsets().tobytes()
    offsets = np.frombuffer(found, np.int64)
    if misfit:
        warnings.warn(f"{misfit} So the file gets no step index.", stacklevel=2)
    blocks = _lines(offsets, shard.file) if is_plain else gzip_index(shard.file, offsets)
    return len(offsets), {".idx": blocks}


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


def _stems(shards: Sequence[Shard], folder: IndexDir) -> list[str]:
    if folder is None:
        files = [shard.file for shard in shards]
        return [f"{split_name(file.location)[0]}.{file.name}" for file in files]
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
    return [join(slashed(folder), name) for name in names]


def _write(store: Store, location: str, blocks: Iterable[bytes]) -> None:
    store.make_folder(split_name(location)[0])
    temporary = temporary_name(location)
    sink = store.create(temporary, location)
    try:
        sink.writelines(blocks)
        sink.close()
        install(store, {temporary: location}, [location])
    finally:
        sink.discard()
        store.remove(temporary)


def _lines(offsets: Bounds, file: File) -> Iterator[bytes]:
    for first in range(0, len(offsets), _LINES_AT_ONCE):
        stop = first + _LINES_AT_ONCE
        run = offsets[first:stop]
        end = offsets[stop] if stop < len(offsets) else file.size or 0
        rows = np.stack([run, np.diff(run, append=end)], axis=1)
        yield b"%d %d\n" * len(run) % tuple(rows.ravel().tolist())
