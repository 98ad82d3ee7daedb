"""Finds where the records of a plain TFRecord file start, by walking its headers from byte 0."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING, TypeAlias

from tfrkit._errors import Fault
from tfrkit._framing.frame import FRAMING_BYTES, HEADER_BYTES
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Framing, Meter, Part, read_part
from tfrkit._native import header_length, scan
from tfrkit._storage.local import LocalFile

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from tfrkit._progress import Task
    from tfrkit._storage.files import File
    from tfrkit._storage.inputs import Shard

# The offset of each record, and then the end of the last.
Bounds: TypeAlias = "NDArray[np.int64]"


def is_local(file: File) -> bool:
    return isinstance(file, LocalFile)


def find_origin(shard: Shard, framing: Framing) -> Origin | Fault:
    """How a file that is no pipe is laid out, or why it is no container of ours."""
    file = shard.file
    may_be_plain = framing.container in ("auto", "tfrecord")
    if may_be_plain and file.size and header_length(file.read_range(0, HEADER_BYTES)) is not None:
        return Origin(file.path)
    with closing(read_part(Part(shard), framing, Meter())) as items:
        return next(item for item in items if isinstance(item, Origin | Fault))


def has_boundaries(file: File, origin: Origin | Fault) -> bool:
    """Whether reading can start at any record of the file."""
    return file.size is not None and origin == Origin(file.path)


def walk_headers(file: File, *, check_crc: bool, task: Task | None = None) -> Bounds:
    """Stops short of the file's size at a bad header or a cut record. Bad payloads are passed."""
    import numpy as np

    block, worth_a_jump = (1 << 20, 64 << 10) if is_local(file) else (8 << 20, 4 << 20)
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


def header_agrees(file: File, bounds: Bounds, number: int) -> bool:
    """Whether the length stored at a record's start is the one that `bounds` gives it."""
    start, end = int(bounds[number]), int(bounds[number + 1])
    return file.read_range(start, 8) == (end - start - FRAMING_BYTES).to_bytes(8, "little")
