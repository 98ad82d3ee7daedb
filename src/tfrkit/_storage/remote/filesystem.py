"""Clients over fsspec: any of its file systems, and the asynchronous ones that can be cancelled."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

import fsspec
from fsspec.asyn import get_loop

from tfrkit._background import in_background
from tfrkit._errors import MissingExtraError
from tfrkit._storage.base import join, split_name
from tfrkit._storage.remote.client import Address, Body, Entry, WritingClient

PART_BYTES = 1 << 23
# Progress shows only between parts, so a transfer is stalled when it falls below this rate.
_SLOWEST_BYTES_PER_SECOND = 1 << 16


def start_on_loop(coroutine: Coroutine[Any, Any, Any]) -> Future[Any]:
    return asyncio.run_coroutine_threadsafe(coroutine, get_loop())


def on_loop(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """Runs a request whose sockets have timeouts of their own."""
    return start_on_loop(coroutine).result()


class FileSystemClient(WritingClient):
    """Any store that fsspec knows, treated as an object store."""

    version_keys: tuple[str, ...] = ("etag", "ETag", "mtime", "modificationTime")

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self.fs = self._file_system()

    def _file_system(self) -> Any:
        url, login = self.address.server + "/", self.address.login
        try:
            url = url.replace("://", f"://{login}@") if login else url
            return fsspec.url_to_fs(url, **{"use_listings_cache": False, **self.address.options})[0]
        except ImportError as error:
            raise MissingExtraError(f"{self.address.server}: {error}") from error

    def _start(self, method: str, *arguments: Any, **options: Any) -> Future[Any]:
        return in_background(partial(getattr(self.fs, method), *arguments, **options))

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        return self._start(method, *arguments, **options).result(self._limit(0) * 6)

    def _limit(self, size: int) -> float:
        return self.address.timeout + min(size, 2 * PART_BYTES) / _SLOWEST_BYTES_PER_SECOND

    def describe(self, location: str) -> Entry:
        return self._entry(location, self._call("info", location))

    def list(self, folder: str) -> list[Entry]:
        parent = self.fs._strip_protocol(folder).strip("/")
        entries = []
        for info in self._call("ls", folder, detail=True):
            above, name = split_name(info["name"].strip("/"))
            # A listing may hold the folder's own marker, or the file that was taken for a folder.
            if above.rstrip("/") == parent:
                entries.append(self._entry(join(folder, name), info))
        return entries

    def _entry(self, location: str, info: dict[str, Any]) -> Entry:
        name = split_name(location.rstrip("/"))[1]
        version = next((str(info[key]) for key in self.version_keys if info.get(key)), None)
        is_folder = info["type"] == "directory"
        return Entry(location, name, is_folder, info["size"], version and version.strip('"'))

    def read(self, location: str, start: int, stop: int | None) -> Body:
        future = self._start("cat_file", location, start=start, end=stop)
        pieces = iter([future.result(self._limit(stop - start if stop else PART_BYTES))])
        now = self.describe(location)
        return Body(lambda: next(pieces, b""), lambda: None, start, now.size, now.version)

    def upload(self, local: str, location: str, **options: Any) -> None:
        progress = fsspec.Callback()
        future = self._start("put_file", local, location, callback=progress, **options)
        limit = self._limit(os.path.getsize(local))
        sent, since = 0, time.monotonic()
        try:
            while not wait([future], self.address.timeout / 4).done:
                if progress.value != sent:
                    sent, since = progress.value, time.monotonic()
                elif time.monotonic() - since > limit:
                    raise TimeoutError
        finally:
            future.cancel()
        future.result()

    def place(self, source: str, target: str) -> None:
        self._start("cp_file", source, target).result(self._limit(PART_BYTES))

    def remove(self, location: str) -> None:
        self._call("rm_file", location)


class BucketClient(FileSystemClient):
    """A store whose sockets have timeouts, so that a long listing or copy needs no deadline."""

    def _start(self, method: str, *arguments: Any, **options: Any) -> Future[Any]:
        return start_on_loop(getattr(self.fs, f"_{method}")(*arguments, **options))

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        return self._start(method, *arguments, **options).result()

    def place(self, source: str, target: str) -> None:
        self._call("cp_file", source, target)
