"""The records of a `MadeFile`, by number."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from tfrkit._errors import DataError, Fault
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Part
from tfrkit._native import Chunk

if TYPE_CHECKING:
    from tfrkit._storage.inputs import Shard
    from tfrkit._storage.made import MadeFile


class MadeRecords:
    """A `Locator`."""

    def __init__(self, file: MadeFile) -> None:
        self._file = file
        self.origin = Origin(file.path, file.layout, record_type="example")

    def __len__(self) -> int:
        return self._file.count

    def read(self, first: int, stop: int) -> Chunk:
        payloads = []
        for record in self._file.records(first, stop):
            if isinstance(record, Fault):
                raise DataError(record.cause, record.path, record.record)
            payloads.append(record)
        return Chunk(payloads, self.origin, first)

    def part(self, shard: Shard, number: int) -> Part:
        return Part(replace(shard, start=number), number=number)
