"""Writes chunks as one TFRecord file."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfrkit._framing.codecs import CODECS

if TYPE_CHECKING:
    from tfrkit._native import Chunk
    from tfrkit._storage.base import Sink

_BLOCK_BYTES = 64 << 10


class _Deflater:
    """The compressor's output depends on how its input is cut, so it is fed equal blocks."""

    def __init__(self, sink: Sink, codec: str) -> None:
        self._sink = sink
        self._compressor = CODECS[codec].deflater()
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
