"""The pass that finds a dataset's statistics."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tfrkit._dataset.inference import is_sample
from tfrkit._dataset.reader import Reader
from tfrkit._native import Chunk
from tfrkit._records.base import RecordType
from tfrkit._schema.survey import FeatureLimit
from tfrkit._stats.measuring import Measures, measure, measure_batch
from tfrkit._stats.report import FeatureStats, Stats, feature_stats, value_stats
from tfrkit._stats.summaries import Summary

if TYPE_CHECKING:
    import pyarrow as pa

# Each feature of each chunk has a fixed cost, so small files and chunks are joined.
_CHUNK_BYTES = 16 << 20


class Accumulator:
    """The statistics of the records read so far. Use it on one thread at a time."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._sizes = Summary()
        self.measures: Measures = {}

    @property
    def records(self) -> int:
        return self._sizes.count

    def add(self, sizes: Summary, measures: Measures) -> None:
        self._sizes.merge(sizes)
        for key, found in measures.items():
            if self.measures.setdefault(key, found) is not found:
                self.measures[key].merge(found)

    def snapshot(self) -> Stats:
        features: dict[str, FeatureStats] = {}
        lists: dict[str, FeatureStats] = {}
        for (is_list, name), found in sorted(self.measures.items()):
            stats = feature_stats(found.summary, found.kind, self.records - found.found)
            (lists if is_list else features)[name] = stats
        return Stats(
            records=self.records,
            features=features,
            feature_lists=lists,
            record_sizes=value_stats(self._sizes),
            record_type=self._reader.decoding.record_type.name,
            sampled=is_sample(self._reader, self.records),
        )


def accumulate(reader: Reader, *, with_lengths: bool = False) -> Generator[Accumulator, None, None]:
    """Yields the one accumulator before the first chunk, and again after each."""
    accumulator = Accumulator(reader)
    yield accumulator
    work = partial(_measure, FeatureLimit(), with_lengths)
    results = reader.decode(work, multiple_of=1, least_bytes=_CHUNK_BYTES, label="Measuring")
    with closing(results):
        for sizes, measures in results:
            accumulator.add(sizes, measures)
            yield accumulator


def gather_stats(reader: Reader) -> Stats:
    """From every record in the reader's window."""
    *_, accumulator = accumulate(reader)
    return accumulator.snapshot()


def table_stats(
    reader: Reader, name: str, batches: Iterable[pa.RecordBatch], *, sampled: bool
) -> Stats:
    """Of a named table's rows, which have no payloads to give sizes."""
    accumulator = Accumulator(reader)
    for batch in batches:
        accumulator.add(Summary.of(np.zeros(len(batch))), measure_batch(batch))
    no_sizes = value_stats(Summary())
    return replace(accumulator.snapshot(), record_type=name, sampled=sampled, record_sizes=no_sizes)


def _measure(
    limit: FeatureLimit, with_lengths: bool, record_type: RecordType, chunk: Chunk
) -> tuple[Summary, Measures]:
    return Summary.of(chunk.sizes()), measure(record_type, chunk, limit, with_lengths=with_lengths)
