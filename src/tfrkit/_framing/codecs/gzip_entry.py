"""Starts to inflate in the middle of a gzip member."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tfrkit._framing.codecs.base import MemberError
from tfrkit._framing.codecs.deflate import Gzip

if TYPE_CHECKING:
    from tfrkit._framing.window import Window
    from tfrkit._storage.files import File

# A deflate block that holds nothing: one-bit codes for the byte 0 and for the end, and the end.
_EMPTY_BLOCK, _EMPTY_BLOCK_BITS = 0x46AFF810000000000081E104, 95


@dataclass(frozen=True)
class GzipEntry(Gzip):
    """The rest of a gzip member, from the start of one of its blocks.

    The block starts in the top `bits` of `lead`, the byte before `stored_offset`, and may refer to
    `window`, the bytes that were inflated before `offset`.
    """

    stored_offset: int
    offset: int
    bits: int
    lead: int
    window: bytes = field(repr=False)

    def decompressor(self) -> tuple[Any, Any]:
        from isal import igzip_lib

        inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_DEFLATE, zdict=self.window)
        return self._primed(inflater), igzip_lib.IsalError

    def salvager(self) -> tuple[Any, Any]:
        return self._primed(zlib.decompressobj(-15, zdict=self.window)), zlib.error

    def inflate(self, packed: Window, file: File) -> Iterator[bytes]:
        yield from super().inflate(packed, file)
        # The trailer's checksum is of the whole member. Records have their own.
        if not packed.need(8):
            raise MemberError(packed.offset, is_cut=True)
        packed.advance(8)

    def _primed(self, inflater: Any) -> Any:
        """Inflaters take whole bytes. Each empty block before the first moves that by one bit."""
        start = self.lead >> 8 - self.bits
        for _ in range(self.bits):
            start = start << _EMPTY_BLOCK_BITS | _EMPTY_BLOCK
        inflater.decompress(start.to_bytes(12 * self.bits, "little"))
        return inflater
