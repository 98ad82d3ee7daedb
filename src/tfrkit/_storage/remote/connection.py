"""A picklable way to a server, which makes its client anew in each process."""

from __future__ import annotations

import ctypes
import importlib
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from fsspec.utils import tokenize

from tfrkit._errors import Error, UsageError, import_extra
from tfrkit._storage.remote.client import Address, Client, Retry
from tfrkit._storage.remote.faults import Patience, without_secrets
from tfrkit._storage.remote.stopping import pause, stoppably

_Result = TypeVar("_Result")


class _Kind(NamedTuple):
    module: str
    client: str
    library: str
    extra: str


_KINDS = {
    **dict.fromkeys(("s3", "s3a"), _Kind("s3", "S3Client", "s3fs", "s3")),
    **dict.fromkeys(("gs", "gcs"), _Kind("gcs", "GcsClient", "gcsfs", "gcs")),
    **dict.fromkeys(("hdfs", "viewfs"), _Kind("hdfs", "HdfsClient", "hdfs_native", "hdfs")),
    **dict.fromkeys(("http", "https"), _Kind("web", "WebClient", "aiohttp", "http")),
}
_ANY_OTHER = _Kind("filesystem", "FileSystemClient", "fsspec", "all")
_SETTINGS = ("AWS_", "FSSPEC_", "GOOGLE_", "HADOOP_", "STORAGE_EMULATOR_")

# A forked child must neither use nor finalize its parent's clients, so they stay here for good,
# even at exit: HDFS's would wait for threads that the child does not have.
_clients: dict[tuple[int, str], Client] = {}
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_clients))
_locks: dict[int, threading.Lock] = {}


class Connection:
    def __init__(self, address: Address) -> None:
        self.address = address
        settings = sorted(item for item in os.environ.items() if item[0].startswith(_SETTINGS))
        # Many signed URLs of one server share a client: the query goes with each request.
        self._key = tokenize(vars(replace(address, query="")), settings)

    @property
    def client(self) -> Any:
        key = os.getpid(), self._key
        with _locks.setdefault(os.getpid(), threading.Lock()):
            if key not in _clients:
                _clients[key] = self._connect()
        return _clients[key].for_address(self.address)

    def attempt(self, path: str, action: Callable[[Any], _Result]) -> _Result:
        """Runs `action(client)`, again after failures that may pass. Errors name `path`."""
        client = self.client
        patience = Patience(client, path)
        while True:
            try:
                return action(client)
            except Exception as error:
                patience.endure(error)

    def change(self, path: str, action: Callable[[Any, Retry], object]) -> None:
        """Attempts `action(client, retry)`, which an interrupt ends only between requests."""

        def retry(request: Callable[[], Any]) -> Any:
            pause()
            return self.attempt(path, lambda _: request())

        stoppably(lambda _: self.attempt(path, lambda client: action(client, retry)), [path])

    def _connect(self) -> Client:
        address = self.address
        kind = _KINDS.get(address.server.partition(":")[0], _ANY_OTHER)
        import_extra(kind.library, kind.extra)
        module = importlib.import_module(f"{__package__}.{kind.module}")
        try:
            client: Client = getattr(module, kind.client)(address)
        except Error:
            raise
        except Exception as error:
            cause = without_secrets(str(error), address) or type(error).__name__
            raise UsageError(f"{address.server}: cannot set up this store: {cause}.") from None
        return client
