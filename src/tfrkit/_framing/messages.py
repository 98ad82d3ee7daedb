"""Reads containers with no checksums: messages behind varint lengths, or one bare message.

Nothing in them marks where a record starts, so a fault costs the rest of the file.
"""

from __future__ import annotations

from collections.abc import Iterator

from tfrkit._errors import Fault
from tfrkit._framing.compression import Inflater
from tfrkit._framing.origin import Origin
from tfrkit._framing.tfrecord import OVER_LIMIT, intact_records, truncation
from tfrkit._framing.window import Window
from tfrkit._native import MAX_RECORD_BYTES, Chunk

_CAUSES = {"header": "the length before this record is not a varint", "limit": OVER_LIMIT}


def delimited_records(
    window: Window, origin: Origin, inflater: Inflater | None, *, skip: bool
) -> Iterator[Chunk | Fault]:
    number = 0
    for item in intact_records(window, origin, 0, check_crc=False):
        if isinstance(item, Chunk):
            number += len(item)
            yield item
            continue
        stop, size = item
        cause = _CAUSES.get(stop) or (inflater and inflater.failure)
        if cause or window.held:
            yield _rest(window, origin, number, cause or truncation(window.held, size), skip)


def bare_message(
    window: Window, origin: Origin, inflater: Inflater | None, *, skip: bool
) -> Iterator[Chunk | Fault]:
    if window.need(MAX_RECORD_BYTES + 1):
        yield _rest(window, origin, 0, OVER_LIMIT, skip)
    elif inflater and inflater.failure:
        yield _rest(window, origin, 0, inflater.failure, skip)
    elif window.held:
        chunk = Chunk([bytes(window.view())], origin)
        window.advance(window.held)
        yield chunk


def _rest(window: Window, origin: Origin, number: int, cause: str, skip: bool) -> Fault:
    start = window.offset
    if skip:
        window.drain()
    return Fault(origin.path, number, start, window.offset - start if skip else None, cause)
