"""All-or-nothing outputs: written under hidden names, and renamed when complete."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from tfrkit._errors import StorageError, UsageError
from tfrkit._storage.base import File, Folder, Sink, StorageOptions, join, split_name
from tfrkit._storage.commit import (
    check_replaceable,
    exists_error,
    install,
    missing_folders,
    remove_sidecars,
    temporary_name,
)
from tfrkit._storage.files import locate
from tfrkit._storage.local import standard_output
from tfrkit._storage.names import ShardSet, parse_shard_set
from tfrkit._storage.pipes import PipeSink

if TYPE_CHECKING:
    from typing_extensions import Self


class _Transaction(ABC):
    """Commits on a clean exit from `with`, and aborts on an exception."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        overwrite: bool,
        storage_options: StorageOptions,
        inputs: Sequence[File],
    ) -> None:
        self.store, self.path = locate(path, storage_options)
        if not self.path:
            raise UsageError("the output's name is empty.")
        if self.store.read_only:
            raise UsageError(f"{self.path}: a web address can be read, but not written.")
        # The final names, after the commit.
        self.paths: tuple[str, ...] = ()
        self._overwrite, self._inputs = overwrite, inputs
        self._sinks: list[Sink] = []
        self._made: list[str] = []
        self._ended, self._process = False, os.getpid()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None:
            self.commit()
        else:
            self.abort()

    def commit(self) -> None:
        if self._ended:
            return
        try:
            self.store.map(Sink.close, self._sinks)
            self.paths = tuple(self._install())
            above = {split_name(folder.rstrip("/"))[0] for folder in self._made}
            self.store.sync(above)
        except BaseException:
            self.abort()
            raise
        self._ended = True

    def abort(self) -> None:
        """A forked child that unwinds through its parent's `with` leaves the files alone."""
        if self._ended or os.getpid() != self._process:
            return
        self._ended = True
        for sink in self._sinks:
            sink.discard()
        with suppress(StorageError):  # What caused the abort is the error to report.
            self._remove_temporaries()
            for folder in self._made:
                self.store.remove_folder(folder)

    def _make_folder(self, folder: str) -> None:
        if missing := missing_folders(self.store, folder):
            self._made[:0] = missing
            self.store.make_folder(folder)

    @abstractmethod
    def _install(self) -> Sequence[str]: ...

    @abstractmethod
    def _remove_temporaries(self) -> None: ...


class Output(_Transaction):
    """One file, `-` for standard output, or a shard set.

    `OUT@N` has N shards, of which any not opened are empty. With `sharded`, a plain name stands
    for a set of as many shards as are opened.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        storage_options: StorageOptions = None,
        inputs: Sequence[File] = (),
        sharded: bool = False,
    ) -> None:
        super().__init__(path, overwrite, storage_options, inputs)
        self._folder, self._name = split_name(self.path)
        if not self._name:
            raise UsageError(f"{self.path} is a folder: give a file's name.")
        found = standard_output() if self.path == "-" else self.store.find(self.path)
        # A descriptor is written in place, even where the shell has pointed it at a file.
        is_descriptor = self.path in ("-", "/dev/stdout") or self.path.startswith("/dev/fd/")
        self.is_pipe = is_descriptor or (isinstance(found, File) and found.is_pipe)
        if is_descriptor and isinstance(found, File) and not found.is_pipe:
            check_replaceable([found], inputs, overwrite=True)
        if self.is_pipe and sharded:
            raise UsageError(f"{self.path}: shards cannot be written to a pipe.")
        parsed = None if isinstance(found, File) else parse_shard_set(self._name)
        self.shard_count = parsed[1] if parsed else None
        self._set = parsed[0] if parsed else ShardSet(self._name) if sharded else None
        self._temporaries: dict[int, str] = {}
        self.replaced: list[str] = []
        if not self.is_pipe:
            self.replaced = [entry.path for entry in self._old_files()]
            self._make_folder(self._folder)

    def open(self, index: int = 0) -> Sink:
        """Starts a shard. Any number may be open at once."""
        if self.is_pipe:
            sink: Sink = PipeSink(self.path)
        else:
            # On the disk where it will stay, and never more widely readable than the old data.
            target = self._folder + self._shard_name(index, self.shard_count or 1)
            temporary = temporary_name(self.store.followed(target))
            self.adopt(index, temporary)
            sink = self.store.create(temporary, self.path)
            for old in self.replaced[:1]:
                self.store.inherit(temporary, old, writable=True)
        self._sinks.append(sink)
        return sink

    def adopt(self, index: int, temporary: str) -> None:
        """Takes as a shard what another process wrote with `store.create(temporary)`."""
        if index in self._temporaries:
            raise ValueError(f"shard {index} of {self.path} has been started already")
        self._temporaries[index] = temporary

    def _shard_name(self, index: int, count: int) -> str:
        return self._set.name(index, count) if self._set else self._name

    def _old_files(self) -> list[File | Folder]:
        """What the commit would replace, after checking that it may."""
        if self._set is None:
            old = [found] if (found := self.store.find(self.path)) else []
        else:
            old = [at for name, at in self.store.list(self._folder).items() if name in self._set]
        check_replaceable(old, self._inputs, overwrite=self._overwrite)
        return old

    def _install(self) -> Sequence[str]:
        if self.is_pipe:
            return [self.path]
        count = self.shard_count or max(self._temporaries, default=0) + 1
        unopened = [self.open(index) for index in range(count) if index not in self._temporaries]
        self.store.map(Sink.close, unopened)
        names = [self._shard_name(index, count) for index in range(count)]
        targets = [self._folder + name for name in names]
        old = [entry.name for entry in self._old_files()]
        finished = {self._temporaries[index]: target for index, target in enumerate(targets)}
        remove_sidecars(self.store, self._folder, {*old, *names})
        install(self.store, finished, [self._folder + name for name in old])
        return targets

    def _remove_temporaries(self) -> None:
        self.store.map(self.store.remove, self._temporaries.values())


class OutputFolder(_Transaction):
    """Files below one folder. With `overwrite` they replace files of the same names, no others."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        storage_options: StorageOptions = None,
        inputs: Sequence[File] = (),
    ) -> None:
        super().__init__(path, overwrite, storage_options, inputs)
        found = self.store.find(self.path)
        if self.path == "-" or isinstance(found, File):
            raise UsageError(f"{self.path} is not a folder: give a folder's name.")
        if found and not overwrite and self.store.list(self.path):
            raise exists_error(self.path)
        # A new folder is built beside its place, and appears in one step.
        self._is_new = found is None and self.store.has_folders
        self._place = self.store.followed(self.path.rstrip("/"))
        beside = self._place if self._is_new else join(self.path, "new")
        self._staging = temporary_name(beside)
        self._names: dict[str, None] = {}
        self._make_folder(self._staging)

    def open(self, relative_name: str) -> Sink:
        target = join(self.path, relative_name)
        if {"", ".", ".."} & set(relative_name.split("/")):
            raise UsageError(f"{relative_name!r} is not a name inside {self.path}.")
        if relative_name in self._names:
            raise UsageError(f"{target} would be written twice.")
        self._names[relative_name] = None
        temporary = join(self._staging, relative_name)
        if "/" in relative_name:
            self.store.make_folder(split_name(temporary)[0])
        if self._sinks and self._sinks[-1].is_complete:  # There may be millions.
            self._sinks.pop()
        self._sinks.append(sink := self.store.create(temporary, target))
        if not self._is_new:
            self.store.inherit(temporary, target, writable=True)
        return sink

    def _install(self) -> Sequence[str]:
        finished = {join(self._staging, name): join(self.path, name) for name in self._names}
        if self._is_new:
            inner = {name[:at] for name in self._names for at, c in enumerate(name) if c == "/"}
            self.store.sync([*finished, *(join(self._staging, name) for name in ("", *inner))])
            self.store.rename(self._staging, self._place)
            self.store.sync([split_name(self._place)[0]])
            return list(finished.values())
        folders: dict[str, set[str]] = {}
        for folder, name in map(split_name, finished.values()):
            folders.setdefault(folder, set()).add(name)
        old = {
            folder + name: entry
            for folder, names in folders.items()
            for name, entry in self.store.list(folder).items()
            if name in names
        }
        check_replaceable(old.values(), self._inputs, overwrite=self._overwrite)
        for folder, names in folders.items():
            self._make_folder(folder)
            remove_sidecars(self.store, folder, names)
        install(self.store, finished, list(old))
        self._remove_temporaries()
        return list(finished.values())

    def _remove_temporaries(self) -> None:
        self.store.remove_folder(self._staging, contents=True)
