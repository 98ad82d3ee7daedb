"""A hidden folder in which tasks write, each attempt under a name of its own.

Only the files that successful tasks report are given final names, so one that fails, is retried
or runs twice leaves no trace.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfrkit._errors import StorageError
from tfrkit._framing.shards import StartFile
from tfrkit._storage.base import Sink, Store, join, slashed, storage_error
from tfrkit._storage.commit import temporary_name

if TYPE_CHECKING:
    from tfrkit._native import Chunk


@dataclass(frozen=True)
class StagedFile:
    location: str
    records: int


class Staging:
    """Made by the driver, under the name that `hidden` gives. Messages call the files `shown`."""

    def __init__(
        self, store: Store, near: str, shown: str, hidden: Callable[[str], str] = temporary_name
    ) -> None:
        self.store, self._shown = store, shown
        # An executor has a working directory of its own.
        self.folder = hidden(near if store.is_remote else slashed(os.path.join(os.getcwd(), near)))
        store.make_folder(self.folder)

    def check_shared(self) -> None:
        if not self.store.is_remote and self.store.find(self.folder) is None:
            raise storage_error(
                self._shown,
                "an executor cannot see this folder. Write to a store or a shared disk",
            )

    def create(self) -> tuple[str, Sink]:
        """A new file, and its location."""
        self.check_shared()
        location = temporary_name(join(self.folder, "part"))
        return location, self.store.create(location, self._shown)

    def write(self, chunks: Iterable[Chunk], start_file: StartFile) -> StagedFile:
        location, sink = self.create()
        try:
            file, records = start_file(sink), 0
            for chunk in chunks:
                file.write(chunk)
                records += len(chunk)
            file.close()
        except BaseException:
            sink.discard()
            raise
        return StagedFile(location, records)

    def remove(self) -> None:
        with suppress(StorageError):  # Readers pass over it, and the job's own end matters more.
            self.store.remove_folder(self.folder, contents=True)
