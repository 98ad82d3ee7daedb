"""Reads and writes ArrayRecord files through Google's library."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from tfrkit._errors import DataError, Fault, UsageError, import_extra
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Part
from tfrkit._native import Chunk
from tfrkit._storage.base import Sink, storage_error
from tfrkit._storage.files import File, on_disk
from tfrkit._storage.scratch import ScratchFile

if TYPE_CHECKING:
    from tfrkit._storage.inputs import Shard

_CHUNK_BYTES = 1 << 20
_MOST_OPEN = 128
# The library's own threads would not survive a fork.
_READER_OPTIONS = "readahead_buffer_size:0,max_parallelism:0"
# Groups of one record, which Grain asks for, as random access would otherwise be slow.
_WRITER_OPTIONS = "group_size:1,max_parallelism:1"
_DEFAULT_GROUP_SIZE = 65_536


class ArrayRecordWriter:
    """The library writes only to a path, so the file is made aside and then copied."""

    def __init__(self, sink: Sink) -> None:
        self._sink, self._scratch = sink, ScratchFile()
        self._writer = _library().ArrayRecordWriter(self._scratch.location, _WRITER_OPTIONS)

    def write(self, chunk: Chunk) -> None:
        with self._failing_as_storage():
            for payload in chunk.payloads():
                self._writer.write(payload)

    def close(self) -> None:
        import shutil

        with self._failing_as_storage():
            self._writer.close()
        with open(self._scratch.location, "rb") as made:
            shutil.copyfileobj(made, self._sink)
        self._scratch.remove()
        self._sink.close()

    @contextmanager
    def _failing_as_storage(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            raise storage_error(self._scratch.location, str(error)) from error


def _library() -> Any:
    return import_extra("array_record.python.array_record_module", "array-record")


def groups_from(file: File, origin: Origin, start: int) -> Iterator[Chunk | Fault]:
    """Damage costs the group of records that were compressed together."""
    try:
        handle = _Handle(_on_disk(file))
    except DataError as error:
        yield Fault(file.path, None, 0, file.size, error.cause)
        return
    groups = 1
    while start < handle.count:
        stop = min((start // handle.group_size + groups) * handle.group_size, handle.count)
        try:
            chunk = Chunk(handle.read(start, stop), origin, start)
        except RuntimeError as error:
            if groups > 1:
                groups = 1
                continue
            yield _lost_group(file.path, start, stop, str(error))
        else:
            yield chunk
            groups = max(1, min(2 * groups, groups * _CHUNK_BYTES // (chunk.nbytes + len(chunk))))
        start = stop


class ArrayRecordFile:
    """Records by number. It can be pickled, and used from any thread or after a fork."""

    def __init__(self, file: File) -> None:
        self._file = _on_disk(file)

    def __len__(self) -> int:
        return _recent_handle(self._file, os.getpid()).count

    def part(self, shard: Shard, number: int) -> Part:
        return Part(shard, number=number)

    def read(self, first: int, stop: int) -> Chunk:
        numbers = list(range(first, stop))
        try:
            payloads = _recent_handle(self._file, os.getpid()).read(numbers)
        except RuntimeError:
            payloads = [self._payload(number) for number in numbers]
        return Chunk(payloads, Origin(self._file.path, "array_record"), first)

    def _payload(self, number: int) -> bytes:
        try:
            return _recent_handle(self._file, os.getpid()).read([number])[0]
        except RuntimeError as error:
            raise DataError(str(error), self._file.path, number) from error


def _on_disk(file: File) -> File:
    if file.is_pipe:
        raise UsageError(f"{file.path}: ArrayRecord cannot be piped: its index is at its end.")
    return on_disk(file)


@lru_cache(_MOST_OPEN)
def _recent_handle(file: File, process: int) -> _Handle:
    return _Handle(file)


class _Handle:
    """An open reader of a local file, for one process."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._turn = threading.Lock()
        self._reader = self._open()
        self.count: int = self._reader.num_records()
        stated = re.search(r"group_size:([1-9]\d*)", self._reader.writer_options_string() or "")
        self.group_size = int(stated[1]) if stated else _DEFAULT_GROUP_SIZE

    def read(self, *which: int | list[int]) -> list[bytes]:
        """A list of records, or those from one number to another."""
        with self._turn:
            if not self._reader.ok():  # A reader stays failed once it has met damage.
                self._reader = self._open()
            return list(self._reader.read(*which))

    def _open(self) -> Any:
        self._file.check_unchanged()
        reader = _library().ArrayRecordReader(os.path.abspath(self._file.location), _READER_OPTIONS)
        if not reader.ok():
            try:
                reader.close()  # Only this tells why.
            except RuntimeError as error:
                cause = f"a truncated or damaged ArrayRecord file, or plain Riegeli ({error})"
                raise DataError(cause, self._file.path) from error
        return reader


def _lost_group(path: str, start: int, stop: int, reason: str) -> Fault:
    span = re.search(r"chunk at (\d+) with length (\d+)", reason)
    offset, length = map(int, span.groups()) if span else (None, None)
    others = f", with the records up to {stop - 1:,}" if stop - start > 1 else ""
    return Fault(path, start, offset, length, f"damaged ArrayRecord data{others}")
