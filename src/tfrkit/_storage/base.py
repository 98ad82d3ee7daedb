"""What every kind of storage offers: files to read, and a store to list and change.

A location is a local path or a URL. Passwords and signatures stay inside the store, so any
location may be shown. A local file's `location` is absolute, and its `path` is as it was given.
On Windows too, the parts of both are joined by `/`.
"""

from __future__ import annotations

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from tfrkit._errors import Error, StorageError, UsageError

if TYPE_CHECKING:
    from typing_extensions import Self

StorageOptions: TypeAlias = Mapping[str, Any] | None
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class NotFoundError(StorageError):
    """A server says that there is no such thing."""


class DeniedError(StorageError):
    """A server refuses the credentials, or their absence."""


def storage_error(
    path: str, cause: str | OSError, kind: type[StorageError] = StorageError
) -> StorageError:
    if isinstance(cause, OSError):
        text = cause.strerror or str(cause)
        cause = text[:1].lower() + text[1:]
    error = kind(f"{path}: {cause}.")
    error.path = path
    return error


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Turns an OSError into a StorageError that names `path`."""
    try:
        yield
    except Error:
        raise
    except OSError as error:
        raise storage_error(path, error) from error


def slashed(path: str | os.PathLike[str]) -> str:
    """A path or URL as text, with `/` for each of Windows' separators."""
    text = os.fsdecode(path)
    return text if _is_url(text) else text.replace(os.path.sep, "/")


def _is_url(text: str) -> bool:
    return text.find("://") > 1  # One letter is a drive.


def join(folder: str, name: str) -> str:
    # A name may come from a dataset, and must not lead out of its folder.
    if os.path.sep == "\\" and "\\" in name and not _is_url(folder):
        raise UsageError(f"{folder}: on Windows, no file can be named {name}.")
    return folder + name if not folder or folder.endswith("/") else f"{folder}/{name}"


def split_name(location: str) -> tuple[str, str]:
    """The folder, which is empty or ends in a slash, and the last part."""
    folder, slash, name = location.rpartition("/")
    return folder + slash, name


class Stream(ABC):
    """The bytes of a file, in order."""

    @abstractmethod
    def readinto(self, buffer: memoryview) -> int:
        """Takes what has arrived, waiting only if nothing has. 0 is the true end of the file."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class File(ABC):
    """Something to read. It holds no handle, so it can be pickled and used after a fork."""

    is_pipe = False
    # Differs between two findings of the file if its contents do. None where that is not known.
    version: Hashable = None

    def __init__(self, location: str, path: str, size: int | None, identity: Hashable) -> None:
        self.location = location
        self.path = path
        self.name = split_name(path)[1]
        self.size = size
        # Equal for two names of one file.
        self.identity = identity

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.path!r})"

    @abstractmethod
    def open(self, offset: int = 0) -> Stream: ...

    @abstractmethod
    def read_range(self, offset: int, length: int) -> bytes:
        """Short only at the end of the file. Any number of threads may call it at once."""

    @abstractmethod
    def sibling(self, name: str) -> File | None:
        """The file of that name in the same folder, if there is one."""

    def check_unchanged(self) -> None:  # noqa: B027
        """Raises if offsets found earlier may not hold. A read from an offset does so itself."""

    def rewinding(self) -> AbstractContextManager[object]:
        """Whatever is read within this can be read again, also from a pipe."""
        return nullcontext()

    def prefetch(self) -> None:  # noqa: B027
        """A hint that the file will soon be read from its start."""

    def blocks(self) -> Iterator[bytes]:
        buffer = memoryview(bytearray(1 << 20))
        with self.open() as stream:
            while count := stream.readinto(buffer):
                yield bytes(buffer[:count])

    def read(self) -> bytes:
        """The whole of a small file."""
        return b"".join(self.blocks())


@dataclass(frozen=True)
class Folder:
    path: str
    name: str
    identity: Hashable


class Sink(io.BufferedIOBase):
    """A file being written. It is complete once `close` has returned."""

    _BUFFER_BYTES = 1 << 15

    def __init__(self) -> None:
        self._pending = bytearray()
        self._position = 0
        self._discarded = False
        self._failure: BaseException | None = None

    @abstractmethod
    def _append(self, data: memoryview) -> None: ...

    def _finish(self) -> None:
        """Runs once, after the last bytes."""

    @property
    def is_complete(self) -> bool:
        return self.closed and self._failure is None

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        if self.closed:
            raise ValueError("write to a closed file")
        view = memoryview(data)
        self._position += view.nbytes
        if view.nbytes < self._BUFFER_BYTES:
            self._pending += view
            if len(self._pending) >= self._BUFFER_BYTES:
                self.flush()
        else:
            self.flush()
            self._do(self._append, view.cast("B"))
        return view.nbytes

    def flush(self) -> None:
        pending, self._pending = self._pending, bytearray()
        if pending:
            self._do(self._append, memoryview(pending))

    def close(self) -> None:
        if not self.is_complete:
            super().close()
            self._do(self._finish)

    def _do(self, step: Callable[..., None], *arguments: memoryview) -> None:
        """After one step has failed all do, so that a file with a gap is never completed."""
        if self._discarded:
            return
        if self._failure:
            raise self._failure
        try:
            step(*arguments)
        except BaseException as error:
            self._failure = error
            raise

    def discard(self) -> None:
        """Gives the file up. Writers that still add a trailer write to nowhere."""
        self._discarded = True

    def __del__(self) -> None:
        """Unlike other files, one that is merely forgotten is not completed."""


class Store(ABC):
    """A file system. It can be pickled, and its failures are StorageErrors."""

    # Whether a folder is a thing that can be renamed in one step, and not just a prefix.
    has_folders = True
    is_remote = False
    read_only = False
    not_found = "no such file or directory"

    @abstractmethod
    def find(self, location: str) -> File | Folder | None: ...

    @abstractmethod
    def list(self, folder: str) -> dict[str, File | Folder]:
        """A folder's entries by name; none if it does not exist."""

    @abstractmethod
    def create(self, location: str, path: str | None = None) -> Sink:
        """Starts a file in a folder that exists. Messages call it `path`."""

    @abstractmethod
    def rename(self, source: str, target: str) -> None:
        """Replaces a file at `target` in one step."""

    @abstractmethod
    def remove(self, location: str) -> None:
        """Removes a file, if it exists."""

    @abstractmethod
    def make_folder(self, folder: str) -> None:
        """Makes a folder and those above it, if they do not exist."""

    @abstractmethod
    def remove_folder(self, folder: str, *, contents: bool = False) -> None:
        """Removes a folder if it exists, and is empty or `contents` may go too."""

    def followed(self, location: str) -> str:
        """Where a file that is written to `location` belongs: a link's target, or else there."""
        return location

    def inherit(self, location: str, old: str, *, writable: bool = False) -> None:  # noqa: B027
        """Gives a file the permissions of `old`, if that exists."""

    def sync(self, locations: Iterable[str]) -> None:  # noqa: B027
        """Waits until these files and folders would outlast a loss of power."""

    def files_named(self, folder: str, names: Sequence[str]) -> Sequence[File | None]:
        """The file behind each name below a folder, or None where there is none."""
        found = self.map(self.find, [join(folder, name) for name in names])
        return [entry if isinstance(entry, File) else None for entry in found]

    def map(self, action: Callable[[_Item], _Result], items: Iterable[_Item]) -> Sequence[_Result]:
        """Finishes an action on each item; at once, where each has to wait for a server."""
        return [action(item) for item in items]
