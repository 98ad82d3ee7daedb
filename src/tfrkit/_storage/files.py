"""From a path or URL to its store and its file."""

from __future__ import annotations

import os
import re

from tfrkit._storage.base import File, StorageOptions, Store, slashed
from tfrkit._storage.local import LocalFile, LocalSink, LocalStore
from tfrkit._storage.scratch import ScratchFile

__all__ = ["File", "locate", "locate_file", "on_disk", "spool"]


def locate(
    path: str | os.PathLike[str], storage_options: StorageOptions = None
) -> tuple[Store, str]:
    """The store that holds `path`, and the location that the store knows it by."""
    location = slashed(path)
    # Hadoop prints a URL that has no host with one slash.
    location = re.sub(r"^(file|hdfs|viewfs):/(?!/)", r"\1:///", location)
    if location.startswith("file://"):
        location = slashed(re.sub(r"^file://(localhost(?=/))?", "", location))
        has_drive = os.path.splitdrive(location[1:])[0].endswith(":")
        return LocalStore(), location[1:] if has_drive else location
    if re.match(r"[A-Za-z][\w+.-]+://", location):
        from tfrkit._storage.remote.store import remote_store

        return remote_store(location, storage_options)
    if location.startswith("~/"):
        location = os.path.expanduser(location)
    elif os.path.splitdrive(location)[0].endswith(":") and not os.path.isabs(location):
        location = os.path.abspath(location)  # `D:name` starts from that drive's own directory.
    return LocalStore(), slashed(location)


def locate_file(
    path: str | os.PathLike[str], storage_options: StorageOptions = None
) -> File | None:
    """The file at one exact path or URL, if there is one."""
    store, location = locate(path, storage_options)
    found = store.find(location)
    return found if isinstance(found, File) else None


class LocalCopy(LocalFile):
    """A temporary copy of a pipe or a remote file, which messages still call by its own path."""

    def __init__(self, source: File) -> None:
        scratch = ScratchFile()
        super().__init__(scratch.location, source.path, None, source.identity)
        with LocalSink(self.location, self.location) as sink:
            sink.writelines(source.blocks())
            self.size = sink.tell()
        self._scratch = scratch

    def sibling(self, name: str) -> None:
        return None


def on_disk(file: File) -> File:
    """For a library that opens paths itself: a file that is not local is copied."""
    return file if isinstance(file, LocalFile) else LocalCopy(file)


def spool(file: File) -> File:
    """A copy of a pipe that can be read again, under the same `path`. Other files are kept."""
    return LocalCopy(file) if file.is_pipe else file
