"""Containers with no checksums: messages behind varint lengths, or one bare message.

Nothing in them marks where a record starts, so a fault costs the rest of the file.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from tfrkit._errors import Fault
from tfrkit._framing.containers.base import Container, OpenPart
from tfrkit._framing.foreign import read_varint
from tfrkit._framing.parts import Item
from tfrkit._framing.tfrecord import OVER_LIMIT, intact_records, truncation
from tfrkit._framing.window import SEARCHED_BYTES, Window
from tfrkit._native import MAX_RECORD_BYTES, Chunk

_CAUSES = {"header": "the length before this record is not a varint", "limit": OVER_LIMIT}
_VARINT = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
_SLOT_DEFINITIONS = rb"(?:\x0a[\x04-\x08]\x08[\x00-\x06]\x10" + _VARINT + rb")+"
# A node, its name, and then its operation.
_GRAPH_START = rb"\x0a" + _VARINT + rb"\x0a" + _VARINT + rb"[\w./>-]+\x12[\x01-\x7f][A-Z_]"


class Delimited(Container):
    name, noun = "delimited", "a delimited file"

    def is_likely(self, window: Window) -> bool:
        return _paddle_header(window)[0] is not None

    def scan(self, opened: OpenPart) -> Iterator[Item]:
        window, number = opened.window, 0
        header, size = _paddle_header(window)
        window.advance(size)
        yield (origin := replace(opened.origin, header=header))
        for item in intact_records(window, origin, 0, check_crc=False):
            if isinstance(item, Chunk):
                number += len(item)
                yield item
                continue
            stop, size = item
            cause = _CAUSES.get(stop) or (opened.inflater and opened.inflater.failure)
            if cause or window.held:
                yield _rest(opened, number, cause or truncation(window.held, size))


class BareMessage(Container):
    name, noun = "message", "a single message"

    def is_likely(self, window: Window) -> bool:
        return re.match(_GRAPH_START, window.view(0, SEARCHED_BYTES)) is not None

    def scan(self, opened: OpenPart) -> Iterator[Item]:
        part, _, origin, window, inflater = opened
        yield origin
        if (size := part.stored_bytes or 0) > MAX_RECORD_BYTES:
            yield Fault(origin.path, 0, 0, size, "the file is over the limit of 2 GiB")
        elif window.need(MAX_RECORD_BYTES + 1):
            yield _rest(opened, 0, OVER_LIMIT)
        elif inflater and inflater.failure:
            yield _rest(opened, 0, inflater.failure)
        elif window.held:
            chunk = Chunk([bytes(window.view())], origin)
            window.advance(window.held)
            yield chunk


def _paddle_header(window: Window) -> tuple[bytes | None, int]:
    """The DataHeader at the front of the window, and the bytes it takes with its length."""
    window.need(5)
    length, prefix = read_varint(window.view()) or (0, 0)
    if length > SEARCHED_BYTES or not window.need(prefix + length):
        return None, 0
    header = bytes(window.view(prefix, prefix + length))
    return (header, prefix + length) if re.fullmatch(_SLOT_DEFINITIONS, header) else (None, 0)


def _rest(opened: OpenPart, number: int, cause: str) -> Fault:
    window, start, skips = opened.window, opened.window.offset, opened.framing.skip_damage
    if skips:
        window.drain()
    return Fault(opened.origin.path, number, start, window.offset - start if skips else None, cause)
