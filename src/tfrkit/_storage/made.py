"""Folders of other layouts, whose records are not stored but made as they are read."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tfrkit._errors import Fault, UsageError
from tfrkit._storage.base import File, Store, Stream, split_name
from tfrkit._storage.inputs import NoSplitsError
from tfrkit._storage.tfds_folder import TfdsFolder
from tfrkit._tfds_info.info import new_info

if TYPE_CHECKING:
    from tfrkit._tfds_info.declaration import Declaration
    from tfrkit._tfds_info.splits import ShardSlice


class MadeFile(File):
    """Stands for `count` Examples that are made from `members`. Its `path` is its own."""

    # What reports give in place of a container.
    layout: str

    def __init__(self, path: str, members: Sequence[File], count: int) -> None:
        super().__init__(path, path, sum(file.size or 0 for file in members), path)
        self.members, self.count = members, count

    @abstractmethod
    def records(self, start: int, stop: int) -> Generator[bytes | Fault, None, None]:
        """For each record, its payload or why it is lost."""

    def open(self, offset: int = 0) -> Stream:
        raise self._not_stored()

    def read_range(self, offset: int, length: int) -> bytes:
        raise self._not_stored()

    def sibling(self, name: str) -> File | None:
        return None

    def _not_stored(self) -> UsageError:
        return UsageError(
            f"{self.path}: this needs records that are stored in files. `tfr convert` writes them."
        )


@dataclass(frozen=True)
class MadeFolder(TfdsFolder):
    """Looks like the TFDS folder that it could be converted to, so it has splits and slices."""

    shards: Mapping[str, MadeFile] = field(default_factory=dict, repr=False)
    small_files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    # If not, its one split has a name only because it must.
    has_splits: bool = True

    @classmethod
    def of(
        cls,
        store: Store,
        path: str,
        declaration: Declaration | None,
        splits: Mapping[str, Sequence[MadeFile]],
    ) -> MadeFolder:
        about = declaration.about if declaration else {}
        info = new_info(dataset_name(path), "1.0.0", about)
        shards: dict[str, MadeFile] = {}
        for split, files in splits.items():
            size = sum(file.size or 0 for file in files)
            info = info.with_split(split, [file.count for file in files], size)
            shards.update(zip(info.splits[split].shard_names, files, strict=True))
        return cls(path, info, store, (), shards, declaration.files() if declaration else {})

    def choose(
        self, split: str | None, count: Callable[[File], int] | None
    ) -> tuple[TfdsFolder, list[ShardSlice]]:
        try:
            return super().choose(split, count)
        except UsageError as error:
            if self.has_splits:
                raise
            raise NoSplitsError(str(error)) from None

    def read(self, name: str) -> bytes | None:
        return self.small_files.get(name)


def stored_files(files: Iterable[File]) -> list[File]:
    """The files that are really read for these."""
    return [
        each for file in files for each in (file.members if isinstance(file, MadeFile) else [file])
    ]


def dataset_name(folder: str) -> str:
    """The nearest thing to the folder's own name that TFDS accepts."""
    name = re.sub(r"\W+", "_", split_name(folder.rstrip("/"))[1], flags=re.ASCII).strip("_").lower()
    return name if name[:1].isalpha() else f"dataset_{name}".rstrip("_")
