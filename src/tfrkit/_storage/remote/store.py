"""Remote stores behind the interface of the local one."""

from __future__ import annotations

import os
import posixpath
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from tfrkit._errors import StorageError, UsageError
from tfrkit._storage.base import (
    DeniedError,
    File,
    Folder,
    NotFoundError,
    Sink,
    StorageOptions,
    Store,
    split_name,
)
from tfrkit._storage.local import LocalSink
from tfrkit._storage.names import is_hidden
from tfrkit._storage.remote.client import Address, Entry, Retry, WritingClient
from tfrkit._storage.remote.connection import Connection
from tfrkit._storage.remote.faults import NOT_FOUND, timeout_seconds
from tfrkit._storage.remote.reading import RemoteFile
from tfrkit._storage.remote.stopping import pause, stoppably
from tfrkit._storage.scratch import ScratchFile

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_REQUESTS_AT_ONCE = 32
_ALIASES = {"s3a": "s3", "gcs": "gs"}


def remote_store(url: str, storage_options: StorageOptions) -> tuple[Store, str]:
    """The store for a URL, and the URL without its password and, on the web, its query."""
    scheme, _, rest = url.partition("://")
    scheme = scheme.lower()
    if _ALIASES.get(scheme, scheme) in _ALIASES.values() and re.match(r"[^/]*:.*@", rest):
        raise UsageError(f"{scheme}:// URLs take no credentials: see storage_options.")
    # The start of such a password would be taken for a port, and shown in messages.
    if re.match(r"[^/?#@:\[]*:\d*[^\d/?#@][^/?#@]*[/?#].*@", rest):
        raise UsageError(f"in a {scheme}:// URL's password, write / as %2F, ? as %3F and # as %23.")
    kind, query = RemoteStore, ""
    if scheme in ("http", "https"):
        rest, mark, query = rest.partition("#")[0].partition("?")
        kind, query = WebStore, mark + query
    elif scheme in ("hdfs", "viewfs"):
        kind = HdfsStore
    authority, slash, path = rest.partition("/")
    login, _, host = authority.rpartition("@")
    if kind is RemoteStore and ":" not in login:  # As in abfs://container@account.
        login, host = "", authority
    options = dict(storage_options or {})
    ignore_etag = options.pop("ignore_etag", os.environ.get("TFRKIT_IGNORE_ETAG"))
    ignore_etag = str(ignore_etag).lower() in ("1", "true", "yes")
    address = Address(f"{scheme}://{host}", timeout_seconds(), options, login, query, ignore_etag)
    return kind(Connection(address)), address.server + (slash + path or "/")


class RemoteStore(Store):
    """An object store: folders are prefixes, and a rename is a copy."""

    has_folders = False
    is_remote = True
    not_found = NOT_FOUND

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def _ask(self, method: str, location: str, *arguments: str) -> Any:
        """The client's answer, or None if there is no such thing."""
        with suppress(NotFoundError):
            return self._connection.attempt(
                location, lambda client: getattr(client, method)(location, *arguments)
            )
        return None

    def _wrap(self, entry: Entry) -> File | Folder:
        scheme, _, rest = entry.location.partition("://")
        identity = _ALIASES.get(scheme, scheme), posixpath.normpath(rest)
        if entry.is_folder:
            return Folder(entry.location, entry.name, identity)
        return RemoteFile(self, self._connection, entry, identity)

    def find(self, location: str) -> File | Folder | None:
        entry = self._ask("describe", location)
        # Some tools mark a folder with an empty object of its name.
        if entry and entry.size == 0 and not entry.is_folder and self._holds_files(location):
            entry = Entry(location, entry.name, is_folder=True)
        return self._wrap(entry) if entry else None

    def _holds_files(self, location: str) -> bool:
        with suppress(DeniedError):
            return not self.read_only and bool(self._ask("list", location))
        return False

    def list(self, folder: str) -> dict[str, File | Folder]:
        entries = self._ask("list", folder) or []
        folders = {entry.name for entry in entries if entry.is_folder}
        found = {}
        for entry in entries:
            if entry.is_folder or entry.name not in folders:
                found[entry.name] = self._wrap(entry)
            elif entry.size:  # A bucket can hold a file and a folder of one name.
                found[f"{entry.name}\0"] = self._wrap(entry)
        return found

    def files_named(self, folder: str, names: Sequence[str]) -> Sequence[File | None]:
        if len(names) > _REQUESTS_AT_ONCE and not self.read_only and "/" not in "".join(names):
            with suppress(DeniedError):
                found = map(self.list(folder).get, names)
                return [entry if isinstance(entry, File) else None for entry in found]
        return super().files_named(folder, names)

    def create(self, location: str, path: str | None = None) -> Sink:
        return _RemoteSink(self._connection, location, path or location)

    def rename(self, source: str, target: str) -> None:
        self._connection.change(target, lambda client, retry: client.place(source, target, retry))
        try:
            self.remove(source)
        except StorageError as error:
            if not is_hidden(split_name(source)[1]):
                raise
            warnings.warn(f"a temporary file is left behind: {error}", stacklevel=2)

    def remove(self, location: str) -> None:
        self._ask("remove", location)

    def make_folder(self, folder: str) -> None:
        self._connection.attempt(folder, lambda client: client.make_folder(folder))

    def remove_folder(self, folder: str, *, contents: bool = False) -> None:
        entries = self.list(folder).values()
        if entries and not contents:
            return
        self.map(self.remove, [entry.location for entry in entries if isinstance(entry, File)])
        for entry in entries:
            if isinstance(entry, Folder):
                self.remove_folder(entry.path, contents=True)
        if self.has_folders:
            self.remove(folder)

    def map(self, action: Callable[[_Item], _Result], items: Iterable[_Item]) -> Sequence[_Result]:
        return stoppably(action, items, _REQUESTS_AT_ONCE)


class HdfsStore(RemoteStore):
    has_folders = True

    def rename(self, source: str, target: str) -> None:
        attempts = 0

        def move(client: WritingClient, retry: Retry) -> None:
            nonlocal attempts
            attempts += 1
            # An earlier attempt may have worked, and only its answer been lost.
            if attempts == 1 or self.find(source) or not self.find(target):
                client.place(source, target, retry)

        self._connection.change(target, move)


class WebStore(RemoteStore):
    read_only = True

    def list(self, folder: str) -> dict[str, File | Folder]:
        links = self._ask("list", folder) or []
        described = self.map(self._describe_link, links)
        return {entry.name: self._wrap(entry) for entry in described}

    def _describe_link(self, link: Entry) -> Entry:
        """A link that leads nowhere is listed as a file, and fails when it is opened."""
        with suppress(DeniedError):
            return link if link.is_folder else self._ask("describe", link.location) or link
        return link


class _RemoteSink(LocalSink):
    """Gathers a file on local disk, so that an upload can be repeated and takes little memory."""

    def __init__(self, connection: Connection, location: str, path: str) -> None:
        self._scratch = ScratchFile()
        super().__init__(self._scratch.location, f"{path} (staged in {self._scratch.location})")
        self._connection, self._target, self._shown = connection, location, path

    def _finish(self) -> None:
        try:
            self._connection.change(self._shown, self._upload)
        finally:
            self._scratch.remove()

    def _upload(self, client: WritingClient, retry: Retry) -> None:
        with client.uploads:
            pause()
            client.upload(self._scratch.location, self._target, retry)
        if retry(lambda: client.describe(self._target)).size != self._position:
            raise ConnectionError("only a part of the file arrived")

    def discard(self) -> None:
        super().discard()
        self._scratch.remove()
