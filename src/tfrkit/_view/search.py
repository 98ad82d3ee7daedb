"""Finds the records that meet a filter, with the engine behind `--where`."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.inference import tally_chunk
from tfrkit._dataset.stream import Sizing
from tfrkit._errors import DataError
from tfrkit._native import BadRecord, Chunk
from tfrkit._records.base import StructType
from tfrkit._schema.survey import Survey
from tfrkit._tables.layout import FileLayout
from tfrkit._threads import ordered_map
from tfrkit._tools.convert.condition import RowCondition
from tfrkit._tools.duck import connected
from tfrkit._view.clauses import Clause
from tfrkit._view.shown_columns import is_hidden_from_sql, shown_batches
from tfrkit._view.split import Split
from tfrkit._view.stepping import SteppedPass
from tfrkit._view.where import where

# Each query has a fixed cost, so small chunks are joined.
_SIZING = Sizing(multiple_of=1, least_bytes=4 << 20)


class Search(SteppedPass):
    """It waits for no schema: each chunk has columns of its own, for the filter's features."""

    def __init__(self, split: Split, clauses: tuple[Clause, ...]) -> None:
        super().__init__()
        self.split, self.clauses = split, clauses
        # The numbers of the records that match, among the first `searched`.
        self.matches = array("q")
        self.searched = self.undecoded = 0
        options = replace(split.reader.options.unselected, select=self._selection())
        self._decoding = Decoding(options, split.reader.decoding.record_type.name)
        # If there are any such features, all the columns are made from what the page shows.
        self.hidden = [each.feature for each in clauses if is_hidden_from_sql(each, split)]
        # What the columns of every batch so far have to say against the filter.
        self.notes: list[str] | None = None

    def rank(self, number: int) -> int:
        """How many of the matches so far come before this record."""
        return bisect_left(self.matches, number)

    def steps(self) -> Generator[None, None, None]:
        self.matches, self.searched, self.undecoded = array("q"), 0, 0
        with (
            connected() as connection,
            closing(self.split.chunks_from(0)) as chunks,
            closing(self._results(_sized(chunks))) as results,
        ):

            @lru_cache(maxsize=16)
            def condition(schema: pa.Schema) -> RowCondition:
                text, notes = where(self.clauses, schema, self.split.annotations.classes)
                self.notes = [note for note in notes if self.notes is None or note in self.notes]
                return RowCondition(text, connection, schema)

            for batch in chain.from_iterable(results):
                if batch is None:
                    self.undecoded += 1
                else:
                    # Early versions of pyarrow cannot hash a schema that has metadata.
                    mask = condition(batch.schema.remove_metadata()).mask(batch)
                    found = np.flatnonzero(mask) + self.searched
                    self.matches.frombytes(found.astype(np.int64).tobytes())
                self.searched += 1 if batch is None else len(batch)
                yield

    def _results(
        self, chunks: Iterator[Chunk]
    ) -> Generator[list[pa.RecordBatch | None], None, None]:
        if not self.hidden:
            return ordered_map(self._batches, chunks)
        features = {clause.feature for clause in self.clauses}
        return shown_batches(chunks, features, self._decoding, self.split.annotations)

    def _selection(self) -> list[str] | None:
        features = [clause.feature for clause in self.clauses]
        record_type = self.split.reader.decoding.record_type
        if not isinstance(record_type, StructType):
            return features
        firsts = {feature.split("/")[0] for feature in features}
        return list(firsts) if firsts <= set(record_type.arrow_schema().names) else None

    def _batches(self, chunk: Chunk) -> list[pa.RecordBatch | None]:
        """None stands for a record that does not decode.

        A chunk is halved until the kinds in each piece agree, and such a record stands alone.
        """
        with suppress(BadRecord, DataError):
            return [self._batch(chunk)]
        if half := len(chunk) // 2:
            return self._batches(chunk[:half]) + self._batches(chunk[half:])
        return [None]

    def _batch(self, chunk: Chunk) -> pa.RecordBatch:
        record_type: Any = self._decoding.record_type
        if isinstance(record_type, StructType):
            return record_type.batch(chunk)
        survey = Survey()
        survey.add(*tally_chunk(record_type, chunk))
        return FileLayout(survey.schema(record_type.name)).batch(record_type, chunk)


def _sized(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    items = _SIZING.applied(chunks, stops_at_fault=False)
    return (item for item in items if isinstance(item, Chunk))
