"""Checks what records hold, once their payloads are known to decode."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from tfrkit._dataset.reader import Reader
from tfrkit._errors import DataError, Fault, StorageError, counted
from tfrkit._framing.parts import Framing
from tfrkit._native import BadRecord, Chunk
from tfrkit._records.base import FeatureType, RecordType, Row
from tfrkit._schema.schema import Schema
from tfrkit._storage.base import join
from tfrkit._storage.inputs import Shard
from tfrkit._storage.tfds_folder import TfdsFolder
from tfrkit._tfds_info.features import FEATURES_NAME
from tfrkit._tools.verify.contents import Contents
from tfrkit._tools.verify.declared import DeclaredCheck
from tfrkit._tools.verify.departures import Departures, SchemaCheck
from tfrkit._tools.verify.findings import MOST_LISTED, Findings, Place, Remedy
from tfrkit.tfds._declared import Declared
from tfrkit.tfds._stored import step_indexes


@dataclass
class Misfits:
    """Of some records of one file. `faults` holds the first of the `count` that there are."""

    count: int = 0
    faults: list[Fault] = field(default_factory=list)
    contents: Contents = field(default_factory=Contents)
    departures: Departures = field(default_factory=Departures)

    def add(self, fault: Fault) -> None:
        self.count += 1
        if len(self.faults) < MOST_LISTED:
            self.faults.append(fault)

    def merge(self, other: Misfits) -> None:
        self.count += other.count
        self.faults += other.faults[: MOST_LISTED - len(self.faults)]
        self.contents.merge(other.contents)
        self.departures.merge(other.departures.values())

    def listed(self, path: str) -> list[Fault]:
        """Call it once, after the file's last record."""
        for fault in self.contents.strangers():
            self.add(fault)
        faults = sorted(self.faults, key=lambda fault: fault.record or 0)
        if unlisted := self.count - len(faults):
            cause = f"{counted(unlisted, 'more fault')} in what its features hold"
            faults.append(Fault(path, None, None, None, cause))
        return faults


@dataclass(frozen=True)
class RecordCheck:
    """Any number of threads may use one at once."""

    deep: bool
    schema: SchemaCheck | None
    declared: DeclaredCheck | None

    def stale(self, shard: Shard, framing: Framing) -> list[Fault]:
        """Of its step indexes."""
        if not (self.declared and self.declared.declared.steps):
            return []
        indexes = step_indexes(shard, framing, self.declared.declared, fully=True)
        return [index for index in indexes if isinstance(index, Fault)]

    def misfits(self, record_type: RecordType, chunk: Chunk, bad: list[int]) -> Misfits:
        """`bad` has the indices of the records that do not decode."""
        found = Misfits()
        for before, stop in pairwise([-1, *bad, len(chunk)]):
            if run := chunk[before + 1 : stop]:
                self._check(record_type, run, found)
        return found

    def _check(self, record_type: RecordType, chunk: Chunk, found: Misfits) -> None:
        if self.schema:
            found.departures.merge(self.schema.departures(record_type, chunk))
        for index, row in enumerate(
            _rows(record_type, chunk) if self.deep or self.declared else ()
        ):
            origin, number, offset = chunk.place(index)
            place = origin.path, number, offset
            causes = (
                [row]
                if isinstance(row, str)
                else self._causes(record_type, place, row, found.contents)
            )
            for cause in causes:
                found.add(Fault(*place, None, cause))

    def _causes(
        self, record_type: RecordType, place: Place, row: Row, contents: Contents
    ) -> Iterator[str]:
        if self.declared and record_type.name == "example":
            yield from self.declared.misfits(dict(row))
        elif self.declared:
            yield f"it reads as {record_type.name}, but features.json describes Examples"
        if self.deep:
            if isinstance(record_type, FeatureType) and record_type.sequence:
                lists = row["feature_lists"].items()
                row = row["context"] | {
                    f"{name} (list)" if name in row["context"] else name: steps
                    for name, steps in lists
                }
            stored = self.declared.declared.stored if self.declared else {}
            yield from contents.misfits(place, row, stored)


def _rows(record_type: RecordType, chunk: Chunk) -> Iterator[Row | str]:
    """In place of a row that cannot be made, the cause."""
    try:
        yield from record_type.rows(chunk)
    except BadRecord as bad:
        if len(chunk) == 1:
            yield bad.args[1]
        else:
            yield from (
                row for at in range(len(chunk)) for row in _rows(record_type, chunk[at : at + 1])
            )


def record_checks(
    reader: Reader, overall: Findings, *, deep: bool, schema: Schema | None
) -> Iterator[RecordCheck]:
    """One for each of the reader's parts. A features.json at fault is told of in `overall`."""
    inputs, by_schema = reader.inputs, SchemaCheck(schema) if schema else None
    folders = [inputs.tfds] if inputs.tfds else inputs.folders
    if reader.options.record not in ("auto", "example"):
        folders = ()
    declared = {folder.path: _declared(folder, reader, overall, deep) for folder in folders}
    for part in reader.parts:
        path, is_listed = part.shard.file.path, part.shard.split is not None
        homes = [home for home in declared if inputs.tfds or (is_listed and path.startswith(home))]
        yield RecordCheck(deep, by_schema, declared[max(homes, key=len)] if homes else None)


def _declared(
    folder: TfdsFolder, reader: Reader, overall: Findings, deep: bool
) -> DeclaredCheck | None:
    path = join(folder.path, FEATURES_NAME)
    try:
        found = Declared(folder, reader.inputs)
        return DeclaredCheck(found, deep=deep) if found.leaves else None
    except StorageError as error:
        overall.add_unreadable(path, error)
    except DataError as error:
        overall.add(path, error.cause.removeprefix(f"{path}: "), Remedy.BAD_DECLARATION)
    return None
