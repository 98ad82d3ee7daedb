"""Tells from a file's first bytes how its records are laid out."""

from __future__ import annotations

import re

from tfrkit._framing.compression import claimed_codec, starts_to_inflate
from tfrkit._framing.foreign import guess, known_format, read_varint
from tfrkit._framing.frame import HEADER_BYTES
from tfrkit._framing.resync import mended_size
from tfrkit._framing.window import Window
from tfrkit._native import MAX_RECORD_BYTES, find_header, header_length

CONTAINERS = ("auto", "tfrecord", "delimited", "message", "array_record")

_SEARCHED_BYTES = 4 << 20
_RIEGELI_SIGNATURE = b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f"
_VARINT = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
_SLOT_DEFINITIONS = rb"(?:\x0a[\x04-\x08]\x08[\x00-\x06]\x10" + _VARINT + rb")+"
# A node, its name, and then its operation.
_GRAPH_START = rb"\x0a" + _VARINT + rb"\x0a" + _VARINT + rb"[\w./>-]+\x12[\x01-\x7f][A-Z_]"


class ForeignFileError(Exception):
    """The file is of another format, which the text names."""


class NoRecordFoundError(ForeignFileError):
    """The start of the file holds no record, and has no signature either."""


def find_compression(window: Window) -> str | None:
    """A plain file can start like a compressed one, so a valid header is looked for first."""
    window.need(HEADER_BYTES)
    head = window.view()
    codec = claimed_codec(head)
    if codec is None or header_length(head) is not None:
        return None
    # No zlib stream starts with the four zeros that end a length; a damaged header may.
    if codec == "zlib" and head[4:8] == bytes(4):
        return None
    if starts_to_inflate(head, codec):
        return codec
    return codec if codec == "gzip" and not mended_size(window) else None


def find_container(window: Window, *, check_crc: bool) -> str:
    """The container of uncompressed bytes. Looks ahead without consuming any."""
    window.need(HEADER_BYTES)
    if not window.held or header_length(window.view()) is not None:
        return "tfrecord"
    window.need(_SEARCHED_BYTES)
    head = bytes(window.view(0, _SEARCHED_BYTES))
    if head.startswith(_RIEGELI_SIGNATURE):
        return "array_record"
    if mended_size(window):
        return "tfrecord"
    if name := known_format(head):
        raise ForeignFileError(f"it is {name}")
    if find_header(head) is not None:
        return "tfrecord"
    if paddle_header(window):
        return "delimited"
    if re.match(_GRAPH_START, head):
        return "message"
    looks_like = guess(head)
    is_cut_header = len(head) < HEADER_BYTES and looks_like in (None, "all zeros")
    if is_cut_header or (not check_crc and _starts_with_length(head)):
        return "tfrecord"
    raise NoRecordFoundError(_describe(head, looks_like))


def paddle_header(window: Window) -> tuple[bytes, int] | None:
    """The DataHeader at the front of the window, and the bytes it takes with its length."""
    window.need(5)
    length, prefix = read_varint(window.view()) or (0, 0)
    if length > _SEARCHED_BYTES or not window.need(prefix + length):
        return None
    header = bytes(window.view(prefix, prefix + length))
    return (header, prefix + length) if re.fullmatch(_SLOT_DEFINITIONS, header) else None


def _starts_with_length(head: bytes) -> bool:
    return 0 < int.from_bytes(head[:8], "little") <= MAX_RECORD_BYTES


def _describe(head: bytes, looks_like: str | None) -> str:
    if looks_like == "all zeros" and len(head) == _SEARCHED_BYTES:
        return "its first 4 MB are all zeros (--skip-damaged looks further)"
    if looks_like:
        return f"it is {looks_like}"
    if codec := claimed_codec(head):
        return f"it starts like {codec} data, which is corrupt or compressed twice"
    if _starts_with_length(head):
        return (
            "its first checksums are wrong (--skip-damaged looks for intact records, and"
            " `tfr --no-check-crc32` reads without checksums)"
        )
    return (
        f"it starts with the bytes {head[:8].hex(' ')}"
        " (--skip-damaged looks further; for protobuf"
        " messages, try `--container delimited` or `--container message`)"
    )
