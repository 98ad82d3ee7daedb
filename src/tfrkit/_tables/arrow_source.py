"""Reads Parquet files, and Arrow files and streams."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from tfrkit._errors import DataError, Error
from tfrkit._storage.files import on_disk
from tfrkit._tables.source import BLOCK_BYTES, Seekable, TableSource, most_rows
from tfrkit._tables.table_encoder import holds_sequences

if TYPE_CHECKING:
    from tfrkit._native import Selection
    from tfrkit._progress import Task
    from tfrkit._storage.files import File
    from tfrkit._tables.losses import Losses

# A dictionary can make a stored row far smaller than it is when read.
_MOST_ROWS = 4096


class _TypedSource(TableSource):
    name: str

    @abstractmethod
    def _open(self, file: File, task: Task) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]: ...

    def _survey(self, file: File, task: Task) -> None:
        with self._blaming(file):
            self.sequence |= holds_sequences(self._open(file, task)[0])

    def batches(self, file: File, task: Task) -> Iterator[pa.RecordBatch]:
        with self._blaming(file):
            for batch in self._open(file, task)[1]:
                # The encoder trusts the offsets in a batch.
                batch.validate(full=True)
                rows = _rows_in_block(len(batch), batch.get_total_buffer_size())
                yield from (batch.slice(start, rows) for start in range(0, len(batch), rows))

    @contextmanager
    def _blaming(self, file: File) -> Iterator[None]:
        try:
            yield
        except Error:
            raise
        except (pa.ArrowException, OSError, UnicodeError) as error:
            cause = f"not a readable {self.name} file: {str(error).strip().rstrip('.')}"
            raise DataError(cause, file.path) from None


class ParquetSource(_TypedSource):
    name = "Parquet"

    def _open(self, file: File, task: Task) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        parquet = pq.ParquetFile(
            Seekable(file, task),
            buffer_size=BLOCK_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )

        def batches() -> Iterator[pa.RecordBatch]:
            for index in range(parquet.num_row_groups):
                group = parquet.metadata.row_group(index)
                rows = _rows_in_block(group.num_rows, group.total_byte_size)
                rows = min(rows, most_rows(group.num_columns))
                yield from parquet.iter_batches(rows, [index], use_threads=False)

        return parquet.schema_arrow, batches()


class ArrowSource(_TypedSource):
    name = "Arrow"

    def __init__(self, selection: Selection | None, losses: Losses) -> None:
        super().__init__(selection, losses)
        self._on_disk = cache(on_disk)

    def _open(self, file: File, task: Task) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        options = pa.ipc.IpcReadOptions(use_threads=False)
        if file.read_range(0, 6) != b"ARROW1":
            stream = pa.ipc.open_stream(Seekable(file, task), options=options)
            return stream.schema, iter(stream)
        # pyarrow reads the footer on a thread of its own. If that is the last to let go of a
        # Python object, and Python is exiting by then, the process aborts.
        stored = pa.OSFile(os.fsencode(self._on_disk(file).location))
        reader = pa.ipc.open_file(stored, options=options)

        def batches() -> Iterator[pa.RecordBatch]:
            for index in range(reader.num_record_batches):
                yield reader.get_batch(index)
                task.done += (file.size or 0) // reader.num_record_batches

        return reader.schema, batches()


def _rows_in_block(rows: int, nbytes: int) -> int:
    return max(1, min(_MOST_ROWS, 4 * BLOCK_BYTES * rows // max(nbytes, 1)))
