"""What every kind of index shares: where it lies, and what is said when it cannot be trusted."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from tfrkit._errors import Fault, StorageError
from tfrkit._storage.base import File, join
from tfrkit._storage.files import locate_file

if TYPE_CHECKING:
    from tfrkit._framing.parts import Framing
    from tfrkit._storage.inputs import Shard

STALE_ADVICE = "Run `tfr index --force`, and open the dataset again."
DAMAGED = "it is damaged"


class StaleError(Exception):
    """An index does not describe its file. The text says how that shows."""

    def fault(self, file: File, index_path: str) -> Fault:
        return Fault(file.path, None, None, None, f"the index {index_path} is stale: {self}")


def warn_stale(fault: Fault) -> None:
    warnings.warn(f"{fault}. It is not used; `tfr index --force` writes a new one.", stacklevel=2)


def index_files(shard: Shard, framing: Framing, suffix: str = ".idx") -> Iterator[File]:
    file = shard.file
    if file.size is None:
        return
    if framing.index_dir is not None:
        # Files of one name in several folders have their indexes in the same folders.
        for name in dict.fromkeys((shard.relative or file.name, file.name)):
            path = join(os.fsdecode(framing.index_dir), name + suffix)
            if found := locate_file(path, framing.storage_options):
                yield found
                break
    for name in (f".{file.name}{suffix}", file.name + suffix):
        found = None
        with suppress(StorageError):  # A store may deny what it does not have.
            found = file.sibling(name)
        if found:
            yield found
