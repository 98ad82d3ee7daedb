"""Reads a file, or a part of one, whatever its codec and container."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice

from tfrkit._errors import Fault, StorageError, counted
from tfrkit._framing import containers
from tfrkit._framing.containers.base import OpenPart
from tfrkit._framing.inflater import Inflater, find_codec
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Framing, Item, Meter, Part
from tfrkit._framing.window import ByteStream, Window
from tfrkit._native import Chunk
from tfrkit._progress import Task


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
    if part.end is not None:
        file.check_unchanged()
    with file.open(part.stored_offset) as stream, ExitStack() as stack:
        window = Window(_Metered(stream, part, meter.task), part.stored_offset, size)
        is_whole = part.offset == 0 and part.end is None
        searches = framing.skip_damage and framing.container in ("auto", "tfrecord")
        codec = find_codec(window, past_damage=searches) if is_whole else part.entry
        inflater = Inflater(window, file, codec) if codec else None
        if inflater:
            stack.callback(inflater.close)
            window = Window(inflater, part.entry.offset if part.entry else 0, size and 16 * size)
            window.drain(part.offset)
        name = framing.container if is_whole else "tfrecord"
        origin = Origin(file.path, name, codec.name if codec else None)
        opened = OpenPart(part, framing, origin, window, inflater)
        try:
            if name == "auto":
                name = containers.find_container(window, part.shard, check_crc=framing.check_crc)
        except containers.ForeignFileError as foreign:
            yield from _unrecognised(opened, foreign)
        else:
            yield from _scan(opened, name)
        meter.uncompressed += window.offset - part.offset


def _scan(opened: OpenPart, container: str) -> Iterator[Item]:
    origin = replace(opened.origin, container=container)
    return containers.CONTAINERS[container].scan(opened._replace(origin=origin))


def _unrecognised(opened: OpenPart, foreign: containers.ForeignFileError) -> Iterator[Item]:
    """A file with no signature may yet be a TFRecord file with a long stretch of damage."""
    part, framing, origin, window, inflater = opened
    is_corrupt = inflater is not None and inflater.failure is not None
    if isinstance(foreign, containers.NoRecordFoundError) and (framing.skip_damage or is_corrupt):
        items = _scan(opened._replace(framing=replace(framing, check_crc=True)), "tfrecord")
        first = list(islice(items, 3))
        if len(first) == 3 or is_corrupt:
            yield from chain(first, items)
            return
    if framing.skip_damage:
        window.drain()
    inside = f"inside the {origin.compression} data, " if origin.compression else ""
    lost = window.offset if framing.skip_damage else part.stored_bytes
    yield Fault(origin.path, None, 0, lost, f"not a TFRecord file: {inside}{foreign}")


class _Metered:
    """Counts the bytes of a part as they are read, and ends with it."""

    def __init__(self, stream: ByteStream, part: Part, task: Task) -> None:
        self._stream = stream
        self._task = task
        self._part = part
        self._position = part.stored_offset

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
