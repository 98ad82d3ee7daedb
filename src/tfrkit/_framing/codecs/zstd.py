"""Zstandard."""

import sys
from typing import Any

from tfrkit._framing.codecs.base import StreamCodec


class Zstd(StreamCodec):
    name, magic = "zstd", b"\x28\xb5\x2f\xfd"
    # Some writers put a skippable frame before each one that holds data.
    signature = rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"

    def decompressor(self) -> tuple[Any, Any]:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        # `zstd --long` writes windows larger than the library takes by default.
        largest = zstd.DecompressionParameter.window_log_max
        return zstd.ZstdDecompressor(options={largest: largest.bounds()[1]}), zstd.ZstdError
