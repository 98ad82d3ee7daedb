"""Files of Examples that carry their own number, and indexes of them made without tfrkit."""

import gzip

from support.examples import example
from support.records import frame, unframe, write_bytes


def payloads(numbers):
    """Of differing lengths."""
    return [example({"id": [number], "text": [b"x" * (number * 7 % 23)]}) for number in numbers]


def write_numbered(path, numbers, *, compress=False):
    data = frame(*payloads(numbers))
    return write_bytes(path, gzip.compress(data) if compress else data)


def write_shards(folder, counts, **options):
    start = 0
    for shard, count in enumerate(counts):
        write_numbered(folder / f"part-{shard}", range(start, start + count), **options)
        start += count
    return folder


def places(path):
    """Each record's offset and size."""
    found, offset = [], 0
    for payload in unframe(path.read_bytes()):
        found.append((offset, len(payload) + 16))
        offset += len(payload) + 16
    return found


def index_text(path):
    return "".join(f"{offset} {size}\n" for offset, size in places(path))


def write_index(path):
    return write_bytes(path.with_name(f".{path.name}.idx"), index_text(path).encode())


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0xFF
    path.write_bytes(data)


def ids(items):
    """The numbers of rows, parsed records or batches."""
    return [number for item in items for number in item["id"].reshape(-1).tolist()]
