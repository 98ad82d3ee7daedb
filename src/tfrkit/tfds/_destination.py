"""Makes finished shards splits of a TFDS folder, whoever wrote them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tfrkit._errors import StorageError, UsageError
from tfrkit._framing.frame import FRAMING_BYTES
from tfrkit._storage.base import File, Store, join, storage_error
from tfrkit._storage.commit import (
    check_replaceable,
    exists_error,
    install,
    remove_sidecars,
    temporary_name,
)
from tfrkit._storage.names import ShardSet
from tfrkit._storage.tfds_folder import TfdsFolder, as_tfds_folder
from tfrkit._storage.turns import turn_at
from tfrkit._tfds_info.declaration import Declaration
from tfrkit._tfds_info.info import INFO_NAME, DatasetInfo, new_info
from tfrkit.tfds._features import folder_features
from tfrkit.tfds._inference import declare

VERSION = r"(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}"
# What TFDS accepts, and the same in words.
_FORMS = {
    "name": (r"[A-Za-z]\w*", "a letter, and then letters, digits and underscores"),
    "version": (VERSION, "three numbers, such as 1.0.0"),
    "split": (r"(?!all$)[\w-]+", "letters, digits, underscores and hyphens, and not 'all'"),
}


@dataclass(frozen=True)
class FinishedShard:
    """A whole, uncompressed TFRecord file in the destination's store, under a hidden name."""

    location: str
    records: int


@dataclass(frozen=True)
class Destination:
    """Some splits of the folder that holds, or will hold, dataset_info.json."""

    store: Store
    folder: str
    name: str
    version: str
    splits: tuple[str, ...]
    overwrite: bool

    def __post_init__(self) -> None:
        splits = [("split", split) for split in self.splits]
        for argument, value in [("name", self.name), ("version", self.version), *splits]:
            pattern, words = _FORMS[argument]
            if not isinstance(value, str) or not re.fullmatch(pattern, value, re.ASCII):
                raise UsageError(f"{argument} must be {words}, not {value!r}.")

    def shard_stem(self, split: str) -> str:
        return f"{self.name}-{split}.tfrecord"

    def others(self) -> TfdsFolder | None:
        """The folder, if it has other splits. Refuses one that these may not go into."""
        return self._with_others(self._existing())

    def check_features(self, declaration: Declaration, others: TfdsFolder) -> None:
        if keys := declaration.differences(declare(folder_features(others))):
            raise UsageError(
                f"{self.folder}: its other splits declare {', '.join(map(repr, keys))} differently,"
                " or not at all. All the splits of a folder have the same features."
            )

    def commit(
        self, declaration: Declaration, shards: Mapping[str, Sequence[FinishedShard]]
    ) -> list[str]:
        """Renames the shards, lists their splits, and returns their names. The folder must exist.

        A failure leaves the folder as it was, though the new shards may be gone. A kill leaves the
        other splits as they were, and these as they were, whole, or not listed.
        """
        sizes = {split: sum(self.store.map(self._payload_bytes, shards[split])) for split in shards}
        with turn_at(self.store, self.folder):
            old = self._existing()
            if others := self._with_others(old):
                self.check_features(declaration, others)
                info, files = others.info.without(*self.splits), {}
            else:
                kept = old.info.about() if old and old.info.name == self.name else {}
                about = {**kept, **declaration.about}
                info, files = new_info(self.name, self.version, about), declaration.files()
            finished: dict[str, str] = {}
            for split, own in shards.items():
                info = info.with_split(split, [shard.records for shard in own], sizes[split])
                locations = [shard.location for shard in own]
                finished.update(zip(locations, info.splits[split].shard_names, strict=True))
            staged = {temporary_name(self._at(name)): name for name in files}
            try:
                for location, name in staged.items():
                    self._write(location, name, files[name])
                self._install(finished | staged, info, old.info if old else None)
            except BaseException:
                with suppress(StorageError):
                    self.store.map(self.store.remove, staged)
                raise
        return list(map(self._at, finished.values()))

    def _install(
        self, finished: dict[str, str], info: DatasetInfo, old: DatasetInfo | None
    ) -> None:
        """`finished` has the name in the folder for each location."""
        old_splits = [old.splits[name] for name in self.splits if old and name in old.splits]
        names = {*finished.values(), *(name for split in old_splits for name in split.shard_names)}
        sets = [ShardSet(self.shard_stem(split)) for split in self.splits]
        names |= {name for name in self.store.list(self.folder) for each in sets if name in each}
        replaced = [file for file in self.store.files_named(self.folder, sorted(names)) if file]
        check_replaceable(replaced, (), overwrite=self.overwrite)
        remove_sidecars(self.store, self.folder, names)
        try:
            if old and old_splits:  # Their counts must never be taken for those of the new shards.
                self._put_info(old.without(*self.splits))
            install(
                self.store,
                {location: self._at(name) for location, name in finished.items()},
                [file.location for file in replaced],
                last=lambda: self._put_info(info),
            )
        except BaseException:
            if old and old_splits:
                with suppress(StorageError):
                    self._put_info(old)
            raise

    def _existing(self) -> TfdsFolder | None:
        if self.folder == "-" or isinstance(self.store.find(self.folder), File):
            raise UsageError(f"{self.folder} is not a folder: give a folder's name.")
        entries = self.store.list(self.folder)
        found = as_tfds_folder(self.store, self.folder, entries)
        if found is None and INFO_NAME in entries:
            raise UsageError(f"{self._at(INFO_NAME)} is not that of TFDS: choose another folder.")
        for split in self.splits:
            if found and split in found.info.splits and not self.overwrite:
                raise exists_error(f"{self.folder}: the split {split!r}")
        return found

    def _with_others(self, found: TfdsFolder | None) -> TfdsFolder | None:
        if found is None or not found.info.splits.keys() - {*self.splits}:
            return None
        theirs = found.info.name, found.info.version, found.info.file_format
        if theirs != (self.name, self.version, "tfrecord"):
            raise UsageError(
                "{} holds {} {} as {} files, so it cannot take a split of {} {} as tfrecord"
                " files.".format(self.folder, *theirs, self.name, self.version)
            )
        return found

    def _payload_bytes(self, shard: FinishedShard) -> int:
        file = self.store.find(shard.location)
        if not isinstance(file, File) or file.size is None:
            raise storage_error(shard.location, "this finished shard is missing")
        return file.size - FRAMING_BYTES * shard.records

    def _put_info(self, info: DatasetInfo) -> None:
        temporary = temporary_name(self._at(INFO_NAME))
        try:
            self._write(temporary, INFO_NAME, info.text)
            install(self.store, {temporary: self._at(INFO_NAME)}, [])
        except BaseException:
            with suppress(StorageError):
                self.store.remove(temporary)
            raise

    def _write(self, location: str, name: str, data: bytes) -> None:
        with self.store.create(location, self._at(name)) as sink:
            sink.write(data)

    def _at(self, name: str) -> str:
        return join(self.folder, name)
