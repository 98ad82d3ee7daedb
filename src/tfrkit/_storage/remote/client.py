"""What the client of each kind of store provides: single attempts, each with a timeout."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Address:
    """All that a client is made from. `server` is `scheme://host`; `query` is a web address's."""

    server: str
    timeout: float
    options: Mapping[str, Any] = field(repr=False)
    login: str = field(default="", repr=False)
    query: str = field(default="", repr=False)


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


class StatusError(Exception):
    """An HTTP status, without the server's words, which may repeat a secret."""

    def __init__(self, status: int) -> None:
        self.status = status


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

    def status(self, error: Exception) -> int | None:
        """The HTTP status that a failure amounts to, or None if the server gave no verdict."""
        if isinstance(error, StatusError):
            return error.status
        kinds = {FileNotFoundError: 404, NotADirectoryError: 404, PermissionError: 403}
        return next((status for kind, status in kinds.items() if isinstance(error, kind)), None)


class WritingClient(Client):
    """Also writes. Where folders are mere prefixes, `place` copies and the others do nothing."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        # Each upload holds some parts in memory.
        self.uploads = threading.Semaphore(8)

    @abstractmethod
    def upload(self, local: str, location: str) -> None: ...

    @abstractmethod
    def place(self, source: str, target: str) -> None:
        """Makes a file appear whole at `target`. The source may remain."""

    @abstractmethod
    def remove(self, location: str) -> None:
        """Removes a file or an empty folder."""

    def make_folder(self, folder: str) -> None:
        """Makes a folder and those above it."""
