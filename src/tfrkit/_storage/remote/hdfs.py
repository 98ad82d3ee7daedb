"""HDFS, through hdfs-native."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from concurrent import futures
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import hdfs_native

from tfrkit._background import in_background
from tfrkit._storage.base import join, split_name
from tfrkit._storage.remote.client import Address, Body, Entry, Refusal, Retry, WritingClient
from tfrkit._storage.remote.stopping import pause

_Result = TypeVar("_Result")
_WRITE_BYTES = 1 << 20
_LISTING_PAGE = 1000
# The client pools DataNode connections for 3 s, per process. A forked child waits for those that
# it inherited to expire: a request on one would hang, and its answer would go to the parent.
_POOL_SECONDS = 3.5
# The client has no types for these; the NameNode's exception is named in the text.
_STATUS_OF_EXCEPTION = {
    "AccessControlException": 403,
    "FileNotFoundException": 404,
    "ParentNotDirectoryException": 404,
    "GSSAPI": 401,
    "SASL": 401,
}


class HdfsClient(WritingClient):
    _last_use = (os.getpid(), 0.0)

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        process, moment = HdfsClient._last_use
        if process != os.getpid():
            time.sleep(max(moment + _POOL_SECONDS - time.monotonic(), 0))
        self._hdfs = self._connect()

    def _connect(self) -> Any:
        settings = {name: str(value) for name, value in self.address.options.items()}
        # With no host, it is the default file system of Hadoop's configuration.
        server = None if self.address.server.endswith("//") else self.address.server
        return hdfs_native.Client(server, settings)

    def _timed(self, action: Callable[..., _Result], *arguments: Any) -> _Result:
        """The client would wait for a silent NameNode for ever, and keep using its connection."""
        future = in_background(partial(action, *arguments))
        try:
            return future.result(self.address.timeout)
        except futures.TimeoutError:
            self._hdfs = self._connect()
            raise
        finally:
            HdfsClient._last_use = os.getpid(), time.monotonic()

    def _path(self, location: str) -> str:
        return "/" + location.removeprefix(self.address.server).strip("/")

    def describe(self, location: str) -> Entry:
        return _entry(location, self._timed(self._hdfs.get_file_info, self._path(location)))

    def list(self, folder: str) -> list[Entry]:
        path = self._path(folder)
        statuses = self._hdfs.list_status(path)
        entries = []
        while page := self._timed(lambda: tuple(islice(statuses, _LISTING_PAGE))):
            inside = (status for status in page if status.path.rstrip("/") != path)
            entries += [_entry(join(folder, split_name(at.path)[1]), at) for at in inside]
        return entries

    def read(self, location: str, start: int, stop: int | None) -> Body:
        # A reader keeps to the blocks that the file had when it was opened.
        reader = self._timed(self._hdfs.read, self._path(location))
        now = self.describe(location)
        length = min(stop or reader.size, reader.size) - start
        pieces = reader.read_range_stream(start, length) if length > 0 else iter(())
        return Body(
            lambda: self._timed(next, pieces, b""), reader.close, start, now.size, now.version
        )

    def upload(self, local: str, location: str, retry: Retry) -> None:
        options = hdfs_native.WriteOptions(overwrite=True)
        # Not the file object, which closes itself when collected, and may then wait for ever.
        writer = self._timed(self._hdfs.inner.create, self._path(location), options)
        with open(local, "rb") as file:
            while piece := file.read(_WRITE_BYTES):
                pause()
                self._timed(writer.write, piece)
        self._timed(writer.close)

    def place(self, source: str, target: str, retry: Retry) -> None:
        self._timed(self._hdfs.rename, self._path(source), self._path(target), True)

    def remove(self, location: str) -> None:
        self._timed(self._hdfs.delete, self._path(location), False)

    def make_folder(self, folder: str) -> None:
        self._timed(self._hdfs.mkdirs, self._path(folder), 0o755, True)

    def refusal(self, error: Exception) -> Refusal | None:
        named = (status for name, status in _STATUS_OF_EXCEPTION.items() if name in str(error))
        return next((Refusal(status, str(error)) for status in named), super().refusal(error))

    def credentials_advice(self, status: int) -> str | None:
        return "Get a Kerberos ticket with `kinit`" if status == 401 else None


def _entry(location: str, status: Any) -> Entry:
    name = split_name(location.rstrip("/"))[1]
    return Entry(location, name, status.isdir, status.length, str(status.modification_time))
