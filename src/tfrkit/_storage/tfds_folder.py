"""Folders that TFDS wrote."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from tfrkit._errors import UsageError
from tfrkit._storage.base import File, Store, join, split_name, storage_error
from tfrkit._storage.listing import Entries
from tfrkit._storage.names import natural_order
from tfrkit._tfds_info.info import INFO_NAME, DatasetInfo, parse_info
from tfrkit._tfds_info.splits import ShardSlice, resolve_split

_VERSION = r"\d+\.\d+\.\d+"


@dataclass(frozen=True)
class TfdsFolder:
    """One version of one dataset, and the names of the splits chosen from it."""

    path: str
    info: DatasetInfo
    store: Store = field(repr=False)
    splits: tuple[str, ...] = ()

    def read(self, name: str) -> bytes | None:
        """A small file of the folder, such as features.json, if it is there."""
        found = self.store.find(join(self.path, name))
        return found.read() if isinstance(found, File) else None

    def choose(
        self, split: str | None, count: Callable[[File], int] | None
    ) -> tuple[TfdsFolder, list[ShardSlice]]:
        if split is None and len(self.info.splits) > 1:
            raise UsageError(
                f"{self.path} has several splits: {', '.join(self.info.splits)}. "
                "Choose one, or all, with --split (split= in Python)."
            )

        def length(name: str) -> int:
            (file,) = self.store.files_named(self.path, [name])
            if file is None or count is None:
                raise storage_error(join(self.path, name), "this shard is missing")
            return count(file)

        names, slices = resolve_split(
            self.info, "all" if split is None else split, count and length
        )
        return replace(self, splits=names), slices


def as_tfds_folder(store: Store, location: str, entries: Entries) -> TfdsFolder | None:
    file = entries.get(INFO_NAME)
    info = parse_info(file.read(), file.path) if isinstance(file, File) else None
    return TfdsFolder(location, info, store) if info else None


def is_unfinished(name: str) -> bool:
    """Whether this is the folder in which TFDS builds a version, by its old name or its new."""
    return bool(re.fullmatch(rf"{_VERSION}\.incomplete\w+|incomplete\.\w+_{_VERSION}", name))


def newest_versions(folders: Sequence[TfdsFolder]) -> list[TfdsFolder]:
    """Leaves out each folder that has a newer version of its dataset beside it."""
    datasets: dict[tuple[str, str], list[TfdsFolder]] = {}
    for folder in folders:
        above, name = split_name(folder.path)
        key = (above, folder.info.name) if re.fullmatch(_VERSION, name) else (folder.path, "")
        datasets.setdefault(key, []).append(folder)
    newest = []
    for (above, _), versions in datasets.items():
        newest.append(max(versions, key=lambda folder: natural_order(folder.path)))
        if len(versions) > 1:
            message = f"{above} holds several versions; reading {newest[-1].path}."
            warnings.warn(message, stacklevel=2)
    return newest


def only_dataset(path: str, folders: Sequence[TfdsFolder]) -> TfdsFolder:
    if len(folders) > 1:
        choices = "".join(f"\n  {folder.path}" for folder in folders)
        raise UsageError(f"{path} holds several TFDS datasets. Give one of them:{choices}")
    return folders[0]
