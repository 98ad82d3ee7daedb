"""Reads the records of a TFRecord file, and accounts for every byte that is not one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tfrkit._errors import Fault, counted
from tfrkit._framing import resync
from tfrkit._framing.frame import FOOTER_BYTES, HEADER_BYTES
from tfrkit._framing.inflater import Inflater
from tfrkit._framing.origin import Origin
from tfrkit._framing.window import Window
from tfrkit._native import Chunk, scan

OVER_LIMIT = "the record is larger than the limit of 2 GiB"


def intact_records(
    window: Window, origin: Origin, number: int, *, check_crc: bool
) -> Iterator[Chunk | tuple[str, int]]:
    """Chunks, then why they stopped and the size of the record at which they did."""
    delimited = origin.container == "delimited"
    while True:
        chunk, used, stop, size = scan(
            window.view(), origin, number, window.offset, delimited=delimited, check_crc=check_crc
        )
        if used:
            window.advance(used)
            number += len(chunk)
            yield chunk
        if stop != "full" and not (stop == "more" and window.fill(size)):
            yield stop, size
            return


def truncation(held: int, size: int) -> str:
    within = f"this record of {size:,}" if size else "this record's header"
    return f"truncated: the file ends {counted(held, 'byte')} into {within}"


class TFRecordScan:
    """The chunks and faults of one file. Without `skip` the first fault is the last item."""

    def __init__(
        self, window: Window, origin: Origin, inflater: Inflater | None, number: int = 0
    ) -> None:
        self._window = window
        self._origin = origin
        self._inflater = inflater
        self._number = number
        # Where reading went on after the last fault, and whether that was found by searching.
        self._resumed_at: int | None = None
        self._guessed = False

    def items(self, *, check_crc: bool, skip: bool) -> Iterator[Chunk | Fault]:
        pending: Fault | None = None
        while True:
            for item in intact_records(
                self._window, self._origin, self._number, check_crc=check_crc
            ):
                if isinstance(item, Chunk):
                    if pending:
                        yield pending
                    pending = None
                    self._number += len(item)
                    yield item
                else:
                    stop, size = item
            cause = self._cause(stop, size)
            if cause is None:
                break
            fault = Fault(self._origin.path, self._number, self._window.offset, None, cause)
            if not skip:
                yield fault
                return
            pending = _joined(pending, self._pass(fault, stop, size))
            self._number += 1
        if pending:
            yield pending

    def _cause(self, stop: str, size: int) -> str | None:
        if stop == "payload":
            return "checksum mismatch"
        if stop == "limit":
            return OVER_LIMIT
        if stop == "header":
            is_zeros = not any(self._window.view(0, HEADER_BYTES))
            return f"checksum mismatch in the header{', which is all zeros' if is_zeros else ''}"
        if self._inflater and self._inflater.failure:
            return self._inflater.failure
        return truncation(self._window.held, size) if self._window.held else None

    def _pass(self, fault: Fault, stop: str, size: int) -> Fault:
        """Moves on to the next record, and says how much that cost."""
        window, start = self._window, self._window.offset
        cause, unread, is_certain = fault.cause, 0, False
        if stop == "payload":
            is_certain = resync.pass_bad_payload(window, size)
        elif stop != "more":
            is_certain = resync.pass_bad_header(window)
        elif self._inflater and self._inflater.failure:
            window.advance(window.held)
            unread, window.ended = self._inflater.resume(), False
        elif resync.pass_cut_record(window, size):
            cause += "; the records that follow may be nested in its payload"
        length = window.offset - start
        # A payload's contents that were taken for records end in a fault, such as its checksum.
        if self._resumed_at not in (None, start) and (self._guessed or length == FOOTER_BYTES):
            cause += (
                f"; the records from byte {self._resumed_at:,} to here may be nested in a damaged"
                " record's payload"
            )
        self._resumed_at, self._guessed = window.offset, not is_certain
        return replace(fault, length=length + unread, cause=cause)


def _joined(earlier: Fault | None, fault: Fault) -> Fault:
    """One fault for damage with no intact record in between. It keeps the first two causes."""
    if earlier is None:
        return fault
    is_news = fault.cause not in earlier.cause and ", then " not in earlier.cause
    return replace(
        earlier,
        length=(earlier.length or 0) + (fault.length or 0),
        cause=f"{earlier.cause}, then {fault.cause}" if is_news else earlier.cause,
    )
