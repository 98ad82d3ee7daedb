"""Tells the shards in a folder from the files that other tools keep beside them.

Files are judged by kind, which is their suffix, and never one by one: a damaged shard stays with
the others of its kind, and a set of any size costs a few probes.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from tfrkit._errors import StorageError
from tfrkit._storage.base import File, Store
from tfrkit._storage.listing import starts_with_record

_EVENTS, _RECORDS, _UNMARKED, _EMPTY_PROFILE = "<events>", "<records>", "<unmarked>", "<profile>"
_CODEC = r"(\.(gz|gzip|z|zz|zlib|deflate|zst|zstd|bz2|xz|snappy|lz4))?"
# These are of one kind whether or not they are numbered or compressed.
_OTHER_SUFFIXES = "parquet|arrow|csv|tsv|jsonl?|tar|log|txt|pbtxt|ya?ml|xml|pkl|pickle|npy"
_OTHER_FORMAT = rf"(\.({_OTHER_SUFFIXES}))(-[0-9]+-of-[0-9]+)?{_CODEC}$"
# The first match gives a name's kind: the one listed, or else the text that is matched.
_KINDS = (
    (r"tfevents.*\.profile-empty$", _EMPTY_PROFILE),
    (r"tfevents", _EVENTS),
    (r"\.data(?=-[0-9]+-of-[0-9]+$)", None),  # A TensorFlow checkpoint.
    (rf"(\.(tfrecords?|tfrec|tfr|records?|array_record)|-[0-9]+-of-[0-9]+){_CODEC}$", _RECORDS),
    (r"^(checkpoint|licen[cs]e|readme|notice|makefile|md5sums|sha256sums)$", None),
    (r"\.(bin|dat|rec|gz|gzip|z|zz|zlib|deflate|zst|zstd|bz2|xz|snappy|lz4)$", _UNMARKED),
    (r"\.[a-z][a-z0-9_]*$", None),
)
_FILES_PROBED = 8
_BYTES_SEARCHED = 16 << 10


def side_files(store: Store, files: Iterable[File], *, beside_shards: bool) -> set[File]:
    """The files of kinds that hold no records. There are none unless some other kind does."""
    kinds: dict[str, list[File]] = {}
    for file in files:
        kinds.setdefault(_kind(file.name), []).append(file)
    if len(kinds) + beside_shards < 2:
        return set()
    data = kinds.keys() & {_EVENTS, _RECORDS}
    unknown = [kind for kind in kinds if kind not in (*data, _EMPTY_PROFILE)]
    verdicts = store.map(lambda kind: _any_holds_records(kinds[kind]), unknown)
    data.update(kind for kind, verdict in zip(unknown, verdicts, strict=True) if verdict)
    if not data and not beside_shards:
        return set()
    if data != {_EVENTS}:  # An event file is known by its name, but a shard may have any.
        data.add(_UNMARKED)
    return {file for kind in kinds.keys() - data for file in kinds[kind]}


def _kind(name: str) -> str:
    name = re.sub(_OTHER_FORMAT, r"\1", name.lower())
    for pattern, kind in _KINDS:
        if match := re.search(pattern, name):
            return kind or match[0]
    return _UNMARKED


def _any_holds_records(files: list[File]) -> bool:
    filled = [file for file in files if file.size and not file.is_pipe]
    return any(map(_holds_records, filled[:: len(filled) // _FILES_PROBED + 1]))


def _holds_records(file: File) -> bool:
    """Looks past the first header too, which may be damaged."""
    from tfrkit._native import header_length

    try:
        if starts_with_record(file):
            return True
        head = file.read_range(0, _BYTES_SEARCHED)
    except StorageError:
        return False
    lengths = re.finditer(rb"(?=(?!\0{4}).{4}\0{4})", head, re.DOTALL)
    return any(header_length(head[at.start() :][:12]) is not None for at in lengths)
