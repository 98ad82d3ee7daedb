"""bzip2."""

from typing import Any

from tfrkit._framing.codecs.base import StreamCodec


class Bzip2(StreamCodec):
    name, magic = "bzip2", b"BZh"
    # The block size, and then the mark of a block or of the end.
    signature = rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"

    def decompressor(self) -> tuple[Any, Any]:
        import bz2

        return bz2.BZ2Decompressor(), OSError
