"""The hidden folder in which a long job keeps its finished files, and a note for each unit.

A note is written after its files, so a unit counts as done only if all of it is. The format is in
docs/converting.md.
"""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from tfrkit._errors import DataError, StorageError, UsageError
from tfrkit._storage.base import File, Sink, Store, join, split_name
from tfrkit._storage.commit import missing_folders
from tfrkit.spark._staging import Staging

NOTE_VERSION = 1


@dataclass(frozen=True)
class Finished:
    """A unit that is done: its files by the names that it gave them, and what it returned."""

    split: str
    records: int
    files: dict[str, File]
    result: Any


class UnitFiles:
    """New files in the work folder. Any number of threads may make them."""

    shard_count: int | None = None

    def __init__(self, staging: Staging) -> None:
        self.locations: dict[str, str] = {}
        self._staging = staging
        self._sinks: list[Sink] = []

    def create(self, name: str) -> Sink:
        """The name is only a label. The caller closes the file."""
        self.locations[name], sink = self._staging.create()
        self._sinks.append(sink)
        return sink

    def open(self, index: int = 0) -> Sink:
        """As `Output.open`."""
        return self.create(str(index))

    def discard(self) -> None:
        for sink in self._sinks:
            sink.discard()


class Work:
    """The folder `place`/`job`. What other jobs left in `place` goes."""

    def __init__(self, store: Store, place: str, job: str, shown: str) -> None:
        self._store, self._place = store, place
        if store.list(place).keys() - {job}:
            message = f"{shown}: starting again, as an unfinished run had other inputs or flags."
            warnings.warn(message, stacklevel=2)
            store.remove_folder(place, contents=True)
        self._made = missing_folders(store, place)
        self._staging = Staging(store, join(place, job), shown, hidden=str)

    @contextmanager
    def new_files(self) -> Iterator[UnitFiles]:
        files = UnitFiles(self._staging)
        try:
            yield files
        except BaseException:
            files.discard()
            raise

    def note(self, unit: int, split: str, records: int, files: UnitFiles, result: Any) -> None:
        store = self._store
        store.sync(files.locations.values())
        stored = [split_name(location)[1] for location in files.locations.values()]
        found = store.files_named(self._staging.folder, stored)
        listed = {
            label: {"name": name, "size": file and file.size}
            for label, name, file in zip(files.locations, stored, found, strict=True)
        }
        note = {"split": split, "records": records, "files": listed, "result": result}
        location, sink = self._staging.create()
        with sink:
            sink.write(json.dumps({"version": NOTE_VERSION, **note}).encode())
        store.rename(location, join(self._staging.folder, _note_name(unit)))

    def finished(self, units: int) -> list[Finished | None]:
        """None for each unit that has no note, or whose files are not as it says."""
        listed = self._store.list(self._staging.folder)
        files = {name: entry for name, entry in listed.items() if isinstance(entry, File)}
        return list(self._store.map(lambda unit: read_note(unit, files), range(units)))

    def __enter__(self) -> Work:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Finished units are kept, unless the same job could only end in the same way."""
        with suppress(StorageError):  # Readers pass over it, and the job's own end matters more.
            may_go_on = error is not None and not isinstance(error, DataError | UsageError)
            if may_go_on and not all(
                name[0] == "." for name in self._store.list(self._staging.folder)
            ):
                return
            self._store.remove_folder(self._place, contents=True)
            for folder in self._made:
                self._store.remove_folder(folder)


def read_note(unit: int, files: dict[str, File]) -> Finished | None:
    try:
        note = json.loads(files[_note_name(unit)].read())
        listed = note["files"].items()
        found = {label: files[entry["name"]] for label, entry in listed}
        is_whole = all(found[label].size == entry["size"] for label, entry in listed)
        if note["version"] == NOTE_VERSION and is_whole:
            return Finished(note["split"], note["records"], found, note["result"])
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    return None


def _note_name(unit: int) -> str:
    return f"unit-{unit:05}.json"
