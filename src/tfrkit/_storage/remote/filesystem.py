"""A client over any of fsspec's file systems."""

from __future__ import annotations

import os
import time
from concurrent.futures import Future, wait
from datetime import datetime
from functools import partial
from typing import Any

import fsspec
from fsspec.core import strip_protocol

from tfrkit._background import in_background
from tfrkit._errors import MissingExtraError
from tfrkit._storage.base import join, split_name
from tfrkit._storage.remote.client import (
    PART_BYTES,
    Address,
    Body,
    Entry,
    Refusal,
    Retry,
    WritingClient,
)
from tfrkit._storage.remote.faults import reason_in
from tfrkit._storage.remote.stopping import pause

_VERSION_KEYS = ("etag", "ETag", "blob_id", "mtime", "modificationTime", "created")


class FileSystemClient(WritingClient):
    """Any store that fsspec knows, treated as an object store."""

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
        return self._start(method, *arguments, **options).result(self.deadline(0) * 6)

    def describe(self, location: str) -> Entry:
        return self._entry(location, self._call("info", location))

    def list(self, folder: str) -> list[Entry]:
        parent = strip_protocol(folder).strip("/")
        entries = []
        for info in self._call("ls", folder, detail=True):
            above, name = split_name(info["name"].strip("/"))
            # A listing may hold the folder's own marker, or the file that was taken for a folder.
            if above.rstrip("/") == parent:
                entries.append(self._entry(join(folder, name), info))
        return entries

    def _entry(self, location: str, info: dict[str, Any]) -> Entry:
        name = split_name(location.rstrip("/"))[1]
        version = next(filter(None, map(info.get, _VERSION_KEYS)), "")
        # A store may list a time as a number, and describe it as a date.
        version = version.timestamp() if isinstance(version, datetime) else version
        is_folder = info["type"] == "directory"
        return Entry(location, name, is_folder, info["size"], str(version).strip('"') or None)

    def read(self, location: str, start: int, stop: int | None) -> Body:
        future = self._start("cat_file", location, start=start, end=stop)
        pieces = iter([future.result(self.deadline(stop - start if stop else PART_BYTES))])
        now = self.describe(location)
        return Body(lambda: next(pieces, b""), lambda: None, start, now.size, now.version)

    def upload(self, local: str, location: str, retry: Retry) -> None:
        progress = _UploadWatch()
        future = self._start("put_file", local, location, callback=progress)
        limit = self.deadline(min(os.path.getsize(local), 2 * PART_BYTES))
        try:
            while not wait([future], 0.1).done:
                pause()
                if time.monotonic() - progress.moment > limit:
                    raise TimeoutError
        finally:
            progress.is_wanted = False
            wait([future], self.address.timeout)
        future.result()

    def place(self, source: str, target: str, retry: Retry) -> None:
        self._start("cp_file", source, target).result(self.deadline(PART_BYTES))

    def remove(self, location: str) -> None:
        self._call("rm_file", location)

    def refusal(self, error: Exception) -> Refusal | None:
        # The errors of `requests`, which WebHDFS uses.
        response: Any = getattr(error, "response", None)
        if status := getattr(response, "status_code", None):
            return Refusal(status, reason_in(response.text) or response.reason, response.headers)
        return super().refusal(error)


class _UploadWatch(fsspec.Callback):  # type: ignore[misc]
    """Notes when an upload last moved, and ends it once it is no longer wanted."""

    def __init__(self) -> None:
        super().__init__()
        self.moment, self.is_wanted = time.monotonic(), True

    def call(self, *arguments: Any, **options: Any) -> None:
        self.moment = time.monotonic()
        if not self.is_wanted:
            raise InterruptedError
