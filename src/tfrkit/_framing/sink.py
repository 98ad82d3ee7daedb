"""Writes chunks as one TFRecord file."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING

from tfrkit._framing.codecs import CODECS

if TYPE_CHECKING:
    from tfrkit._native import Chunk
    from tfrkit._storage.base import Sink

_BLOCK_BYTES, _SMALL_BLOCK_BYTES = 64 << 10, 16 << 10


class _ForgetfulCompressor:
    """Makes one gzip or zlib stream of blocks that are deflated apart, so it holds no state."""

    def __init__(self, codec: str) -> None:
        self._is_gzip = codec == "gzip"
        self._header = b"\x1f\x8b\x08\0\0\0\0\0\0\xff" if self._is_gzip else b"\x78\x01"
        self._checksum, self._size = 0 if self._is_gzip else 1, 0

    def compress(self, block: bytearray) -> bytes:
        from isal import isal_zlib

        checksum = isal_zlib.crc32 if self._is_gzip else isal_zlib.adler32
        self._checksum, self._size = checksum(block, self._checksum), self._size + len(block)
        header, self._header = self._header, b""
        deflater = isal_zlib.compressobj(wbits=-15)
        return header + deflater.compress(block) + deflater.flush(isal_zlib.Z_FULL_FLUSH)

    def flush(self) -> bytes:
        last_block = b"\x03\0"
        if self._is_gzip:
            return last_block + struct.pack("<II", self._checksum, self._size % 2**32)
        return last_block + struct.pack(">I", self._checksum)


class _Deflater:
    """The compressor's output depends on how its input is cut, so it is fed equal blocks."""

    def __init__(self, sink: Sink, codec: str, is_small: bool) -> None:
        self._sink = sink
        self._compressor = _ForgetfulCompressor(codec) if is_small else CODECS[codec].deflater()
        self._block, self._block_bytes = (
            bytearray(),
            _SMALL_BLOCK_BYTES if is_small else _BLOCK_BYTES,
        )

    def write(self, data: memoryview) -> None:
        while data:
            room = self._block_bytes - len(self._block)
            self._block += data[:room]
            data = data[room:]
            if len(self._block) == self._block_bytes:
                self._sink.write(self._compressor.compress(self._block))
                self._sink.flush()
                self._block.clear()

    def close(self) -> None:
        self._sink.write(self._compressor.compress(self._block) + self._compressor.flush())
        self._sink.close()


class RecordSink:
    """One TFRecord file. Its bytes depend on the records alone, not on how they are chunked."""

    def __init__(
        self, sink: Sink, compression: str | None, *, is_one_of_many: bool = False
    ) -> None:
        self.records = 0
        # Before compression.
        self.nbytes = 0
        self._sink = _Deflater(sink, compression, is_one_of_many) if compression else sink

    def write(self, chunk: Chunk) -> None:
        data = chunk.framed()
        self._sink.write(data)
        self.records += len(chunk)
        self.nbytes += len(data)

    def close(self) -> None:
        self._sink.close()
