"""From what a user typed to the shards to read, in order."""

from __future__ import annotations

import io
import os
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sized
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from tfrkit._errors import StorageError, UsageError, counted
from tfrkit._storage.base import (
    DeniedError,
    File,
    Folder,
    StorageOptions,
    Store,
    join,
    split_name,
    storage_error,
)
from tfrkit._storage.commit import UNFINISHED
from tfrkit._storage.files import locate
from tfrkit._storage.listing import Entries, glob, without_companions
from tfrkit._storage.names import ShardSet, absent_shards, is_pattern, parse_shard_set
from tfrkit._storage.pipes import standard_input
from tfrkit._storage.side_files import side_files

if TYPE_CHECKING:
    from tfrkit._storage.tfds_folder import TfdsFolder

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
# Takes a folder, and its own entries or, if the flag is set, all the files below it.
Recognise: TypeAlias = Callable[[Store, str, Entries, bool], "TfdsFolder | None"]
_NAMES_SHOWN = 5
# Where an iterable with no length is taken to be endless.
_MOST_PATHS = 1_000_000
_MOST_REPEATS = 10_000


class NoSplitsError(UsageError):
    """A split was asked of input that has none."""


@dataclass(frozen=True)
class Shard:
    """A file to read.

    In a TFDS folder, `start` and `stop` are the records that a slice takes, and `expected` is
    the count in dataset_info.json. `relative` is its path below the folder given, else its name.
    """

    file: File
    start: int = 0
    stop: int | None = None
    expected: int | None = None
    split: str | None = None
    relative: str = ""


@dataclass(frozen=True)
class Inputs:
    """`tfds` is set when all the shards come from one of `folders`, the datasets with splits."""

    shards: tuple[Shard, ...]
    missing: tuple[str, ...]
    tfds: TfdsFolder | None
    folders: tuple[TfdsFolder, ...] = ()

    @property
    def files(self) -> list[File]:
        return [shard.file for shard in self.shards]


def listed(paths: Paths) -> list[str | os.PathLike[str]]:
    if isinstance(paths, io.IOBase):
        raise UsageError("give a path or a URL, not an open file. Standard input is '-'.")
    return [paths] if isinstance(paths, str | bytes | os.PathLike) else list(finite(paths))


def finite(entries: Iterable[Any]) -> Iterator[Any]:
    if isinstance(entries, Sized):
        yield from entries
        return
    seen: Counter[str | None] = Counter()
    for number, entry in enumerate(entries, 1):
        name = os.fspath(entry) if isinstance(entry, str | os.PathLike) else None  # Pairs are one.
        seen[name] += 1
        if number > _MOST_PATHS or seen[name] > _MOST_REPEATS:
            raise UsageError(
                f"a source must be finite, but this {type(entries).__name__} had not ended after"
                f" {number:,} entries. Give a list, and read it once for each epoch."
            )
        yield entry


def find_inputs(
    paths: Paths,
    *,
    split: str | None = None,
    storage_options: StorageOptions = None,
    every_split: bool = False,
    allow_missing: bool = False,
    count: Callable[[File], int] | None = None,
    recognise: Recognise = lambda *_: None,
) -> Inputs:
    """Expands files, folders, globs, shard sets, TFDS folders, URLs and `-`.

    With `every_split`, no `split` means all of them. With `allow_missing`, shards that a set
    lacks are listed and not raised. `count` serves to slice a TFDS split that lists no lengths.
    `recognise` knows the folders of other layouts.
    """
    given = listed(paths)
    if not given or "" in given:
        raise UsageError("no input was given: the path, or the list of paths, is empty.")
    search = _Search("all" if split is None and every_split else split, count, recognise)
    places = [locate(path, storage_options) for path in given]
    slowest = max((store for store, _ in places), key=lambda store: store.is_remote)
    for place, found in zip(places, slowest.map(_find_exactly, places), strict=True):
        search.add(*place, found)
    if split is not None and not search.tfds:
        raise NoSplitsError(
            "a split can be chosen only from a TFDS folder, with a dataset_info.json."
        )
    if search.missing and not allow_missing:
        raise _missing_error(search.missing, len(search.shards))
    pipes = [shard.file.identity for shard in search.shards if shard.file.is_pipe]
    if len(set(pipes)) < len(pipes):
        raise UsageError("the same pipe is given twice, but can be read only once.")
    return Inputs(tuple(search.shards), tuple(search.missing), search.alone(), tuple(search.tfds))


def _find_exactly(place: tuple[Store, str]) -> File | Folder | None:
    store, location = place
    if location == "-":
        return standard_input()
    try:
        return store.find(location)
    except DeniedError:
        # A store may deny a name that does not exist, and yet allow the files that it stands for.
        if is_pattern(location) or parse_shard_set(split_name(location)[1]):
            return None
        raise


def _pass_over(entry: File | Folder, reason: str) -> None:
    warnings.warn(f"{entry.path}: passed over, as {reason}.", stacklevel=2)


def _absent(files: Iterable[File]) -> list[str]:
    folders: dict[str, list[str]] = {}
    for file in files:
        folders.setdefault(split_name(file.path)[0], []).append(file.name)
    return [folder + name for folder, names in folders.items() for name in absent_shards(names)]


def abridged(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _missing_error(missing: list[str], present: int) -> StorageError:
    first, *others = missing
    cause = "this shard is missing"
    if others:
        cause += f", as well as {abridged([split_name(path)[1] for path in others])}"
    if present:
        cause += f".\nUse --skip-damaged to read the {counted(present, 'shard')} that can be found"
    return storage_error(first, cause)


@dataclass
class _Search:
    """Gathers what each path stands for."""

    split: str | None
    count: Callable[[File], int] | None
    recognise: Recognise
    shards: list[Shard] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    tfds: list[TfdsFolder] = field(default_factory=list)

    def add(self, store: Store, location: str, found: File | Folder | None) -> None:
        folder, name = split_name(location)
        before = len(self.shards), len(self.missing), len(self.tfds)
        if found:
            self._add_entries(store, location, [found])
            cause = "this folder holds no data files"
        elif not is_pattern(name) and (shard_set := parse_shard_set(name)):
            matches = glob(store, folder) if is_pattern(folder) else []
            for each in [match.path for match in matches if isinstance(match, Folder)] or [folder]:
                self._add_shard_set(store, each, *shard_set)
            return
        elif is_pattern(location):
            self._add_entries(store, location, glob(store, location))
            cause = "no data files match this pattern"
        else:
            cause = store.not_found
        if before == (len(self.shards), len(self.missing), len(self.tfds)):
            raise storage_error(location, cause)

    def alone(self) -> TfdsFolder | None:
        if len(self.tfds) != 1 or any(shard.split is None for shard in self.shards):
            return None
        from tfrkit._storage.made import MadeFolder

        (folder,) = self.tfds
        return None if isinstance(folder, MadeFolder) and not folder.small_files else folder

    def _add_file(self, file: File) -> None:
        self.shards.append(Shard(file, relative=file.name))

    def _add_entries(self, store: Store, location: str, entries: list[File | Folder]) -> None:
        trees = [
            list(self._walk(store, entry, "", {})) if isinstance(entry, Folder) else [(entry, "")]
            for entry in entries
        ]
        items = [item for tree in trees for item, _ in tree]
        files = [item for item in items if isinstance(item, File)]
        passed = side_files(store, files, beside_shards=len(files) < len(items))
        if names := [
            file.path.removeprefix(join(location, "")) for file in files if file in passed
        ]:
            message = f"{location}: passed over, as not named like the records: {abridged(names)}."
            warnings.warn(message, stacklevel=2)
        for entry, tree in zip(entries, trees, strict=True):
            if isinstance(entry, Folder):
                below: Entries = {name: item for item, name in tree if isinstance(item, File)}
                is_open = not passed and len(below) == len(tree)
                if is_open and (made := self.recognise(store, entry.path, below, True)):
                    self._add_tfds(made, "")
                    continue
                kept = [
                    pair for pair in tree if not (isinstance(pair[0], File) and pair[0] in passed)
                ]
                self._add_folder(entry, kept)
            elif entry not in passed:
                self._add_file(entry)

    def _add_folder(self, entry: Folder, found: list[tuple[File | TfdsFolder, str]]) -> None:
        from tfrkit._storage.tfds_folder import newest_versions, only_dataset

        self.missing += _absent(item for item, _ in found if isinstance(item, File))
        versions = [item for item, _ in found if not isinstance(item, File)]
        newest = newest_versions(versions)
        if versions and len(versions) == len(found):
            self._add_tfds(only_dataset(entry.path, newest), "")
            return
        for item, relative in found:
            if isinstance(item, File):
                self.shards.append(Shard(item, relative=relative))
            elif item in newest:
                self._add_tfds(item, relative)

    def _walk(
        self, store: Store, folder: Folder, relative: str, seen: dict[Hashable, str]
    ) -> Iterator[tuple[File | TfdsFolder, str]]:
        from tfrkit._storage.tfds_folder import as_tfds_folder, is_unfinished

        if (first := seen.setdefault(folder.identity, folder.path)) != folder.path:
            _pass_over(folder, f"it is the same folder as {first}")
            return
        entries = store.list(folder.path)
        if tfds := (
            as_tfds_folder(store, folder.path, entries)
            or self.recognise(store, folder.path, entries, False)
        ):
            yield tfds, relative
            return
        visible = without_companions(store, entries)
        if visible and any(name[0] == "." and name.endswith(UNFINISHED) for name in entries):
            cause = "a conversion into this folder has not finished, so files may be missing."
            warnings.warn(f"{folder.path}: {cause}", stacklevel=2)
        for entry in visible:
            below = join(relative, entry.name)
            if isinstance(entry, File) and entry.is_pipe:
                _pass_over(entry, "it is a pipe or a device")
            elif isinstance(entry, File):
                yield entry, below
            elif is_unfinished(entry.name):
                _pass_over(entry, "TFDS never finished it")
            else:
                yield from self._walk(store, entry, below, seen)

    def _add_tfds(self, folder: TfdsFolder, relative: str) -> None:
        from tfrkit._storage.made import MadeFolder

        folder, slices = folder.choose(self.split, self.count)
        self.tfds.append(folder)
        names = [taken.shard_name for taken in slices]
        files = (
            [folder.shards[name] for name in names]
            if isinstance(folder, MadeFolder)
            else folder.store.files_named(folder.path, names)
        )
        for taken, file in zip(slices, files, strict=True):
            if file is None:
                self.missing.append(join(folder.path, taken.shard_name))
                continue
            below = join(relative, taken.shard_name)
            shard = Shard(file, taken.start, taken.stop, taken.length, taken.split, below)
            self.shards.append(shard)

    def _add_shard_set(self, store: Store, folder: str, shard_set: ShardSet, count: int) -> None:
        names = [shard_set.name(index, count) for index in range(count)]
        for name, file in zip(names, store.files_named(folder, names), strict=True):
            if file is None:
                self.missing.append(join(folder, name))
            else:
                self._add_file(file)
