"""Writes one Parquet, Arrow or text file."""

from __future__ import annotations

import io
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tfrkit._background import in_background
from tfrkit._errors import printable
from tfrkit._framing.frame import LARGE_RECORD_BYTES

if TYPE_CHECKING:
    from tfrkit._storage.base import Sink

# A row group is held in memory until it is written. The footer has an entry for each column of
# each group, so a wide table gets larger groups.
_GROUP_BYTES_PER_COLUMN = 32 << 10
_LEAST_GROUP_BYTES, _MOST_GROUP_BYTES = 16 << 20, 192 << 20
_SEARCHED_BYTES = 4 << 20
_GROUP_ROWS = 1 << 20


class _Written(io.RawIOBase):
    """Keeps what it is given, without another copy."""

    def __init__(self) -> None:
        self.pieces: deque[bytes] = deque()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(data)


class ParquetSink:
    """One row group is encoded on a thread while the next is gathered."""

    def __init__(self, sink: Sink, schema: pa.Schema, codec: str) -> None:
        self._sink, self._schema, self._codec = sink, schema, codec
        # The thread never writes to the sink itself, where a stalled pipe would outlast Ctrl-C.
        self._encoded = _Written()
        wanted = _GROUP_BYTES_PER_COLUMN * len(schema)
        self._group_bytes = min(max(wanted, _LEAST_GROUP_BYTES), _MOST_GROUP_BYTES)
        self._held: list[pa.RecordBatch] = []
        self._rows = self._nbytes = 0
        self._job: Future[None] | None = None

    def write(self, batch: pa.RecordBatch) -> None:
        self._held.append(batch)
        self._rows += len(batch)
        self._nbytes += batch.get_total_buffer_size()
        if self._nbytes >= self._group_bytes or self._rows >= _GROUP_ROWS:
            self._write_group()

    def close(self) -> None:
        self._write_group()
        self._start(self._writer.close)
        self._pass_on(self._take_encoded())
        self._sink.close()

    @cached_property
    def _writer(self) -> Any:
        import pyarrow.parquet as pq

        # A dictionary and statistics would each hold copies of a large value.
        is_small = self._nbytes <= LARGE_RECORD_BYTES * self._rows
        paths = [path for each in self._schema for path in _repetitive(each.name, each.type)]
        return pq.ParquetWriter(
            self._encoded,
            self._schema,
            compression=self._codec,
            use_dictionary=is_small and paths,
            write_statistics=is_small,
            write_page_checksum=True,
        )

    def _write_group(self) -> None:
        if self._held:
            self._start(partial(self._writer.write_table, pa.Table.from_batches(self._held)))
        if self._nbytes > LARGE_RECORD_BYTES * self._rows:
            self._pass_on(self._take_encoded())
        self._held, self._rows, self._nbytes = [], 0, 0

    def _start(self, job: Callable[[], None]) -> None:
        encoded = self._take_encoded()
        # Ending a daemon inside pyarrow would abort the process.
        self._job = in_background(job, daemon=False)
        self._pass_on(encoded)

    def _take_encoded(self) -> deque[bytes]:
        if self._job:
            self._job.result()
        encoded, self._encoded.pieces = self._encoded.pieces, deque()
        return encoded

    def _pass_on(self, encoded: deque[bytes]) -> None:
        while encoded:
            self._sink.write(encoded.popleft())


def _repetitive(path: str, given: pa.DataType) -> Iterator[str]:
    """The Parquet columns worth a dictionary. For floats, trying one is slow and saves little."""
    if pa.types.is_list(given):
        yield from _repetitive(f"{path}.list.element", given.value_type)
    elif pa.types.is_struct(given):
        for field in given:
            yield from _repetitive(f"{path}.{field.name}", field.type)
    elif not pa.types.is_floating(given):
        yield path


class ArrowSink:
    def __init__(self, sink: Sink, schema: pa.Schema) -> None:
        self._sink = sink
        self._writer = pa.ipc.new_file(sink, schema)

    def write(self, batch: pa.RecordBatch) -> None:
        self._writer.write_batch(batch)

    def close(self) -> None:
        self._writer.close()
        self._sink.close()


class TextSink:
    def __init__(self, sink: Sink, *, gzip: bool) -> None:
        from isal.igzip import GzipFile

        self._sink = sink
        self._file: io.BufferedIOBase = sink
        if gzip:
            self._file = GzipFile("", "wb", fileobj=sink, mtime=0)  # type: ignore[no-untyped-call]

    def write(self, lines: pa.LargeStringArray) -> None:
        text = text_bytes(lines)
        self._file.write(printable(str(text, "utf-8")).encode() if self._sink.isatty() else text)
        self._sink.flush()

    def close(self) -> None:
        self._file.close()
        self._sink.close()


def text_bytes(lines: pa.LargeStringArray) -> memoryview:
    """The lines one after another, without a copy."""
    if not len(lines):
        return memoryview(b"")
    _, offsets, data = lines.buffers()
    ends = np.frombuffer(offsets, np.int64, lines.offset + len(lines) + 1)
    return memoryview(data)[ends[lines.offset] : ends[-1]]


def split_lines(text: memoryview) -> pa.LargeStringArray:
    """The reverse of `text_bytes`."""
    codes, starts = np.frombuffer(text, np.uint8), range(0, len(text), _SEARCHED_BYTES)
    ends = [np.flatnonzero(codes[at : at + _SEARCHED_BYTES] == ord("\n")) + at + 1 for at in starts]
    offsets = np.concatenate([[0], *ends])
    return pa.LargeStringArray.from_buffers(
        len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(text)
    )
