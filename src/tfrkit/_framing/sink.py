"""Writes chunks as TFRecord files: one, or the shards of an `Output`."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from tfrkit._errors import DataError, UsageError, counted
from tfrkit._framing.compression import WINDOW_BITS
from tfrkit._framing.frame import FRAMING_BYTES

if TYPE_CHECKING:
    from tfrkit._native import Chunk
    from tfrkit._storage.base import Sink
    from tfrkit._storage.outputs import Output


_BLOCK_BYTES = 64 << 10


def choose_compression(compression: str | None, path: str) -> str | None:
    """`"gzip"`, `"zlib"` or None, from what the user asked for and the output's name."""
    name = str(compression).lower()
    if name == "auto":
        return "gzip" if re.search(r"\.gz(@[0-9]+)?$", path, re.IGNORECASE) else None
    if name not in ("none", *WINDOW_BITS):
        raise UsageError(f"compression must be one of auto, none, gzip, zlib, not {compression!r}")
    return None if name == "none" else name


def even_counts(total: int, shards: int) -> list[int]:
    """Counts that add up to `total` and differ by at most one, the larger first."""
    each, larger = divmod(total, shards)
    return [each + (index < larger) for index in range(shards)]


class _Deflater:
    """The compressor's output depends on how its input is cut, so it is fed equal blocks."""

    def __init__(self, sink: Sink, codec: str) -> None:
        from isal import isal_zlib

        self._sink = sink
        self._compressor = isal_zlib.compressobj(wbits=WINDOW_BITS[codec])
        self._block = bytearray()

    def write(self, data: memoryview) -> None:
        while data:
            room = _BLOCK_BYTES - len(self._block)
            self._block += data[:room]
            data = data[room:]
            if len(self._block) == _BLOCK_BYTES:
                self._sink.write(self._compressor.compress(self._block))
                self._block.clear()

    def close(self) -> None:
        self._sink.write(self._compressor.compress(self._block) + self._compressor.flush())
        self._sink.close()


class RecordSink:
    """One TFRecord file. Its bytes depend on the records alone, not on how they are chunked."""

    def __init__(self, sink: Sink, compression: str | None) -> None:
        self.records = 0
        # Before compression.
        self.nbytes = 0
        self._sink = _Deflater(sink, compression) if compression else sink

    def write(self, chunk: Chunk) -> None:
        data = chunk.framed()
        self._sink.write(data)
        self.records += len(chunk)
        self.nbytes += len(data)

    def close(self) -> None:
        self._sink.close()


class Shards(ABC):
    """Places records in the files of an output. Call `close` before the output is committed."""

    def __init__(self, output: Output, compression: str | None) -> None:
        self._output = output
        self._compression = compression

    @abstractmethod
    def write(self, chunk: Chunk) -> None: ...

    @abstractmethod
    def close(self) -> list[int]:
        """Ends every file, and returns how many records each holds."""

    def _open(self, index: int) -> RecordSink:
        return RecordSink(self._output.open(index), self._compression)


class RoundRobin(Shards):
    """Record i goes to shard i mod N. An output that is one file gets them all."""

    def __init__(self, output: Output, compression: str | None) -> None:
        super().__init__(output, compression)
        self._files = [self._open(index) for index in range(output.shard_count or 1)]
        self._next = 0

    def write(self, chunk: Chunk) -> None:
        count = len(self._files)
        if count == 1:
            self._files[0].write(chunk)
            return
        import numpy as np

        for first in range(min(count, len(chunk))):
            dealt = chunk.take(np.arange(first, len(chunk), count, dtype=np.int64))
            self._files[(self._next + first) % count].write(dealt)
        self._next = (self._next + len(chunk)) % count

    def close(self) -> list[int]:
        for file in self._files:
            file.close()
        return [file.records for file in self._files]


class _OneAfterAnother(Shards):
    def __init__(self, output: Output, compression: str | None) -> None:
        super().__init__(output, compression)
        self._ended: list[int] = []
        self._file = self._open(0)

    @abstractmethod
    def _room(self, chunk: Chunk) -> int:
        """How many of these records the open shard can still take."""

    def write(self, chunk: Chunk) -> None:
        while chunk:
            if room := self._room(chunk):
                self._file.write(chunk[:room])
                chunk = chunk[room:]
            else:
                self._start_next()

    def close(self) -> list[int]:
        self._file.close()
        return [*self._ended, self._file.records]

    def _start_next(self) -> None:
        self._file.close()
        self._ended.append(self._file.records)
        self._file = self._open(len(self._ended))


class InOrder(_OneAfterAnother):
    """Cuts `total` records, which an earlier pass has counted, into even shards."""

    def __init__(self, output: Output, compression: str | None, total: int) -> None:
        super().__init__(output, compression)
        self._counts = even_counts(total, output.shard_count or 1)

    def close(self) -> list[int]:
        while len(self._ended) + 1 < len(self._counts):
            self._start_next()
        if super().close() != self._counts:
            raise self._changed()
        return self._counts

    def _room(self, chunk: Chunk) -> int:
        room = self._counts[len(self._ended)] - self._file.records
        if not room and len(self._ended) + 1 == len(self._counts):
            raise self._changed()
        return room

    def _changed(self) -> DataError:
        held = counted(sum(self._counts), "record")
        return DataError(f"the input changed while it was being read: it held {held} at first.")


class SizeLimited(_OneAfterAnother):
    """Shards of at most `limit` bytes before compression; a larger record gets one to itself.

    The output must have been made with `sharded=True`.
    """

    def __init__(self, output: Output, compression: str | None, limit: int) -> None:
        super().__init__(output, compression)
        self._limit = limit

    def _room(self, chunk: Chunk) -> int:
        ends = (chunk.sizes() + FRAMING_BYTES).cumsum()
        fitting = int((ends <= self._limit - self._file.nbytes).sum())
        return fitting if self._file.records else max(fitting, 1)
