"""What the client of each kind of store provides: single attempts, each with a timeout."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

# Runs one request, again after failures that may pass.
Retry: TypeAlias = Callable[[Callable[[], Any]], Any]
PART_BYTES = 1 << 23
# Progress shows only between parts, so a transfer is stalled when it falls below this rate.
_SLOWEST_BYTES_PER_SECOND = 1 << 16


@dataclass(frozen=True)
class Address:
    """All that a client is made from. `server` is `scheme://host`; `query` is a web address's."""

    server: str
    timeout: float
    options: Mapping[str, Any] = field(repr=False)
    login: str = field(default="", repr=False)
    query: str = field(default="", repr=False)
    ignore_etag: bool = False


@dataclass(frozen=True)
class Entry:
    """A file or folder as its server describes it. `version` changes when a file is replaced."""

    location: str
    name: str
    is_folder: bool = False
    size: int | None = None
    version: str | None = None
    has_ranges: bool = True


@dataclass(frozen=True)
class Body:
    """The answer to a read, from `offset`: a server may ignore the range that was asked for.

    `read` gives the next bytes, or none at the end. `size` and `version` are the whole file's;
    a client that is not told them with the bytes asks once the bytes are pinned or in hand.
    """

    read: Callable[[], bytes]
    close: Callable[[], object]
    offset: int
    size: int | None = None
    version: str | None = None


@dataclass(eq=False)
class Refusal(Exception):
    """A server's verdict, as an HTTP status. Its `reason` may repeat `secrets`, or ours."""

    status: int
    reason: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    secrets: Sequence[str] = ()

    def __str__(self) -> str:
        return f"status {self.status}"


class Client(ABC):
    """Reads. Its methods raise whatever the library below raises."""

    def __init__(self, address: Address) -> None:
        self.address = address

    @abstractmethod
    def describe(self, location: str) -> Entry: ...

    @abstractmethod
    def list(self, folder: str) -> list[Entry]: ...

    @abstractmethod
    def read(self, location: str, start: int, stop: int | None) -> Body: ...

    def for_address(self, address: Address) -> Client:
        """The client for an address that differs at most in its query."""
        return self

    def credentials_advice(self, status: int) -> str | None:
        """Where to put credentials, if it was for want of any that a request was refused."""
        return None

    def refusal(self, error: Exception) -> Refusal | None:
        """What a failure amounts to, or None if the server gave no verdict."""
        if isinstance(error, Refusal):
            return error
        kinds = {FileNotFoundError: 404, NotADirectoryError: 404, PermissionError: 403}
        found = (status for kind, status in kinds.items() if isinstance(error, kind))
        return next((Refusal(status, str(error)) for status in found), None)

    def deadline(self, size: int) -> float:
        """The seconds allowed for a request that carries `size` bytes."""
        return self.address.timeout + size / _SLOWEST_BYTES_PER_SECOND


class WritingClient(Client):
    """Also writes. Where folders are mere prefixes, `place` copies and the others do nothing.

    An operation of many requests gives each to `retry`, so that one failure does not repeat all.
    """

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        # Each upload holds some parts in memory.
        self.uploads = threading.Semaphore(8)

    @abstractmethod
    def upload(self, local: str, location: str, retry: Retry) -> None: ...

    @abstractmethod
    def place(self, source: str, target: str, retry: Retry) -> None:
        """Makes a file appear whole at `target`. The source may remain."""

    @abstractmethod
    def remove(self, location: str) -> None:
        """Removes a file or an empty folder."""

    def make_folder(self, folder: str) -> None:
        """Makes a folder and those above it."""
