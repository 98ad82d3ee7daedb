"""The formats that are folders. `jobs` runs them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tfrkit._errors import UsageError
from tfrkit._storage.base import File, Store, join, split_name
from tfrkit._storage.commit import exists_error, install
from tfrkit._storage.listing import files_below
from tfrkit._storage.names import is_hidden

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._tfds_info.declaration import Declaration
    from tfrkit._tools.convert.work import Finished, UnitFiles
    from tfrkit.tfds._declared import Declared

# The module and class of each.
FOLDER_TARGETS = {
    "tfds": ("tfrkit._tools.convert.to_tfds", "TfdsTarget"),
    "lerobot": ("tfrkit._tools.convert.to_lerobot", "LeRobotTarget"),
    "lerobot-v2.1": ("tfrkit._tools.convert.to_lerobot", "LeRobotTarget"),
}


def refuse_folder_keywords(name: str | None, fps: float | None) -> None:
    if name is not None or fps is not None:
        raise UsageError(f"--name and --fps need --to {'|'.join(FOLDER_TARGETS)}.")


@dataclass(frozen=True)
class Request:
    """What the user asked for. Every record that a target is given fits the declaration."""

    store: Store
    folder: str
    to: str
    name: str | None
    fps: float | None
    overwrite: bool
    splits: tuple[str, ...]
    declaration: Declaration

    def declared(self) -> Declared:
        """For `dataset_of`, with a unit's reader."""
        from tfrkit._storage.inputs import Inputs
        from tfrkit._storage.made import MadeFolder
        from tfrkit.tfds._declared import Declared

        folder = MadeFolder.of(self.store, self.folder, self.declaration, {})
        return Declared(folder, Inputs((), (), folder))

    def check_free(self) -> None:
        """A run that was stopped in `install` may have left empty folders."""
        for name, entry in () if self.overwrite else self.store.list(self.folder).items():
            files = [entry] if isinstance(entry, File) else files_below(self.store, entry.path)
            if not is_hidden(name) and next(iter(files), None):
                raise exists_error(self.folder)

    def install(
        self, files: Mapping[str, str], *, last: str, replacing: Sequence[str]
    ) -> list[str]:
        """Moves each location to its name in the folder, and gives the paths.

        The file named `last` is what makes the folder a dataset: the old one goes first and the
        new one comes last. All that was in the subfolders named in `replacing` goes.
        """
        self.check_free()
        store, marker = self.store, join(self.folder, last)
        targets = {location: join(self.folder, name) for name, location in files.items()}
        for folder in {split_name(target)[0] for target in targets.values()}:
            store.make_folder(folder)
        old = [
            file.path for name in replacing for file in files_below(store, join(self.folder, name))
        ]
        install(
            store,
            {location: target for location, target in targets.items() if target != marker},
            sorted(old, key=lambda path: path != marker),
            last=lambda: install(store, {files[last]: marker}, []),
        )
        return list(targets.values())


class FolderTarget(ABC):
    """Made in the driver, where it refuses what it cannot do, and then pickled for each task."""

    # About how many stored bytes of input make a unit.
    unit_bytes = 256 << 20

    def __init__(self, request: Request, reader: Reader) -> None:
        """`reader` has all the records to be written, for a target that must look ahead."""
        self.request = request

    @abstractmethod
    def write(self, reader: Reader, files: UnitFiles) -> Any:
        """Turns one unit's records, all of one split, into files. Gives what JSON can hold."""

    @abstractmethod
    def commit(self, units: Sequence[Finished], files: UnitFiles) -> Sequence[str]:
        """Makes the dataset of the units' files and any more, and gives the final paths.

        Units come in the order of the input. Files that are not moved are dropped.
        """
