"""Finds the next record after damage, without taking a payload's contents for records.

Each function is given a window that starts at the damaged record. Every search is bounded by the
damage that follows it or by a fixed number of tries, so a file is read in linear time.
"""

from __future__ import annotations

from tfrkit._framing.frame import FOOTER_BYTES, FRAMING_BYTES, HEADER_BYTES
from tfrkit._framing.window import Window
from tfrkit._native import find_header, header_length, length_for_checksum, masked_crc, scan

_LOOKAHEAD_BYTES = 32 << 20
_TRIES = 4


def pass_bad_header(window: Window) -> bool:
    """Advances to the next record. True if the damaged record's end is known for certain."""
    if size := mended_size(window):
        window.advance(size)
        return True
    return _search(window, 1)


def pass_bad_payload(window: Window, size: int) -> bool:
    """The same, for a record of `size` bytes whose header is sound."""
    if _is_boundary(window, size) or mended_size(window, size):
        window.advance(size)
        return True
    # Bytes may be missing, as after a torn write. Records that start within this one and run
    # past its end cannot be its contents.
    for start, end in _runs_within(window, size):
        if end > size:
            window.advance(start)
            return True
    return _search(window, size)


def pass_cut_record(window: Window, size: int) -> bool:
    """Advances past a record that the file ends within. True if records follow after all."""
    for start, end in _runs_within(window, window.held):
        could_be_whole_payload = start == HEADER_BYTES or end >= size - FOOTER_BYTES
        if end == window.held and not could_be_whole_payload:
            window.advance(start)
            return True
    window.advance(window.held)
    return False


def mended_size(window: Window, start: int = 0) -> int | None:
    """The record's size, if its length or its length's checksum survives: each gives the other."""
    if not window.need(start + HEADER_BYTES):
        return None
    header = window.view(start, start + HEADER_BYTES)
    stored = int.from_bytes(header[:8], "little")
    solved = length_for_checksum(int.from_bytes(header[8:], "little"))
    for length in sorted((solved, stored)):
        size = length + FRAMING_BYTES
        is_within_reach = size <= _LOOKAHEAD_BYTES and window.need(start + size)
        if is_within_reach and _payload_holds(window.view(start, start + size)):
            return size
    return None


def _search(window: Window, start: int) -> bool:
    while (first := _next_header(window, start)) is None:
        window.advance(window.held - HEADER_BYTES)
        start = 1
    # If the records found are a payload's contents, they stop short of the next real header.
    position = first
    for _ in range(_TRIES):
        end = _run_end(window, position)
        following = None if _is_boundary(window, end) else _next_header(window, end)
        if following is None:
            break
        if _payload_holds(window.view(0, following)):
            window.advance(following)
            return True
        if position == first and _is_lone_footer(window.view(end, following)):
            first = following
        position = following
    window.advance(first)
    return False


def _is_lone_footer(gap: memoryview) -> bool:
    """Four bytes of checksum, as against the start of a length, whose top byte is zero."""
    return len(gap) == FOOTER_BYTES and gap[-1] != 0


def _payload_holds(record: memoryview) -> bool:
    if len(record) < FRAMING_BYTES:
        return False
    footer = int.from_bytes(record[-FOOTER_BYTES:], "little")
    return masked_crc(record[HEADER_BYTES:-FOOTER_BYTES]) == footer


def _is_boundary(window: Window, position: int) -> bool:
    if not window.need(position + HEADER_BYTES):
        return window.held == position
    return header_length(window.view(position)) is not None


def _next_header(window: Window, start: int) -> int | None:
    """The first header from `start`, or the end of the file. None if it is too far to hold."""
    while (found := find_header(window.view(start))) is None:
        start = max(start, window.held - HEADER_BYTES + 1)
        if window.held > _LOOKAHEAD_BYTES and start < window.held and not window.ended:
            return None
        if not window.fill():
            return window.held
    return start + found


def _run_end(window: Window, position: int) -> int:
    """Where the intact records from `position` stop, or the first boundary that is too far."""
    limit = position + _LOOKAHEAD_BYTES
    while position < limit:
        _, used, stop, size = scan(
            window.view(position), None, 0, 0, delimited=False, check_crc=True
        )
        position += used
        if stop != "full" and not (stop == "more" and window.fill(position + size)):
            break
    return position


def _runs_within(window: Window, size: int) -> list[tuple[int, int]]:
    runs, start = [], HEADER_BYTES
    for _ in range(_TRIES):
        found = find_header(window.view(start, size + HEADER_BYTES - 1))
        if found is None:
            break
        start += found
        end = _run_end(window, start)
        if end > start:
            runs.append((start, end))
        start = max(end, start + 1)
    return runs
