"""Copies every intact record of a damaged dataset to a new place."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tfrkit._dataset.options import Options, ReadingKeywords
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._errors import DataError, Fault, UsageError
from tfrkit._framing.containers import CONTAINERS
from tfrkit._framing.origin import Origin
from tfrkit._framing.output_names import choose_compression
from tfrkit._framing.shards import RecordFiles
from tfrkit._framing.sink import RecordSink
from tfrkit._storage.base import Folder, StorageOptions, slashed, split_name, storage_error
from tfrkit._storage.files import locate
from tfrkit._storage.inputs import Paths, Shard, listed
from tfrkit._storage.made import MadeFile
from tfrkit._storage.names import parse_shard_set
from tfrkit._storage.outputs import Output, OutputFolder
from tfrkit._tools.copying import check_copying, copy_in_order
from tfrkit._tools.repair_tfds import check_whole_splits, copy_metadata

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FILE_SUFFIX = r"\.(tfrecords?|tfrec|tfr|records?|gz|zlib)$"
_Path = str | os.PathLike[str]


@dataclass(frozen=True)
class RepairReport:
    """`records` were saved in `paths`; each of `faults` is a range of the input that was lost."""

    paths: tuple[str, ...]
    records: int
    bytes_lost: int
    faults: tuple[Fault, ...]


def repair(
    paths: Paths,
    out: _Path,
    *,
    compression: str | None = "auto",
    overwrite: bool = False,
    **reading: Unpack[ReadingKeywords],
) -> RepairReport:
    """Copies every record whose checksums hold, byte for byte. The input is never changed.

    Args:
        paths: The input, as for `tfrkit.open`, whose keywords `reading` takes.
        out: A file, or a folder that is to mirror several files under the same names.
        compression: `none`, `gzip` or `zlib`. With `auto`, a mirrored file keeps its own, and
            any other is gzip if `out` ends in `.gz`.
        overwrite: Whether to replace files that exist.
    """
    options = replace(Options(**reading), on_damage="skip")
    check_copying("repair", options)
    given = listed(paths)
    is_stream = _names_a_stream(out)
    reader = open_reader(given, options, every_split=not is_stream)
    if made := [file.path for file in reader.inputs.files if isinstance(file, MadeFile)]:
        advice = "`tfr convert --skip-damaged` saves the intact ones."
        raise UsageError(f"{made[0]}: only stored records can be repaired. {advice}")
    if reader.inputs.missing:  # The copy would pass for the whole.
        raise storage_error(reader.inputs.missing[0], "this shard is missing")
    mirrors = not is_stream and _needs_folder(given, out, reader)
    with (OutputFolder if mirrors else Output)(
        out,
        overwrite=overwrite,
        storage_options=options.storage_options,
        inputs=reader.inputs.files,
    ) as output:
        if isinstance(output, OutputFolder):
            records = _mirror(reader, output, compression)
        else:
            records = sum(
                copy_in_order(reader, output, RecordFiles.named(output.path, compression))
            )
        _check_some_tfrecord(reader)
    faults = tuple(reader.damage)
    return RepairReport(output.paths, records, sum(fault.length or 0 for fault in faults), faults)


def _names_a_stream(out: _Path) -> bool:
    name = slashed(out)
    return name == "-" or parse_shard_set(split_name(name)[1]) is not None


def _needs_folder(given: Sequence[_Path], out: _Path, reader: Reader) -> bool:
    name = slashed(out)
    if name.endswith("/") or reader.inputs.tfds:
        return True
    if any(_is_folder(path, reader.options.storage_options) for path in (out, *given)):
        return True
    return len(reader.inputs.shards) > 1 and not re.search(_FILE_SUFFIX, name)


def _is_folder(path: _Path, storage_options: StorageOptions) -> bool:
    store, location = locate(path, storage_options)
    return path != "-" and isinstance(store.find(location), Folder)


def _check_some_tfrecord(reader: Reader) -> None:
    """An empty copy of something that never was a TFRecord file is no repair."""
    foreign = [fault for fault in reader.damage if fault.record is None and fault.offset == 0]
    if foreign and len(foreign) == len(reader.parts):
        raise DataError(foreign[0].cause, foreign[0].path)


def _mirror(reader: Reader, folder: OutputFolder, compression: str | None) -> int:
    check_whole_splits(reader.inputs)
    written: list[RecordSink] = []
    shards = iter(reader.inputs.shards)

    def start(shard: Shard, own: str | None) -> None:
        if written:
            written[-1].close()
        codec = own if compression == "auto" else choose_compression(compression, shard.relative)
        written.append(RecordSink(folder.open(shard.relative), codec))

    for item in reader.framed(label="Repairing"):
        if isinstance(item, Origin):
            _require_tfrecord(item)
            for shard in _up_to(shards, item.path):
                start(shard, item.compression if shard.file.path == item.path else None)
        else:
            written[-1].write(item)
    for shard in shards:
        start(shard, None)
    if written:
        written[-1].close()
    copy_metadata(reader.inputs, written, folder)
    return sum(file.records for file in written)


def _require_tfrecord(origin: Origin) -> None:
    if origin.container != "tfrecord":
        known = CONTAINERS.get(origin.container)
        raise UsageError(
            f"{origin.path} is {known.noun if known else 'a table'}, and only TFRecord files can be"
            " repaired in a folder of their own. `tfr convert --skip-damaged` can make one of it."
        )


def _up_to(shards: Iterator[Shard], path: str) -> Iterator[Shard]:
    """Those before `path` did not open. Each gets an empty copy, so that its set has no gap."""
    for shard in shards:
        yield shard
        if shard.file.path == path:
            return
