"""The passes that count and measure a split while the page is in use."""

from __future__ import annotations

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from tfrkit._dataset.inference import tally_chunk
from tfrkit._dataset.reader import Reader
from tfrkit._dataset.statistics import accumulate
from tfrkit._errors import DataError, Error, Fault
from tfrkit._framing.containers.base import Locator
from tfrkit._framing.locating import locate
from tfrkit._framing.parts import Part
from tfrkit._native import BadRecord, Chunk
from tfrkit._records.base import FeatureType
from tfrkit._schema.schema import Schema
from tfrkit._schema.survey import Survey
from tfrkit._stats.report import Stats
from tfrkit._view.gaps import Gaps

_SECONDS_BETWEEN_SNAPSHOTS = 1.0


@dataclass(frozen=True)
class _Mark:
    """A place at which reading can start, and the number of the first record after it."""

    record: int
    part_index: int
    part: Part


class Totals:
    """One thread runs the passes, and any thread may look at what they have found so far."""

    def __init__(self, reader: Reader, missing: list[str]) -> None:
        self._reader = reader
        self._gaps = Gaps([part.shard.file.path for part in reader.parts], missing)
        self._marks = [_Mark(0, 0, part) for part in reader.parts[:1]]
        self._locator: Locator | None = None
        self.counts = [0] * len(reader.parts)
        self.is_counted = self.is_finished = False
        self.schema: Schema | None = None
        self.stats: Stats | None = None
        # Why a pass stopped early.
        self.error: str | None = None

    @property
    def damage(self) -> list[Fault]:
        """The reader has that of every split."""
        return self._gaps.own(self._reader.damage)

    def gaps(self) -> dict[int, list[Fault]]:
        """The damage by the number of the intact record after it, as far as they are counted."""
        return self._gaps.by_record()

    def names(self) -> set[str]:
        """Of the features found so far."""
        schema, stats = self.schema, self.stats
        measured = {name for name, found in stats.features.items() if found.count} if stats else ()
        return {*measured, *(schema.features | schema.feature_lists if schema else ())}

    def parts_from(self, record: int) -> tuple[list[Part], int]:
        """What to read to come to a record soonest, and the number of the first record in that."""
        if not self._marks:
            return [], 0
        mark = self._mark_for(record)
        return [mark.part, *self._reader.parts[mark.part_index + 1 :]], mark.record

    def start_for(self, record: int) -> int:
        return self._mark_for(record).record

    def _mark_for(self, record: int) -> _Mark:
        return self._marks[bisect_right(self._marks, record, key=lambda mark: mark.record) - 1]

    def count(self, must_stop: Callable[[], bool]) -> None:
        survey, index, records = Survey(), 0, 0
        parts, decoding = self._reader.parts, self._reader.decoding
        is_whole = isinstance(decoding.record_type, FeatureType)
        with self._noting_errors(), closing(self._reader.chunks(label="Counting")) as chunks:
            for chunk in chunks:
                if must_stop():
                    return
                self._gaps.place(self._reader.damage, records, chunk)
                index = self._part_index(chunk, index)
                self._mark(chunk, _Mark(records, index, parts[index]))
                self.counts[index] += len(chunk)
                records += len(chunk)
                is_whole = is_whole and self._add_to(survey, chunk)
            self._gaps.place(self._reader.damage, records, None)
            if is_whole:
                self.schema = survey.schema(decoding.record_type.name, sampled=False)
            self.is_counted = True

    def measure(self, must_stop: Callable[[], bool]) -> None:
        accumulator, due = None, 0.0
        with self._noting_errors(), closing(accumulate(self._reader)) as steps:
            for accumulator in steps:
                if must_stop():
                    return
                if accumulator.records and time.monotonic() > due:
                    self.stats = accumulator.snapshot()
                    due = time.monotonic() + _SECONDS_BETWEEN_SNAPSHOTS
        self.stats = accumulator.snapshot() if accumulator else None
        self.is_finished = True

    def _add_to(self, survey: Survey, chunk: Chunk) -> bool:
        """False if there can be no schema. The count goes on, and `measure` tells the cause."""
        try:
            survey.add(*tally_chunk(self._reader.decoding.record_type, chunk))
        except (BadRecord, DataError):
            return False
        return True

    def _part_index(self, chunk: Chunk, index: int) -> int:
        """A file may be given twice, and then its numbers start again."""
        origin, number, _ = chunk.place(0)
        parts = self._reader.parts
        while not (
            parts[index].shard.file.path == origin.path
            and number >= parts[index].shard.start + self.counts[index]
        ):
            index += 1
        return index

    def _mark(self, chunk: Chunk, mark: _Mark) -> None:
        origin, number, offset = chunk.place(0)
        shard, counted = mark.part.shard, self.counts[mark.part_index]
        if not counted:
            self._marks.append(mark)
            self._locator = None if origin.is_plain else locate(shard, self._reader.options.framing)
        elif origin.is_plain:
            self._marks.append(replace(mark, part=Part(shard, offset or 0, None, number)))
        # A locator numbers damaged records too, so it serves only up to the first of them.
        elif self._locator is not None and number == shard.start + counted:
            part = self._locator.part(shard, number)
            if part and part.number > max(
                shard.start, number - mark.record + self._marks[-1].record
            ):
                self._marks.append(_Mark(mark.record - number + part.number, mark.part_index, part))

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self.error = str(error)
