"""Pipes, devices and the standard streams: what can be read or written only once, in order."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Hashable
from contextlib import suppress

from tfrkit._errors import UsageError
from tfrkit._storage.base import (
    File,
    Sink,
    Stream,
    naming,
    storage_error,
)


def identity_of(status: os.stat_result) -> Hashable:
    return status.st_dev, status.st_ino


class _PipeStream(Stream):
    """Unbuffered, so that a thread blocked in it holds no lock that exit would wait for."""

    def __init__(self, handle: io.FileIO, path: str) -> None:
        self._handle, self._path = handle, path

    def readinto(self, buffer: memoryview) -> int:
        with naming(self._path):
            # None comes from a pipe that another program has made non-blocking.
            while (count := self._handle.readinto(buffer)) is None:
                import select

                select.select([self._handle], [], [])
            return count

    def close(self) -> None:
        self._handle.close()


class Pipe(File):
    """A pipe, a device, or with the location `-` standard input. It can be read once."""

    is_pipe = True

    def __init__(self, location: str, path: str, identity: Hashable) -> None:
        super().__init__(location, path, None, identity)
        self._reader: int | None = os.getpid()

    def open(self, offset: int = 0) -> Stream:
        if offset or self._reader != os.getpid():
            raise self._only_once()
        self._reader = None
        with naming(self.path):
            handle = (
                io.FileIO(0, closefd=False) if self.location == "-" else io.FileIO(self.location)
            )
        return _PipeStream(handle, self.path)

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
        return Pipe("-", "<stdin>", identity_of(os.fstat(0)))


class Peeked(File):
    """A pipe whose first bytes have been read, and are given again."""

    is_pipe = True

    def __init__(self, pipe: File, most: int, is_enough: Callable[[bytes], bool]) -> None:
        super().__init__(pipe.location, pipe.path, None, pipe.identity)
        self._pipe = pipe
        stream, buffer, held = pipe.open(), memoryview(bytearray(most)), 0
        while held < most and not is_enough(bytes(buffer[:held])):
            if not (count := stream.readinto(buffer[held:])):
                break
            held += count
        self.head = bytes(buffer[:held])
        self._unopened = [_Resumed(self.head, stream)]

    def open(self, offset: int = 0) -> Stream:
        return self._unopened.pop() if self._unopened and not offset else self._pipe.open(offset)

    def read_range(self, offset: int, length: int) -> bytes:
        return self._pipe.read_range(offset, length)

    def sibling(self, name: str) -> None:
        return None


class _Resumed(Stream):
    def __init__(self, head: bytes, rest: Stream) -> None:
        self._head, self._rest = head, rest

    def readinto(self, buffer: memoryview) -> int:
        if not self._head:
            return self._rest.readinto(buffer)
        given, self._head = self._head[: len(buffer)], self._head[len(buffer) :]
        buffer[: len(given)] = given
        return len(given)

    def close(self) -> None:
        self._rest.close()


class PipeSink(Sink):
    """A pipe, a device, or with the location `-` standard output."""

    def __init__(self, location: str) -> None:
        super().__init__()
        self._standard = location == "-"
        self._path = "<stdout>" if self._standard else location
        with naming(self._path):
            self._handle = sys.stdout.buffer if self._standard else open(location, "ab")  # noqa: SIM115

    def _append(self, data: memoryview) -> None:
        try:
            while data:
                data = data[self._handle.write(data) :]
            self._handle.flush()
        except BrokenPipeError:
            raise  # The reader has had enough, which is no failure.
        except OSError as error:
            raise storage_error(self._path, error) from error

    def _finish(self) -> None:
        if not self._standard:
            self._handle.close()

    def discard(self) -> None:
        """A pipe cannot take anything back, so it gets all that was written before the failure."""
        with suppress(OSError):
            self.flush()
        super().discard()
