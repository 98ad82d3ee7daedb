"""The formats that are folders. `jobs` runs them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tfrkit._errors import UsageError
from tfrkit._storage.base import Store

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._tfds_info.declaration import Declaration
    from tfrkit._tools.convert.work import Finished, UnitFiles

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
