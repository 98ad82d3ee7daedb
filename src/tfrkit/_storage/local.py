"""Files and folders of this machine."""

from __future__ import annotations

import errno
import io
import os
import stat
from contextlib import suppress

from tfrkit._storage.base import (
    File,
    Folder,
    Sink,
    Store,
    Stream,
    join,
    naming,
    split_name,
    storage_error,
)
from tfrkit._storage.pipes import Pipe, identity_of


class _PositionedStream(Stream):
    """Keeps its own position, since the descriptor's is shared with any process forked from us."""

    def __init__(self, handle: io.FileIO, path: str, position: int) -> None:
        self._handle, self._path, self._position = handle, path, position

    def readinto(self, buffer: memoryview) -> int:
        try:
            count = os.preadv(self._handle.fileno(), [buffer], self._position)
        except OSError as error:
            raise storage_error(self._path, error) from error
        self._position += count
        return count

    def close(self) -> None:
        self._handle.close()


class LocalFile(File):
    def open(self, offset: int = 0) -> Stream:
        with naming(self.path):
            return _PositionedStream(io.FileIO(self.location), self.path, offset)

    def read_range(self, offset: int, length: int) -> bytes:
        try:
            descriptor = os.open(self.location, os.O_RDONLY)
            try:
                return _read_at(descriptor, offset, length)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise storage_error(self.path, error) from error

    def sibling(self, name: str) -> File | None:
        shown = join(split_name(self.path)[0], name)
        found = _find(join(split_name(self.location)[0], name), shown)
        return found if isinstance(found, LocalFile) else None


def _read_at(descriptor: int, offset: int, length: int) -> bytes:
    # The length may come from a damaged index, so the file's size bounds what is reserved.
    end = min(offset + length, os.lseek(descriptor, 0, os.SEEK_END))
    parts = []
    while offset < end and (part := os.pread(descriptor, min(end - offset, 1 << 30), offset)):
        parts.append(part)
        offset += len(part)
    return b"".join(parts)


class ScratchFile:
    """An empty file that its creator removes when it is collected, or at exit."""

    def __init__(self) -> None:
        import tempfile
        import weakref

        with naming("temporary file"):
            descriptor, self.location = tempfile.mkstemp(prefix="tfrkit-")
        os.close(descriptor)
        self.remove = weakref.finalize(self, _remove_scratch, self.location, os.getpid())

    def __getstate__(self) -> dict[str, str]:
        """A copy does not own the file."""
        return {"location": self.location}


def _remove_scratch(location: str, creator: int) -> None:
    if os.getpid() == creator:
        with suppress(OSError):
            os.remove(location)


class LocalSink(Sink):
    """Holds no handle between writes, so that thousands can be written at once."""

    def __init__(self, location: str, path: str) -> None:
        super().__init__()
        self._location, self._path = _anchored(location), path
        with naming(path):
            io.FileIO(location, "w").close()

    def _append(self, data: memoryview) -> None:
        with naming(self._path):
            # Without O_CREAT: a file that someone has removed must not start again half way.
            descriptor = os.open(self._location, os.O_WRONLY | os.O_APPEND)
            try:
                while data:
                    data = data[os.write(descriptor, data) :]
            finally:
                os.close(descriptor)


def _find(location: str, path: str) -> File | Folder | None:
    try:
        status = os.stat(location or ".")
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            return None
        raise storage_error(path, error) from error
    if stat.S_ISDIR(status.st_mode):
        return Folder(location, split_name(location.rstrip("/"))[1], identity_of(status))
    if stat.S_ISREG(status.st_mode):
        return LocalFile(_anchored(location), path, status.st_size, identity_of(status))
    return Pipe(location, path, identity_of(status))


def _anchored(location: str) -> str:
    """A location that outlives a change of directory. `abspath` would misread `link/..`."""
    return location if os.path.isabs(location) else join(os.getcwd(), location)


class LocalStore(Store):
    def find(self, location: str) -> File | Folder | None:
        return _find(location, location)

    def list(self, folder: str) -> dict[str, File | Folder]:
        names = []
        with naming(folder), suppress(FileNotFoundError, NotADirectoryError):
            names = os.listdir(folder or ".")
        return {name: self._entry(join(folder, name)) for name in names}

    def _entry(self, location: str) -> File | Folder:
        """A broken link is listed as a file, and fails when it is opened."""
        found = None
        with suppress(OSError):
            found = self.find(location)
        return found or LocalFile(location, location, None, location)

    def create(self, location: str, path: str | None = None) -> Sink:
        return LocalSink(location, path or location)

    def rename(self, source: str, target: str) -> None:
        with naming(target):
            os.replace(source, target)

    def remove(self, location: str) -> None:
        with naming(location), suppress(FileNotFoundError):
            os.remove(location)

    def make_folder(self, folder: str) -> None:
        with naming(folder):
            os.makedirs(folder or ".", exist_ok=True)

    def remove_folder(self, folder: str, *, contents: bool = False) -> None:
        with naming(folder), suppress(FileNotFoundError):
            if contents:
                import shutil

                shutil.rmtree(folder)
            elif not os.listdir(folder):
                os.rmdir(folder)
