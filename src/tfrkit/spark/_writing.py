"""`df.write`: tasks stage their files, and the driver names them once all have succeeded."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql.datasource import DataSourceArrowWriter, WriterCommitMessage

from tfrkit._errors import DataError, LossWarning, StorageError, UsageError
from tfrkit._framing.shards import RecordFiles
from tfrkit._native import BadRecord, Chunk, Encoder
from tfrkit._storage.base import File, Folder, join
from tfrkit._storage.commit import install, missing_folders
from tfrkit._storage.files import locate
from tfrkit._storage.local import LocalFile
from tfrkit._tables.table_encoder import TableEncoder, holds_sequences
from tfrkit._tables.values import first_true
from tfrkit.spark._messages import tell
from tfrkit.spark._schemas import to_arrow
from tfrkit.spark._staging import StagedFile, Staging

if TYPE_CHECKING:
    from pyspark.sql.types import StructType

    from tfrkit.spark._settings import Settings

_SUCCESS = "_SUCCESS"
# Hadoop's readers go by these.
_SUFFIXES = {None: "", "gzip": ".gz", "zlib": ".deflate"}


@dataclass(frozen=True)
class _Written(WriterCommitMessage):
    file: StagedFile | None
    losses: tuple[str, ...]


class FolderWriter(DataSourceArrowWriter):
    def __init__(self, settings: Settings, schema: StructType, *, overwrite: bool) -> None:
        self._store, self._folder = locate(settings.paths[0])
        self._files, self._overwrite = RecordFiles(settings.compression), overwrite
        self._schema, self._record = to_arrow(schema), settings.reading.record
        if self._record == "auto":
            self._record = "sequence_example" if holds_sequences(self._schema) else "example"
        self._check(settings)
        self._made = missing_folders(self._store, self._folder)
        self._staging = Staging(self._store, join(self._folder, "spark"), self._folder)

    def _check(self, settings: Settings) -> None:
        if settings.reading.split or settings.reading.framing.skip_damage:
            raise UsageError("split and onDamage are options for reading.")
        if self._store.read_only or isinstance(self._store.find(self._folder), File):
            raise UsageError(f"{self._folder} is not a folder that can be written.")
        if self._record == "raw" and self._schema.types != [pa.binary()]:
            raise UsageError("the recordType ByteArray takes one column, of the type binary.")

    def write(self, iterator: Iterator[pa.RecordBatch]) -> _Written:
        with warnings.catch_warnings(record=True) as told:
            warnings.simplefilter("always", LossWarning)
            chunks = self._encoded(iterator)
            first = next(chunks, None)
            file = self._staging.write(chain([first], chunks), self._files) if first else None
        losses = (str(each.message) for each in told or () if each.category is LossWarning)
        return _Written(file, tuple(losses))

    def _encoded(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Chunk]:
        sequence = self._record == "sequence_example"
        encoder = TableEncoder(Encoder(sequence=sequence), sequence=sequence)
        encode = _payloads if self._record == "raw" else encoder.encode
        rows = 0
        for batch in filter(len, batches):
            pairs = zip(self._schema, batch.schema.types, strict=True)
            schema = pa.schema(field.with_type(sent) for field, sent in pairs)
            try:
                yield encode(pa.RecordBatch.from_arrays(batch.columns, schema=schema))
            except BadRecord as bad:
                index, cause = bad.args
                raise DataError(f"row {rows + index:,} of a partition: {cause}.") from None
            rows += len(batch)

    def commit(self, messages: Sequence[WriterCommitMessage | None]) -> None:
        written = [message for message in messages if isinstance(message, _Written)]
        files = {task: each.file for task, each in enumerate(written) if each.file}
        # A folder with no file in it could not be read back.
        files = files or {0: self._staging.write([], self._files)}
        # The job's own, so that an append replaces nothing.
        ending = f"{os.urandom(8).hex()}.tfrecord{_SUFFIXES[self._files.compression]}"
        finished = {
            file.location: join(self._folder, f"part-{task:05}-{ending}")
            for task, file in files.items()
        }
        marker, old = self._staging.write([], RecordFiles(None)), list(self._replaced())
        install(self._store, finished, [entry.path for entry in old if isinstance(entry, File)])
        for folder in (entry for entry in old if isinstance(entry, Folder)):
            self._store.remove_folder(folder.path)
        self._store.rename(marker.location, join(self._folder, _SUCCESS))
        self._staging.remove()
        _tell_once_a_feature(loss for each in written for loss in each.losses)

    def abort(self, messages: Sequence[WriterCommitMessage | None]) -> None:
        self._staging.remove()
        with suppress(StorageError):
            for folder in self._made:
                self._store.remove_folder(folder)

    def _replaced(self) -> Iterator[File | Folder]:
        entries = self._store.list(self._folder)
        entries.pop(os.path.basename(self._staging.folder), None)
        for name, entry in entries.items():
            if self._overwrite or name == _SUCCESS:
                yield from self._with_contents(entry)

    def _with_contents(self, entry: File | Folder) -> Iterator[File | Folder]:
        """Innermost first. A link to a folder counts as a file, so what it leads to is kept."""
        if not self._store.is_remote and os.path.islink(entry.path):
            entry = LocalFile(entry.path, entry.path, None, entry.identity)
        if isinstance(entry, Folder):
            for inner in self._store.list(entry.path).values():
                yield from self._with_contents(inner)
        yield entry


def _payloads(batch: pa.RecordBatch) -> Chunk:
    if (index := first_true(batch[0].is_null())) is not None:
        raise BadRecord(index, "a payload cannot be null")
    return Chunk(batch[0].to_pylist())


def _tell_once_a_feature(losses: Iterable[str]) -> None:
    """Tasks tell of the same change, each with an example of its own in brackets at the end."""
    for loss in {loss.rsplit(" (", 1)[0]: loss for loss in losses}.values():
        tell(loss)
