"""Inflates gzip and zlib, with any number of members one after another."""

from __future__ import annotations

import re
import zlib
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

from tfrkit._framing.window import Window

if TYPE_CHECKING:
    from isal.igzip_lib import IgzipDecompressor

    from tfrkit._storage.files import File

_INPUT_BYTES = 256 << 10
_OUTPUT_BYTES = 1 << 20
_TRIAL_BYTES = 1 << 10
_MEMBER_STARTS = {"gzip": rb"\x1f\x8b\x08", "zlib": rb"\x78[\x01\x5e\x9c\xda]"}
WINDOW_BITS = {"gzip": 31, "zlib": 15}


def claimed_codec(head: bytes | memoryview) -> str | None:
    """The compression whose magic number these bytes start with."""
    if head[:3] == b"\x1f\x8b\x08":
        return "gzip"
    if len(head) >= 2 and head[0] & 0x8F == 0x08 and int.from_bytes(head[:2], "big") % 31 == 0:
        return "zlib"
    return None


def starts_to_inflate(head: bytes | memoryview, codec: str, size: int = 1) -> bool:
    """Magic numbers this short occur by chance."""
    try:
        zlib.decompressobj(WINDOW_BITS[codec]).decompress(head[:_TRIAL_BYTES], size)
    except zlib.error:
        return False
    return True


class Inflater:
    """The uncompressed bytes of `packed`. Damage ends them early and sets `failure`."""

    def __init__(self, packed: Window, file: File, codec: str) -> None:
        self.failure: str | None = None
        # The compressed bytes before this offset have been put to use.
        self._used_to = 0
        self._codec = codec
        self._packed = packed
        self._file = file
        self._pieces = self._inflate()
        self._piece = memoryview(b"")

    def readinto(self, buffer: memoryview, /) -> int:
        filled = 0
        # A full buffer makes fewer chunks, but what a pipe has given must not wait for more.
        while filled < len(buffer) and not (filled and self._file.is_pipe):
            if not (piece := self._piece or memoryview(next(self._pieces, b""))):
                break
            count = min(len(buffer) - filled, len(piece))
            buffer[filled : filled + count], self._piece = piece[:count], piece[count:]
            filled += count
        return filled

    def resume(self) -> int:
        """Goes on at the next member, if any. Returns the compressed bytes that were lost.

        The search starts at the last input, since a cut member may have run on into the next.
        """
        packed, start = self._packed, max(self._packed.offset, self._used_to)
        packed.advance(min(1, packed.held))
        while packed.need(_TRIAL_BYTES) or packed.held:
            found = re.search(_MEMBER_STARTS[self._codec], packed.view())
            if found is None:
                packed.advance(packed.held if packed.ended else packed.held - 2)
                continue
            packed.advance(found.start())
            packed.need(_TRIAL_BYTES)
            if starts_to_inflate(packed.view(), self._codec, _OUTPUT_BYTES):
                break
            packed.advance(1)
        self.failure, self._pieces = None, self._inflate()
        return max(0, packed.offset - start)

    def _inflate(self) -> Iterator[bytes]:
        while self.failure is None and (self._packed.need(3) or self._packed.held):
            codec = claimed_codec(self._packed.view())
            if codec:
                self.failure = yield from self._member(codec)
            elif self._packed.held < 3 and self._packed.view()[0] in b"\x1f\x78":
                self.failure = "truncated: the compressed data ends early"
            else:
                self.failure = "bytes that are not compressed follow the compressed data"

    def _member(self, codec: str) -> Generator[bytes, None, str | None]:
        from isal.igzip_lib import IsalError

        packed, start = self._packed, self._packed.offset
        inflater, produced = _decompressor(codec), 0
        # A header must arrive in one piece; the inflater does not resume within one reliably.
        packed.need(32)
        while True:
            given = packed.view(0, _INPUT_BYTES)
            try:
                for piece in _feed(inflater, given):
                    produced += len(piece)
                    yield piece
            except IsalError:  # type: ignore[misc]  # Its stub declares an instance.
                yield from self._salvage(codec, start, given, produced)
                return f"the {codec} data is corrupt"
            if inflater.eof:
                packed.advance(len(given) - len(inflater.unused_data))
                return None
            if not packed.need(len(given) + 1):
                self._used_to = packed.offset + len(given)
                return f"truncated: the {codec} data ends early"
            packed.advance(len(given))

    def _salvage(self, codec: str, start: int, given: memoryview, seen: int) -> Iterator[bytes]:
        """What the call that failed had inflated: the member again, its end a byte at a time."""
        stop = self._packed.offset
        if self._file.is_pipe and stop > start:
            return
        inflater = zlib.decompressobj(WINDOW_BITS[codec])

        def inputs() -> Iterator[bytes | memoryview]:
            for offset in range(start, stop, _INPUT_BYTES):
                block = memoryview(self._file.read_range(offset, min(_INPUT_BYTES, stop - offset)))
                yield from (block[at : at + 4096] for at in range(0, len(block), 4096))
            for at in range(len(given)):
                self._used_to = stop + at
                yield given[at : at + 1]

        saved = bytearray()
        try:
            for data in inputs():
                piece = inflater.decompress(data)
                saved += piece[seen:]
                seen = max(0, seen - len(piece))
                if len(saved) >= _OUTPUT_BYTES:
                    yield bytes(saved)
                    saved.clear()
        except zlib.error:
            pass
        if saved:
            yield bytes(saved)


def _decompressor(codec: str) -> IgzipDecompressor:
    from isal import igzip_lib

    flag = igzip_lib.DECOMP_GZIP if codec == "gzip" else igzip_lib.DECOMP_ZLIB
    return igzip_lib.IgzipDecompressor(flag=flag)


def _feed(inflater: IgzipDecompressor, data: bytes | memoryview) -> Iterator[bytes]:
    while True:
        piece = inflater.decompress(data, _OUTPUT_BYTES)
        if piece:
            yield piece
        if inflater.eof or (inflater.needs_input and len(piece) < _OUTPUT_BYTES):
            return
        data = b""
