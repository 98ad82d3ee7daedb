"""Compresses with each codec's own library."""

import bz2
import gzip
import lzma
import struct

import pyarrow as pa


def cut(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def snappy(data, size=1000):
    pieces = (pa.compress(piece, "snappy", asbytes=True) for piece in cut(data, size))
    return b"".join(struct.pack(">I", len(piece)) + piece for piece in pieces)


def hadoop_snappy(data):
    return b"".join(struct.pack(">I", len(block)) + snappy(block, 700) for block in cut(data, 1000))


CODECS = {
    "gzip": gzip.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "snappy": snappy,
    "hadoop-snappy": hadoop_snappy,
}
