"""Targets for parsers.py: compressed files."""

import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product

import tfrkit

from support.codecs import CODECS, hadoop_snappy, snappy
from support.reading import skipping
from support.records import frame, write_bytes

PAYLOADS = [b"", b"short", b"again and " * 40, bytes(range(60)), bytes(1200)]
PLAIN = frame(*PAYLOADS)


def read_packed(data: bytes) -> None:
    """No record is made up, and a pass stops if and only if one that skips has faults."""
    path = write_bytes("file", data)
    seen, is_whole = [], False
    with suppress(tfrkit.Error):
        seen.extend(tfrkit.open(path, container="tfrecord").payloads())
        is_whole = True
    payloads, faults = skipping(path, container="tfrecord")
    assert set(payloads) <= set(PAYLOADS)
    assert (payloads[: len(seen)], not faults) == (seen, is_whole)
    skipping(path)


def read_xz(data: bytes) -> None:
    """Mends the checksums of the stream's header and of the first block's."""
    mended, end = bytearray(data), 12 + 4 * sum(data[12:13])
    for start, stop in (6, 8), (12, end):
        mended[stop : stop + 4] = zlib.crc32(mended[start:stop]).to_bytes(4, "little")
    read_packed(bytes(mended))


def read_inside(compress: Callable[[bytes], bytes], data: bytes) -> None:
    """Sound members, around any bytes, give the records that those bytes do."""
    cut = len(data) * sum(data[-1:]) // 256
    plain = frame(b"first") + data
    packed = compress(plain[: cut + 1]) + compress(plain[cut + 1 :])
    found, expected = skipping(write_bytes("file", packed)), skipping(write_bytes("file", plain))
    assert found == expected


def codec_seeds() -> Iterator[tuple[Callable[[bytes], None], bytes]]:
    quick = CODECS | {"xz": partial(lzma.compress, preset=0)}
    files = [compress(PLAIN[:99]) + compress(PLAIN[99:]) for compress in quick.values()]
    files += [snappy(PLAIN, 100), hadoop_snappy(PLAIN) + bytes(4), b"".join(files[:4])]
    files += [b"\x50\x2a\x4d\x18\1\0\0\0!" + quick["zstd"](PLAIN)]
    yield from product([read_packed], files)
    yield read_xz, lzma.compress(PLAIN, check=lzma.CHECK_NONE, preset=0)
    for compress in quick.values():
        yield partial(read_inside, compress), PLAIN
