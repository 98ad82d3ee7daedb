"""Summarises every feature of one chunk, whatever the record type."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._records.base import FeatureType, Kind, RecordType, StructType
from tfrkit._schema.survey import FeatureLimit
from tfrkit._stats.summaries import Summary

if TYPE_CHECKING:
    import pyarrow as pa

    from tfrkit._native import Chunk, Tally


@dataclass
class Measure:
    """One feature over some records."""

    kinds: set[Kind]
    # Records in which it is not missing.
    found: int
    summary: Summary
    # How many values each of those has. It is empty unless it was asked for.
    lengths: Summary

    @property
    def kind(self) -> str | None:
        return "mixed" if len(self.kinds) > 1 else next(iter(self.kinds), None)

    def merge(self, other: Measure) -> None:
        self.kinds |= other.kinds
        self.found += other.found
        self.summary.merge(other.summary)
        self.lengths.merge(other.lengths)


# Whether the feature is a feature list, and its name.
Key = tuple[bool, str]
Measures = dict[Key, Measure]
# A feature's kinds, each record's number of values, and the values.
_Found = tuple[Key, set[Kind], NDArray[Any], Summary]


def measure(
    record_type: RecordType, chunk: Chunk, limit: FeatureLimit, *, with_lengths: bool
) -> Measures:
    if isinstance(record_type, StructType):
        return measure_batch(record_type.batch(chunk), with_lengths=with_lengths)
    assert isinstance(record_type, FeatureType)
    tallies = record_type.decoder.survey(record_type.examples(chunk), gather=True)
    limit.admit(chunk, tallies)
    return _measures(map(_feature, tallies), with_lengths)


def measure_batch(batch: pa.RecordBatch, *, with_lengths: bool = False) -> Measures:
    columns, records = zip(batch.schema.names, batch.columns, strict=True), np.arange(len(batch))
    found = (leaf for name, values in columns for leaf in _leaves(name, values, records))
    return _measures(found, with_lengths)


def _measures(found: Iterator[_Found], with_lengths: bool) -> Measures:
    return {
        key: Measure(
            kinds, len(lengths), values, Summary.of(lengths) if with_lengths else Summary()
        )
        for key, kinds, lengths, values in found
    }


def _feature(tally: Tally) -> _Found:
    lengths, ints, floats, strings = tally.gathered()
    summary = Summary.of_strings(*strings)
    summary.merge(Summary.of(ints))
    summary.merge(Summary.of(floats))
    return (tally.is_list, tally.name), set(tally.kinds), lengths, summary


def _leaves(name: str, array: pa.Array, records: NDArray[Any]) -> Iterator[_Found]:
    """Opens structs, lists and maps. `records` gives the record that each item belongs to."""
    import pyarrow as pa

    if array.null_count:
        array, records = array.drop_null(), records[np.asarray(array.is_valid())]
    if pa.types.is_struct(array.type):
        for member, values in zip(array.type, array.flatten(), strict=True):
            yield from _leaves(f"{name}/{member.name}", values, records)
    elif pa.types.is_nested(array.type):
        offsets = np.asarray(array.offsets)
        items = array.values[offsets[0] : offsets[-1]]
        yield from _leaves(name, items, np.repeat(records, np.diff(offsets)))
    else:
        is_text = pa.types.is_string(array.type) or pa.types.is_large_string(array.type)
        values = np.asarray(array.cast(pa.large_binary()) if is_text else array)
        kind = _KINDS.get(values.dtype.kind, "int64")
        values = values.astype(np.int64) if values.dtype == bool else values
        yield (False, name), {kind}, np.unique(records, return_counts=True)[1], Summary.of(values)


_KINDS: dict[str, Kind] = {"O": "bytes", "f": "float"}
