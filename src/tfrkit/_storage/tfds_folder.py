"""Folders that TFDS wrote."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tfrkit._errors import UsageError
from tfrkit._storage.base import File, Store, join, split_name
from tfrkit._storage.listing import Entries
from tfrkit._storage.names import natural_order
from tfrkit._tfds_info.info import INFO_NAME, DatasetInfo, parse_info
from tfrkit._tfds_info.splits import Window, resolve_split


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

    def choose(self, split: str | None) -> tuple[TfdsFolder, list[Window]]:
        if split is None and len(self.info.splits) > 1:
            raise UsageError(
                f"{self.path} has several splits: {', '.join(self.info.splits)}. "
                "Choose one, or all, with --split (split= in Python)."
            )
        names, windows = resolve_split(self.info, "all" if split is None else split)
        return replace(self, splits=names), windows


def as_tfds_folder(store: Store, location: str, entries: Entries) -> TfdsFolder | None:
    file = entries.get(INFO_NAME)
    info = parse_info(file.read(), file.path) if isinstance(file, File) else None
    return TfdsFolder(location, info, store) if info else None


def newest_version(path: str, folders: Sequence[TfdsFolder]) -> TfdsFolder:
    """The one to read of the TFDS folders below `path`, which must be versions of one dataset."""
    datasets = {(split_name(folder.path)[0], folder.info.name) for folder in folders}
    versions = {folder.info.version for folder in folders}
    if len(datasets) > 1 or len(versions) < len(folders):
        choices = "".join(f"\n  {folder.path}" for folder in folders)
        raise UsageError(f"{path} holds several TFDS datasets. Give one of them:{choices}")
    newest = max(folders, key=lambda folder: natural_order(folder.info.version))
    if len(folders) > 1:
        warnings.warn(f"{path} holds several versions; reading {newest.path}.", stacklevel=2)
    return newest
