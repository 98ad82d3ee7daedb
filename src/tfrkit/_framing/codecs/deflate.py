"""gzip and zlib, which wrap the same data in different headers."""

from __future__ import annotations

import zlib
from typing import Any

from tfrkit._framing.codecs.base import StreamCodec


class Gzip(StreamCodec):
    name = "gzip"
    signature = magic = b"\x1f\x8b\x08"
    _window_bits, _flag = 31, "DECOMP_GZIP"

    def decompressor(self) -> tuple[Any, Any]:
        from isal import igzip_lib

        return igzip_lib.IgzipDecompressor(getattr(igzip_lib, self._flag)), igzip_lib.IsalError

    def salvager(self) -> tuple[Any, Any]:
        return zlib.decompressobj(self._window_bits), zlib.error

    def deflater(self) -> Any:
        from isal import isal_zlib

        return isal_zlib.compressobj(wbits=self._window_bits)


class Zlib(Gzip):
    name = "zlib"
    signature, magic = rb"\x78[\x01\x5e\x9c\xda]", b""
    _window_bits, _flag = 15, "DECOMP_ZLIB"

    def claims(self, head: bytes | memoryview) -> bool:
        """No stream starts with the four zeros that end a length; a damaged header may."""
        is_header = len(head) > 1 and head[0] & 0x8F == 8 and (head[0] << 8 | head[1]) % 31 == 0
        return is_header and head[4:8] != bytes(4)

    def may_be_cut(self, rest: memoryview) -> bool:
        return bytes(rest) == b"\x78"
