"""xz."""

from typing import Any

from tfrkit._framing.codecs.base import StreamCodec


class Xz(StreamCodec):
    name = "xz"
    signature = magic = b"\xfd7zXZ\x00"

    def decompressor(self) -> tuple[Any, Any]:
        import lzma

        return lzma.LZMADecompressor(lzma.FORMAT_XZ), lzma.LZMAError
