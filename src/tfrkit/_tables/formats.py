"""Which format of table a file has."""

from __future__ import annotations

import re

from tfrkit._framing.codecs import CODECS
from tfrkit._framing.foreign import guess, known_format
from tfrkit._framing.frame import HEADER_BYTES
from tfrkit._framing.output_names import SUFFIX_FORMATS, suffix_of
from tfrkit._framing.window import Window
from tfrkit._native import header_length
from tfrkit._storage.base import File

_RECORDS_HEAD_BYTES, _HEAD_BYTES = 256, 64 << 10
_RECORD_SUFFIXES = ("tfrecord", "tfrecords", "tfrec", "tfr", "record", "records")
_SIGNATURES = {b"PAR1": "parquet", rb"ARROW1|\xff{4}..[\0-\x3f]\0[\x04-\x20]\0{3}": "arrow"}


def table_format(file: File) -> str | None:
    """None if the file is no table. A pipe gives again what is read here."""
    # Records are told from a short read.
    for size in (_RECORDS_HEAD_BYTES, _HEAD_BYTES):
        stored = head = _head(file, size)
        if header_length(head) is None and CODECS["gzip"].claims(head):
            head = CODECS["gzip"].trial(head, _HEAD_BYTES) or head
        if header_length(head) is not None:
            return None
    for signature, name in _SIGNATURES.items():
        if re.match(signature, stored, re.DOTALL):
            return name
    return None if known_format(head) else _text_format(head, file.path)


def _head(file: File, size: int) -> bytes:
    if not file.is_pipe:
        return file.read_range(0, size)
    with file.rewinding(), file.open() as stream:
        window = Window(stream, expected=size)
        # Records must not wait for more.
        if window.need(HEADER_BYTES) and header_length(window.view()) is None:
            window.need(size)
        return bytes(window.view(0, size))


def _text_format(head: bytes, path: str) -> str | None:
    """Any text is a CSV file of one column, so here the name may have to decide."""
    suffix = suffix_of(path)
    if suffix in _RECORD_SUFFIXES:
        return None  # Such as a server's complaint, saved in place of a shard.
    named = "csv" if suffix == "tsv" else SUFFIX_FORMATS.get(suffix)
    looks_like = guess(head)
    if re.match(rb'(\xef\xbb\xbf)?\s*\{\s*["}]', head):
        return "jsonl"
    if named in ("csv", "jsonl"):
        return named
    if looks_like == "JSON text":
        return "jsonl"
    return "csv" if looks_like == "text" and re.search(rb"[,;\t|]", head) else None
