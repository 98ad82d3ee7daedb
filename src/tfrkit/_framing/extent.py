"""Reads plain TFRecord frames by number, and finds them by walking their headers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from tfrkit._errors import DataError
from tfrkit._framing.frame import HEADER_BYTES
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Part
from tfrkit._native import Chunk, scan
from tfrkit._storage.local import LocalFile

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from tfrkit._progress import Task
    from tfrkit._storage.files import File
    from tfrkit._storage.inputs import Shard

# The offset of each record, and then the end of the last.
Bounds: TypeAlias = "NDArray[np.int64]"

_CAUSES = {"payload": "checksum mismatch", "header": "checksum mismatch in the header"}
_MOVED = "the record is not where it was when the records were numbered: the file has changed"
_ADVICE = 'Use on_damage="skip" to leave it out, or `tfr repair` to save the intact records.'


@dataclass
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

    def part(self, shard: Shard, number: int) -> Part | None:
        return Part(shard, self.bounds.item(number), None, number)


def walked(file: File, check_crc: bool, task: Task | None = None) -> Extent | None:
    """None if a header is damaged or the file is cut."""
    bounds = walk_headers(file, check_crc=check_crc, task=task)
    return Extent(file, Origin(file.path), bounds, check_crc) if bounds[-1] == file.size else None


def walk_headers(file: File, *, check_crc: bool, task: Task | None = None) -> Bounds:
    """Stops short of the file's size at a bad header or a cut record. Bad payloads are passed."""
    import numpy as np

    block, worth_a_jump = (1 << 20, 64 << 10) if isinstance(file, LocalFile) else (8 << 20, 4 << 20)
    found: list[Bounds | list[int]] = []
    offset, end, wanted = 0, file.size or 0, block
    while offset < end:
        data = file.read_range(offset, wanted)
        chunk, used, stop, size = scan(data, None, 0, offset, delimited=False, check_crc=check_crc)
        if used:
            found.append(chunk.offsets())
        if stop in ("more", "payload") and 0 < size <= end - offset - used:
            found.append([offset + used])
            used += size
        if not used:
            break
        offset += used
        # After one large record, another is likely, and its header is all that is needed.
        wanted = HEADER_BYTES if size >= worth_a_jump else block
        if task:
            task.done += used
    return np.concatenate([*found, [offset]], dtype=np.int64)
