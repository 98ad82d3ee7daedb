"""Reads records by number, where their boundaries are known."""

from __future__ import annotations

from dataclasses import dataclass

from tfrkit._errors import DataError
from tfrkit._framing.boundaries import Bounds
from tfrkit._framing.origin import Origin
from tfrkit._native import Chunk, scan
from tfrkit._storage.files import File

_CAUSES = {"payload": "checksum mismatch", "header": "checksum mismatch in the header"}
_MOVED = "the record is not where it was when the records were numbered: the file has changed"
_ADVICE = 'Use on_damage="skip" to leave it out, or `tfr repair` to save the intact records.'


@dataclass(frozen=True)
class Extent:
    """TFRecord frames that follow one another in `file`, which may be a copy of their origin."""

    file: File
    origin: Origin
    bounds: Bounds
    check_crc: bool
    # The first record's number in its origin, and its offset there if it has one.
    number: int = 0
    offset: int | None = 0

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def read(self, first: int, stop: int) -> Chunk:
        """Neighbouring records, in one read."""
        start, end = self.bounds.item(first), self.bounds.item(stop)
        data = memoryview(self.file.read_range(start, end - start))
        number, offset = self.number + first, (self.offset or 0) + start - self.bounds.item(0)
        chunks, why = [], "full"
        while data and why == "full":
            chunk, used, why, _ = scan(
                data, self.origin, number, offset, delimited=False, check_crc=self.check_crc
            )
            chunks.append(chunk)
            data, number, offset = data[used:], number + len(chunk), offset + used
        if data or number != self.number + stop:
            cause, advice = (_CAUSES[why], _ADVICE) if why in _CAUSES else (_MOVED, "")
            raise DataError(cause, self.origin.path, number, offset, advice)
        chunk = chunks[0] if len(chunks) == 1 else Chunk.join(chunks)
        if self.offset is None:
            return Chunk(chunk.payloads(), self.origin, self.number + first)
        return chunk
