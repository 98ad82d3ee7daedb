"""Reads a file, or a part of one, whatever its compression and container."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import TYPE_CHECKING

from tfrkit._errors import Fault, StorageError, counted
from tfrkit._framing import containers
from tfrkit._framing.compression import Inflater
from tfrkit._framing.messages import bare_message, delimited_records
from tfrkit._framing.origin import Origin
from tfrkit._framing.tfrecord import TFRecordScan
from tfrkit._framing.window import Source, Window
from tfrkit._native import MAX_RECORD_BYTES, Chunk
from tfrkit._progress import Task

if TYPE_CHECKING:
    from tfrkit._storage.inputs import Shard

Item = Origin | Chunk | Fault


@dataclass(frozen=True)
class Part:
    """A shard, or the records of a plain TFRecord shard between two known boundaries."""

    shard: Shard
    offset: int = 0
    end: int | None = None
    # The number, within the file, of the record at `offset`.
    number: int = 0

    @property
    def stored_bytes(self) -> int | None:
        end = self.shard.file.size if self.end is None else self.end
        return None if end is None else end - self.offset


@dataclass(frozen=True)
class Framing:
    container: str = "auto"
    check_crc: bool = True
    skip_damage: bool = False


@dataclass
class Meter:
    """Bytes read so far: as stored, in `task`, and uncompressed in the parts that have ended."""

    task: Task = field(default_factory=lambda: Task("", None))
    uncompressed: int = 0


def read_part(part: Part, framing: Framing, meter: Meter) -> Generator[Item, None, None]:
    """The file's `Origin`, then its chunks and faults in order.

    A file that is no container of ours gives one fault and no origin.
    """
    shard = part.shard
    reached, is_damaged = part.number, False
    for item in _read(part, framing, meter):
        if isinstance(item, Chunk):
            first = item.place(0)[1]
            reached = first + len(item)
            stop = None if shard.stop is None else max(0, shard.stop - first)
            if kept := item[max(0, shard.start - first) : stop]:
                yield kept
            if shard.stop is not None and reached >= shard.stop != shard.expected:
                return
        else:
            is_damaged |= isinstance(item, Fault)
            yield item
    # The only sign of a file that was cut between two records.
    if shard.expected not in (None, reached) and part.end is None and not is_damaged:
        held = counted(reached, "record")
        cause = f"the file holds {held}, but dataset_info.json lists {shard.expected:,}"
        yield Fault(shard.file.path, None, None, None, cause)


def _read(part: Part, framing: Framing, meter: Meter) -> Iterator[Item]:
    file, size = part.shard.file, part.stored_bytes
    with file.open(part.offset) as stream:
        window = Window(_Metered(stream, part, meter.task), part.offset, size)
        is_whole = part.offset == 0 and part.end is None
        compression = containers.find_compression(window) if is_whole else None
        inflater = Inflater(window, file, compression) if compression else None
        if inflater:
            window = Window(inflater, expected=size and 16 * size)
        origin = Origin(file.path, framing.container if is_whole else "tfrecord", compression)
        try:
            if origin.container == "auto":
                container = containers.find_container(window, check_crc=framing.check_crc)
                origin = replace(origin, container=container)
        except containers.ForeignFileError as foreign:
            yield from _unrecognised(part, window, origin, inflater, framing, foreign)
        else:
            origin = replace(origin, header=_take_header(window, origin.container))
            yield origin
            yield from _records(part, window, origin, inflater, framing)
        meter.uncompressed += window.offset - part.offset


def _unrecognised(
    part: Part,
    window: Window,
    origin: Origin,
    inflater: Inflater | None,
    framing: Framing,
    foreign: containers.ForeignFileError,
) -> Iterator[Item]:
    """A file with no signature may yet be a TFRecord file with a long stretch of damage."""
    origin = replace(origin, container="tfrecord")
    is_corrupt = inflater is not None and inflater.failure is not None
    if isinstance(foreign, containers.NoRecordFoundError) and (framing.skip_damage or is_corrupt):
        items = _records(part, window, origin, inflater, replace(framing, check_crc=True))
        first = list(islice(items, 2))
        if len(first) == 2 or is_corrupt:
            yield from chain([origin], first, items)
            return
    if framing.skip_damage:
        window.drain()
    inside = f"inside the {origin.compression} data, " if origin.compression else ""
    lost = window.offset if framing.skip_damage else part.stored_bytes
    yield Fault(origin.path, None, 0, lost, f"not a TFRecord file: {inside}{foreign}")


def _take_header(window: Window, container: str) -> bytes | None:
    found = containers.paddle_header(window) if container == "delimited" else None
    if found is None:
        return None
    window.advance(found[1])
    return found[0]


def _records(
    part: Part, window: Window, origin: Origin, inflater: Inflater | None, framing: Framing
) -> Iterator[Chunk | Fault]:
    skip = framing.skip_damage
    if origin.container == "tfrecord":
        scan = TFRecordScan(window, origin, inflater, part.number)
        return scan.items(check_crc=framing.check_crc, skip=skip)
    if origin.container == "delimited":
        return delimited_records(window, origin, inflater, skip=skip)
    if origin.container == "array_record":
        from tfrkit._framing.array_record import array_records

        return array_records(part.shard.file, origin)
    if (size := part.stored_bytes or 0) > MAX_RECORD_BYTES:
        return iter([Fault(origin.path, 0, 0, size, "the file is over the limit of 2 GiB")])
    return bare_message(window, origin, inflater, skip=skip)


class _Metered:
    """Counts the bytes of a part as they are read, and ends with it."""

    def __init__(self, stream: Source, part: Part, task: Task) -> None:
        self._stream = stream
        self._task = task
        self._part = part
        self._position = part.offset

    def readinto(self, buffer: memoryview, /) -> int:
        end, file = self._part.end, self._part.shard.file
        if end is not None:
            buffer = buffer[: end - self._position]
        count = self._stream.readinto(buffer) if buffer else 0
        self._position += count
        self._task.done += count
        # A file cut between two records would otherwise look whole.
        if not count and self._position < ((file.size or 0) if end is None else end):
            raise StorageError(f"{file.path}: the file shrank after the dataset was opened")
        return count
