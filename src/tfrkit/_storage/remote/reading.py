"""Reads remote files in ranges: ahead of the reader, and resuming at the byte reached."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Generator, Hashable, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from itertools import takewhile
from typing import Any

from tfrkit._background import in_background
from tfrkit._errors import StorageError
from tfrkit._storage.base import (
    DeniedError,
    File,
    NotFoundError,
    Store,
    Stream,
    split_name,
    storage_error,
)
from tfrkit._storage.remote.client import Client, Entry
from tfrkit._storage.remote.connection import Connection
from tfrkit._storage.remote.faults import Patience

# A reader may want one record only, so ranges start small and alone, and grow in size and number.
_FIRST_RANGE = 1 << 18
_LARGEST_RANGE = 1 << 22
_MOST_RANGES_AHEAD = 6
_MIRRORS_ADVICE = (
    ".\nIf mirrors give the one file different ETags, set TFRKIT_IGNORE_ETAG=1, "
    'or storage_options={"ignore_etag": True}'
)


class RemoteFile(File):
    """One version of a remote file. Reading it after it has been replaced is an error."""

    def __init__(
        self, store: Store, connection: Connection, entry: Entry, identity: Hashable
    ) -> None:
        super().__init__(entry.location, entry.location, entry.size, identity)
        self.name = entry.name
        self.version = None if connection.address.ignore_etag else entry.version
        self._store, self._connection, self._entry = store, connection, entry
        # By process, since a fork does not copy the thread that would finish the fetch.
        self._prefetched: dict[int, Future[bytes]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_prefetched": {}}

    def open(self, offset: int = 0) -> Stream:
        closed = threading.Event()
        if self.size is None or (self.size > _LARGEST_RANGE and not self._entry.has_ranges):
            return _RemoteStream(self.path, self._fetch(offset, self.size), closed)
        return _RemoteStream(self.path, self._ranges(offset, self.size, closed), closed)

    def read_range(self, offset: int, length: int) -> bytes:
        stop = offset + length if self.size is None else min(offset + length, self.size)
        return b"".join(self._fetch(offset, stop))

    def prefetch(self) -> None:
        fits = self._entry.has_ranges or (self.size or 0) <= _LARGEST_RANGE
        if self.size and fits and os.getpid() not in self._prefetched:
            future = in_background(lambda: self.read_range(0, _LARGEST_RANGE))
            self._prefetched[os.getpid()] = future

    def sibling(self, name: str) -> File | None:
        # Where listing is not allowed, a file that does not exist is denied too.
        with suppress(DeniedError):
            return self._store.files_named(split_name(self.location)[0], [name])[0]
        return None

    def _ranges(self, offset: int, size: int, closed: threading.Event) -> Generator[bytes]:
        def start(first: int, stop: int) -> Future[bytes]:
            wanted = takewhile(lambda _: not closed.is_set(), self._fetch(first, stop))
            return in_background(lambda: b"".join(wanted))

        ahead: deque[Future[bytes]] = deque()
        length, depth = _FIRST_RANGE if self._entry.has_ranges else size, 1
        if offset == 0 and (prefetched := self._prefetched.pop(os.getpid(), None)):
            ahead.append(prefetched)
            offset, length, depth = _LARGEST_RANGE, _LARGEST_RANGE, 2
        while ahead or offset < size:
            while len(ahead) < depth and offset < size:
                ahead.append(start(offset, min(offset + length, size)))
                offset, length = offset + length, min(length * 2, _LARGEST_RANGE)
            yield ahead.popleft().result()
            depth = min(depth + 1, _MOST_RANGES_AHEAD)

    def _fetch(self, offset: int, stop: int | None) -> Generator[bytes]:
        if stop is not None and offset >= stop:
            return
        client = self._connection.client
        patience = Patience(client, self.path)
        try:
            while offset != stop:
                try:
                    for piece in self._request(client, offset, stop):
                        offset += len(piece)
                        yield piece
                        patience.renew()
                    if self.size is None:
                        return
                    if offset != stop:
                        raise ConnectionError("the connection ended early")
                except Exception as error:
                    if (
                        refusal := client.refusal(error)
                    ) and refusal.status == 416:  # It has shrunk.
                        raise self._replaced() from None
                    patience.endure(error)
        except NotFoundError:
            raise storage_error(self.path, "it was removed while it was being read") from None

    def _request(self, client: Client, start: int, stop: int | None) -> Iterator[bytes]:
        with closing(client.read(self.location, start, stop)) as body:
            self._check(body.size, body.version)
            if body.offset > start:
                raise ValueError("the server sent another range than the one asked for")
            offset = body.offset
            # One read past `stop` sees the body end, which frees its connection for reuse.
            while (piece := body.read()) and (stop is None or offset < stop):
                if wanted := piece[
                    max(start - offset, 0) : None if stop is None else stop - offset
                ]:
                    yield wanted
                offset += len(piece)

    def _check(self, size: int | None, version: str | None) -> None:
        address = self._connection.address
        if None not in (self.size, size) and self.size != size:
            raise self._replaced()
        known = self._entry.version
        if None not in (known, version) and known != version and not address.ignore_etag:
            raise self._replaced(_MIRRORS_ADVICE)

    def _replaced(self, advice: str = "") -> StorageError:
        return storage_error(self.path, f"it was replaced while it was being read{advice}")


class _RemoteStream(Stream):
    def __init__(self, path: str, pieces: Generator[bytes], closed: threading.Event) -> None:
        self._path, self._pieces, self._closed = path, pieces, closed
        self._process = os.getpid()
        self._piece = memoryview(b"")
        self._failure: BaseException | None = None

    def readinto(self, buffer: memoryview) -> int:
        if not self._piece:
            self._piece = memoryview(self._next_piece())
        count = min(len(buffer), len(self._piece))
        buffer[:count], self._piece = self._piece[:count], self._piece[count:]
        return count

    def _next_piece(self) -> bytes:
        if self._process != os.getpid():  # The threads and sockets that feed it stayed behind.
            cause = "reading began before this process was forked: start it again in this one"
            raise storage_error(self._path, cause)
        # A generator that has failed looks finished, and this file must not.
        if self._failure:
            raise self._failure
        try:
            piece = next(self._pieces, b"")
        except BaseException as error:
            self._failure = error
            raise
        if self._closed.is_set():
            raise ValueError("read from a closed file")
        return piece

    def close(self) -> None:
        self._closed.set()
        with suppress(ValueError):  # Another thread is waiting in it.
            self._pieces.close()
