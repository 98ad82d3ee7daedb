"""Snappy, as TensorFlow and Hadoop frame it. Neither has a signature or a checksum.

A piece is its stored size, in four big-endian bytes, and then Snappy data, which starts with its
inflated size. TensorFlow writes pieces. Hadoop writes blocks: an inflated size, and then pieces.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfrkit._framing.codecs.base import OUTPUT_BYTES, Codec, MemberError
from tfrkit._framing.foreign import read_varint

if TYPE_CHECKING:
    from tfrkit._framing.window import Window
    from tfrkit._storage.files import File

_LARGEST_PIECE = 1 << 28


class Snappy(Codec):
    name, signature = "snappy", rb"\x00...[^\x00]"

    def claims(self, head: bytes | memoryview) -> bool:
        return _piece_sizes(head) is not None

    def trial(self, head: bytes | memoryview, size: int = OUTPUT_BYTES) -> bytes | None:
        """The library takes only whole pieces, so this goes by the sizes."""
        return b"" if self.claims(head) else None

    def inflate(self, packed: Window, file: File) -> Iterator[bytes]:
        yield _piece(packed)


class HadoopSnappy(Snappy):
    name, signature = "hadoop-snappy", rb"[\x00-\x7f]...\x00...[^\x00]"

    def claims(self, head: bytes | memoryview) -> bool:
        # Only at its end does a file have an empty block; zeros elsewhere are damage.
        sizes = _piece_sizes(head[4:])
        return head == bytes(4) or (sizes is not None and sizes[1] <= _number(head) < 1 << 31)

    def inflate(self, packed: Window, file: File) -> Iterator[bytes]:
        left = _number(packed.view())
        packed.advance(4)
        while left > 0:
            yield (piece := _piece(packed))
            left -= len(piece)
        if left:
            raise MemberError(packed.offset, is_cut=False)


def _number(data: bytes | memoryview) -> int:
    return int.from_bytes(data[:4], "big")


def _piece_sizes(head: bytes | memoryview) -> tuple[int, int] | None:
    """Stored and inflated, if Snappy can make one of the other."""
    stored, (size, _) = _number(head), read_varint(head[4:9]) or (0, 0)
    fits = 0 < size < _LARGEST_PIECE and size // 32 < stored <= size + size // 6 + 32
    return (stored, size) if fits else None


def _piece(packed: Window) -> bytes:
    import pyarrow as pa

    has_sizes = packed.need(9)
    sizes = _piece_sizes(packed.view())
    if sizes is None or not packed.need(4 + sizes[0]):
        raise MemberError(packed.offset, is_cut=sizes is not None or not has_sizes)
    try:
        piece: bytes = pa.decompress(packed.view(4, 4 + sizes[0]), sizes[1], "snappy", asbytes=True)
    except OSError:
        raise MemberError(packed.offset, is_cut=False) from None
    packed.advance(4 + sizes[0])
    return piece
