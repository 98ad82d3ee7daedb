"""Files and folders of this machine."""

from __future__ import annotations

import binascii
import errno
import io
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from tfrkit._storage.anchoring import working_directory
from tfrkit._storage.base import (
    File,
    Folder,
    Sink,
    Store,
    Stream,
    join,
    naming,
    slashed,
    split_name,
    storage_error,
)
from tfrkit._storage.commit import temporary_name
from tfrkit._storage.durability import sync
from tfrkit._storage.pipes import Pipe, identity_of
from tfrkit._storage.scratch import ScratchFile as ScratchFile  # Old pickles look for it here.

_BINARY = getattr(os, "O_BINARY", 0)
_END_BYTES = 1024
_SECONDS_TO_BE_CLOSED = 2
_CHANGED = "the file has changed since the dataset was opened. Open it again"


class _PositionedStream(Stream):
    """Keeps its own position, since the descriptor's is shared with any process forked from us."""

    def __init__(self, handle: io.FileIO, path: str, position: int) -> None:
        self._handle, self._path, self._position = handle, path, position

    def readinto(self, buffer: memoryview) -> int:
        try:
            if sys.platform == "win32":  # It has neither preadv nor fork.
                self._handle.seek(self._position)
                count = self._handle.readinto(buffer)
            else:
                count = os.preadv(self._handle.fileno(), [buffer], self._position)
        except OSError as error:
            raise storage_error(self._path, error) from error
        self._position += count
        return count

    def close(self) -> None:
        self._handle.close()


class LocalFile(File):
    """Offsets hold for the file as it was found, and as it grows. From its start, any is read."""

    # None for a file of our own, which nobody changes.
    _found: os.stat_result | None = None
    # A checksum of both ends of the bytes that were found, from the first time they were read.
    _ends: int | None = None

    @classmethod
    def found(cls, location: str, path: str, status: os.stat_result) -> LocalFile:
        file = cls(location, path, status.st_size, identity_of(status, location))
        file._found, file.version = status, (status.st_mtime_ns, status.st_size)
        return file

    def open(self, offset: int = 0) -> Stream:
        with naming(self.path):
            handle = io.FileIO(self.location)
            try:
                descriptor = handle.fileno()
                if not self._is_as_found(descriptor, os.fstat(descriptor)) and offset:
                    raise OSError(_CHANGED)
            except BaseException:
                handle.close()
                raise
        return _PositionedStream(handle, self.path, offset)

    def read_range(self, offset: int, length: int) -> bytes:
        try:
            descriptor = os.open(self.location, os.O_RDONLY | _BINARY)
            try:
                status = os.fstat(descriptor)
                if not self._is_as_found(descriptor, status):
                    raise OSError(_CHANGED)
                # The length may come from a damaged index, so the size bounds what is reserved.
                return _read_between(descriptor, offset, min(offset + length, status.st_size))
            finally:
                os.close(descriptor)
        except OSError as error:
            raise storage_error(self.path, error) from error

    def check_unchanged(self) -> None:
        self.read_range(0, 0)

    def _is_as_found(self, descriptor: int, now: os.stat_result) -> bool:
        if (found := self._found) is None:
            return True
        # A mounted bucket may give one file a new inode number, but not a new time as well.
        if now.st_ino != found.st_ino and now.st_ctime_ns != found.st_ctime_ns:
            return False
        has_grown = now.st_size > found.st_size
        if not has_grown and (now.st_mtime_ns, now.st_size) != self.version:
            return False
        if self._ends is None:
            self._ends = _checksum_of_ends(descriptor, found.st_size)
        # Only its bytes tell a file that was added to from one that was rewritten at more length.
        return not has_grown or self._ends == _checksum_of_ends(descriptor, found.st_size)

    def sibling(self, name: str) -> File | None:
        shown = join(split_name(self.path)[0], name)
        found = _find(join(split_name(self.location)[0], name), shown)
        return found if isinstance(found, LocalFile) else None


def _checksum_of_ends(descriptor: int, size: int) -> int:
    head = _read_between(descriptor, 0, min(size, _END_BYTES))
    return binascii.crc32(head + _read_between(descriptor, max(0, size - _END_BYTES), size))


def _seek_and_read(descriptor: int, length: int, offset: int) -> bytes:
    os.lseek(descriptor, offset, os.SEEK_SET)
    return os.read(descriptor, length)


# Windows lacks it. Elsewhere a second system call would slow the reading of a row by 6%.
_pread = getattr(os, "pread", _seek_and_read)


def _read_between(descriptor: int, offset: int, end: int) -> bytes:
    parts = []
    while offset < end and (part := _pread(descriptor, min(end - offset, 1 << 30), offset)):
        parts.append(part)
        offset += len(part)
    return b"".join(parts)


class LocalSink(Sink):
    """Holds no handle between writes, so that thousands can be written at once."""

    def __init__(self, location: str, path: str) -> None:
        super().__init__()
        self._location, self._path = location, path
        with naming(path):
            io.FileIO(location, "w").close()

    def _append(self, data: memoryview) -> None:
        with naming(self._path):
            # Without O_CREAT: a file that someone has removed must not start again half way.
            descriptor = os.open(self._location, os.O_WRONLY | os.O_APPEND | _BINARY)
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
        if error.errno in (errno.ENAMETOOLONG, errno.EINVAL):  # The latter is a glob on Windows.
            return None
        raise storage_error(path, error) from error
    if stat.S_ISDIR(status.st_mode):
        return Folder(path, split_name(path.rstrip("/"))[1], identity_of(status, location))
    if stat.S_ISREG(status.st_mode):
        return LocalFile.found(location, path, status)
    return Pipe(location, path, identity_of(status, location))


def standard_output() -> File | None:
    """The file at which the shell has pointed it, if any."""
    with suppress(OSError):
        if stat.S_ISREG((status := os.fstat(1)).st_mode):
            return LocalFile.found("-", "<stdout>", status)
    return None


def _displacing(location: str, action: Callable[[str], None]) -> None:
    """Removes or replaces a file. Windows refuses while it is read-only, or open, as it may be
    for a moment in another writer or a virus scanner."""
    deadline = time.monotonic() + _SECONDS_TO_BE_CLOSED
    while True:
        try:
            return action(location)
        except PermissionError as error:
            if os.name != "nt" or not os.path.isfile(location):
                raise
            if time.monotonic() > deadline:
                cause = "it is open in some program, or is not yours to change"
                raise PermissionError(error.errno, cause) from error
        if os.access(location, os.W_OK):
            time.sleep(0.02)
        else:
            os.chmod(location, stat.S_IWRITE)


class LocalStore(Store):
    """Relative locations start from the working directory in which the store was made."""

    _directory = ""

    def __init__(self) -> None:
        self._directory = working_directory()

    def _absolute(self, location: str) -> str:
        """`abspath` would misread `link/..`."""
        return slashed(os.path.join(self._directory, location)) or "."

    def find(self, location: str) -> File | Folder | None:
        return _find(self._absolute(location), location)

    def list(self, folder: str) -> dict[str, File | Folder]:
        names = []
        with naming(folder), suppress(FileNotFoundError, NotADirectoryError):
            names = os.listdir(self._absolute(folder))
        return {name: self._entry(join(folder, name)) for name in names}

    def _entry(self, location: str) -> File | Folder:
        """A broken link is listed as a file, and fails when it is opened."""
        found = None
        with suppress(OSError):
            found = self.find(location)
        return found or LocalFile(self._absolute(location), location, None, location)

    def create(self, location: str, path: str | None = None) -> Sink:
        return LocalSink(self._absolute(location), path or location)

    def rename(self, source: str, target: str) -> None:
        with naming(target):
            try:
                self._replace(source, target)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                self._move_to_other_disk(source, target)

    def _replace(self, source: str, target: str) -> None:
        _displacing(self._absolute(target), partial(os.replace, self._absolute(source)))

    def _move_to_other_disk(self, source: str, target: str) -> None:
        import shutil

        beside = temporary_name(target)
        try:
            self.create(beside, target).close()
            self.inherit(beside, source, writable=True)
            shutil.copyfile(self._absolute(source), self._absolute(beside))
            self.inherit(beside, source)
            self.sync([beside])
            self._replace(beside, target)
        finally:
            self.remove(beside)
        self.remove(source)

    def remove(self, location: str) -> None:
        with naming(location), suppress(FileNotFoundError):
            _displacing(self._absolute(location), os.remove)

    def make_folder(self, folder: str) -> None:
        with naming(folder):
            os.makedirs(self._absolute(folder), exist_ok=True)

    def remove_folder(self, folder: str, *, contents: bool = False) -> None:
        with naming(folder), suppress(FileNotFoundError):
            if contents:
                import shutil

                shutil.rmtree(self._absolute(folder))
            elif not os.listdir(self._absolute(folder)):
                os.rmdir(self._absolute(folder))

    def followed(self, location: str) -> str:
        link = self._absolute(location)
        # A device must never be renamed over.
        if os.path.islink(link) and not isinstance(self.find(location), Pipe):
            return slashed(os.path.realpath(link))
        return location

    def inherit(self, location: str, old: str, *, writable: bool = False) -> None:
        new = self._absolute(location)
        # Only root may give a file away, and some file systems have no owners or modes.
        with suppress(OSError):
            status = os.stat(self._absolute(old))
            if hasattr(os, "chown"):
                with suppress(OSError):
                    os.chown(new, -1, status.st_gid)
                    os.chown(new, status.st_uid, -1)
            os.chmod(new, status.st_mode & 0o777 | (0o600 if writable else 0))

    def sync(self, locations: Iterable[str]) -> None:
        sync([self._absolute(location) for location in locations])
