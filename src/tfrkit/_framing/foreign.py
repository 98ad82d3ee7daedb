"""Says what a file is, when it is not one that we read."""

from __future__ import annotations

import re

from tfrkit._framing.file_formats import by_signature


def _compressed(codec: str, command: str) -> str:
    return f"{codec}-compressed, which is not supported (try `{command} FILE | tfr`)"


# Each is long enough not to be a damaged TFRecord header. Some hold TFRecord files within.
_SIGNATURES = (
    (rb"version https://git-lfs", "a Git LFS pointer (run `git lfs pull` to fetch the data)"),
    (rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body))", "an HTML page"),
    (rb"(\xef\xbb\xbf)?\s*<\?xml", "an XML document"),
    (rb"PK(\x03\x04|\x05\x06)", "a zip archive"),
    (rb".{257}ustar(\x0000|  \x00)", "a tar archive"),
    (rb"7z\xbc\xaf\x27\x1c", "a 7z archive"),
    (rb"PAR1", "a Parquet file, which is read only among others like it"),
    (rb"ARROW1", "an Arrow file, which is read only among others like it"),
    (rb"Obj\x01", "an Avro file"),
    (rb"\x89HDF\r\n", "an HDF5 file"),
    (rb"\x93NUMPY", "a NumPy array"),
    (rb"SQLite format 3", "an SQLite database"),
    (rb"%PDF-", "a PDF document"),
    (rb"\x04\x22\x4d\x18", _compressed("LZ4", "lz4 -dc")),
    (rb"\xff\x06\x00\x00sNaPpY|\x82SNAPPY\x00", _compressed("Snappy", "snzip -dc")),
)


def known_format(head: bytes) -> str | None:
    """The format whose signature `head` starts with."""
    for signature, name in _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            return name
    if (blob := by_signature(head)) and blob.kind != "other":
        article = "an" if re.match("[AEIO]|M[P4]", blob.format) else "a"
        return f"{article} {blob.format} {blob.kind.replace('audio', 'sound')}"
    return None


def guess(head: bytes) -> str | None:
    """A looser description, for bytes in which no record was found."""
    if not head.strip(b"\0"):
        return "all zeros"
    if re.fullmatch(rb"[^\x00-\x08\x0e-\x1f]{3,}", head[:4096]):
        is_json = head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"[")
        return "JSON text" if is_json else "text"
    return None


def read_varint(data: bytes | memoryview) -> tuple[int, int] | None:
    """The value and size of the 32-bit varint at the front of `data`."""
    value = 0
    for index, byte in enumerate(data[:5]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, index + 1
    return None
