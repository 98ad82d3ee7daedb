"""Which format a file has, or is to have."""

from __future__ import annotations

import re
import zlib
from contextlib import suppress

from tfrkit._errors import UsageError
from tfrkit._framing.compression import WINDOW_BITS, claimed_codec
from tfrkit._framing.foreign import guess, known_format
from tfrkit._native import header_length

FORMATS = ("tfrecord", "parquet", "arrow", "jsonl", "csv")
HEAD_BYTES = 64 << 10

_SUFFIXES = {
    "parquet": ("parquet", "parq", "pq"),
    "arrow": ("arrow", "feather", "ipc"),
    "jsonl": ("jsonl", "ndjson", "json"),
    "csv": ("csv",),
}
# A TFRecord file may have any name, but under one of these it would be taken for something else.
_OTHER_SUFFIXES = r"avro|bz2|h5|hdf5|lz4|np[yz]|orc|pkl|snappy|tar|tsv|txt|xlsx?|xz|zip|zst"
_SIGNATURES = {b"PAR1": "parquet", b"ARROW1": "arrow"}
_ARROW_STREAM = rb"\xff{4}..[\0-\x3f]\0[\x04-\x20]\0{3}"


def output_format(path: str) -> str:
    suffix = _suffix(path)
    if re.fullmatch(_OTHER_SUFFIXES, suffix):
        raise UsageError(
            f"{path}: .{suffix} files cannot be written. Use --to {'|'.join(FORMATS)}."
        )
    return _named_format(suffix) or "tfrecord"


def is_enough(head: bytes) -> bool:
    """Whether the first bytes of a pipe settle that it holds records."""
    return header_length(head) is not None


def table_format(head: bytes, path: str) -> str | None:
    """The format of a file that starts with `head`, or None if it is no table."""
    if is_enough(head):
        return None
    for signature, name in _SIGNATURES.items():
        if head.startswith(signature):
            return name
    if re.match(_ARROW_STREAM, head, re.DOTALL):
        return "arrow"
    if claimed_codec(head) == "gzip":
        with suppress(zlib.error):
            head = zlib.decompressobj(WINDOW_BITS["gzip"]).decompress(head, HEAD_BYTES)
    return None if is_enough(head) or known_format(head) else _text_format(head, path)


def _text_format(head: bytes, path: str) -> str | None:
    """Any text is a CSV file of one column, so here the name may have to decide."""
    suffix = _suffix(path)
    named = "csv" if suffix == "tsv" else _named_format(suffix)
    looks_like = guess(head)
    if re.match(rb'(\xef\xbb\xbf)?\s*\{\s*["}]', head):
        return "jsonl"
    if named in ("csv", "jsonl"):
        return named
    if looks_like == "JSON text":
        return "jsonl"
    return "csv" if looks_like == "text" and re.search(rb"[,;\t|]", head) else None


def _suffix(path: str) -> str:
    name = re.sub(r"@[0-9]+|-[0-9]+-of-[0-9]+", "", path.rpartition("/")[2].lower())
    _, dot, suffix = name.removesuffix(".gz").rpartition(".")
    return suffix if dot else ""


def _named_format(suffix: str) -> str | None:
    return next((name for name, suffixes in _SUFFIXES.items() if suffix in suffixes), None)
