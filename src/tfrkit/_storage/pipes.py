"""Pipes, devices and the standard streams: what can be read or written only once, in order."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress

from tfrkit._errors import UsageError, is_broken_pipe
from tfrkit._storage.base import (
    File,
    Sink,
    Stream,
    naming,
    storage_error,
)


def identity_of(status: os.stat_result, location: str) -> Hashable:
    """Windows numbers no pipes, nor the files of some network drives."""
    return status.st_dev, status.st_ino or location


class _PipeStream(Stream):
    """Unbuffered, so that a thread blocked in it holds no lock that exit would wait for."""

    def __init__(self, handle: io.FileIO, path: str) -> None:
        self._handle, self._path = handle, path
        # What is to be given again, and while the pipe is rewinding, what has been given.
        self.unread = bytearray()
        self.kept: bytearray | None = None

    def readinto(self, buffer: memoryview) -> int:
        if count := min(len(self.unread), len(buffer)):
            buffer[:count] = self.unread[:count]
            del self.unread[:count]
        else:
            count = self._read(buffer)
        if self.kept is not None:
            self.kept += buffer[:count]
        return count

    def _read(self, buffer: memoryview) -> int:
        with naming(self._path):
            # None comes from a pipe that another program has made non-blocking.
            while (count := self._handle.readinto(buffer)) is None:
                import select

                select.select([self._handle], [], [])
            return count

    def close(self) -> None:
        if self.kept is None:
            self._handle.close()


class Pipe(File):
    """A pipe, a device, or with the location `-` standard input. It can be read once."""

    is_pipe = True
    _stream: _PipeStream | None = None
    _is_rewinding = False

    def __init__(self, location: str, path: str, identity: Hashable) -> None:
        super().__init__(location, path, None, identity)
        self._reader: int | None = os.getpid()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_stream": None, "_reader": None if self._stream else self._reader}

    def open(self, offset: int = 0) -> Stream:
        if offset or self._reader != os.getpid():
            raise self._only_once()
        self._reader = None
        if self._stream is None:
            with naming(self.path):
                is_standard = self.location == "-"
                handle = io.FileIO(0, closefd=False) if is_standard else io.FileIO(self.location)
            self._stream = _PipeStream(handle, self.path)
        self._stream.kept = bytearray() if self._is_rewinding else None
        return self._stream

    @contextmanager
    def rewinding(self) -> Iterator[None]:
        self._is_rewinding, reader = True, self._reader
        try:
            yield
        finally:
            self._is_rewinding, self._reader = False, reader
            if (stream := self._stream) and stream.kept is not None:
                stream.unread, stream.kept = stream.kept + stream.unread, None

    def read_range(self, offset: int, length: int) -> bytes:
        raise self._only_once()

    def sibling(self, name: str) -> None:
        return None

    def _only_once(self) -> UsageError:
        return UsageError(
            f"{self.path}: a pipe can be read only once, from its start and by one process. "
            "Save it to a file first."
        )


def standard_input() -> Pipe:
    with naming("<stdin>"):
        return Pipe("-", "<stdin>", identity_of(os.fstat(0), "-"))


class PipeSink(Sink):
    """A pipe, a device, or with the location `-` standard output."""

    def __init__(self, location: str) -> None:
        super().__init__()
        self._standard = location == "-"
        self._path = "<stdout>" if self._standard else location
        with naming(self._path):
            self._handle = sys.stdout.buffer if self._standard else open(location, "ab")  # noqa: SIM115

    def isatty(self) -> bool:
        return self._handle.isatty()

    def _append(self, data: memoryview) -> None:
        try:
            while data:
                data = data[self._handle.write(data) :]
            self._handle.flush()
        except OSError as error:
            if is_broken_pipe(error):  # The reader has had enough, which is no failure.
                raise BrokenPipeError(*error.args) from None
            raise storage_error(self._path, error) from error

    def _finish(self) -> None:
        if not self._standard:
            self._handle.close()

    def discard(self) -> None:
        """A pipe cannot take anything back, so it gets all that was written before the failure."""
        with suppress(OSError):
            self.flush()
        super().discard()
