"""Summarises every feature of one chunk, whatever the record type."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._records.base import FeatureType, Kind, RecordType, Row, StructType
from tfrkit._schema.survey import FeatureLimit
from tfrkit._stats.summaries import Summary

if TYPE_CHECKING:
    import pyarrow as pa

    from tfrkit._native import Chunk, Tally

_MOST_CELLS_A_BYTE = 2


@dataclass
class Measure:
    """One feature over some records."""

    kinds: set[Kind]
    # Records in which it is not missing.
    found: int
    summary: Summary

    def merge(self, other: Measure) -> None:
        self.kinds |= other.kinds
        self.found += other.found
        self.summary.merge(other.summary)


# Whether the feature is a feature list, and its name.
Key = tuple[bool, str]
Measures = dict[Key, Measure]
# Each feature's values, in one array for each of its kinds.
_Values = Iterator[tuple[Key, NDArray[Any]]]


def measure(record_type: RecordType, chunk: Chunk, limit: FeatureLimit) -> Measures:
    if isinstance(record_type, FeatureType):
        return _features(record_type, record_type.examples(chunk), limit)
    assert isinstance(record_type, StructType)
    batch, records = record_type.batch(chunk), np.arange(len(chunk))
    return {
        (False, name): found
        for column, values in zip(batch.schema.names, batch.columns, strict=True)
        for name, found in _leaves(column, values, records)
    }


def _features(record_type: FeatureType, chunk: Chunk, limit: FeatureLimit) -> Measures:
    tallies = record_type.decoder.survey(chunk)
    limit.admit(chunk, tallies)
    measures = {
        (tally.is_list, tally.name): Measure(set(tally.kinds), _found(tally), Summary())
        for tally in tallies
    }
    # A column has one kind, and a cell for every record, however few have its feature.
    is_mixed = any(len(tally.kinds) > 1 for tally in tallies)
    is_sparse = len(tallies) * len(chunk) > _MOST_CELLS_A_BYTE * chunk.nbytes
    for key, values in (
        _from_rows(record_type, chunk)
        if is_mixed or is_sparse
        else _from_columns(record_type, chunk, tallies)
    ):
        measures[key].summary.merge(Summary.of(values))
    return measures


def _found(tally: Tally) -> int:
    return tally.present if tally.is_list else tally.present - tally.no_kind


def _from_columns(record_type: FeatureType, chunk: Chunk, tallies: list[Tally]) -> _Values:
    wanted = [(tally.name, tally.is_list, kind) for tally in tallies for kind in tally.kinds]
    columns = record_type.decoder.columns(chunk, wanted, closed=False)
    for number, (name, is_list, _) in enumerate(wanted):
        yield (is_list, name), columns.values(number)


def _from_rows(record_type: FeatureType, chunk: Chunk) -> _Values:
    """Slower than columns. Numbers are gathered as bytes, which cost far less than many arrays."""
    strings: defaultdict[Key, list[bytes]] = defaultdict(list)
    numbers: defaultdict[tuple[Key, np.dtype[Any]], bytearray] = defaultdict(bytearray)
    for row in record_type.decoder.rows(chunk):
        for key, values in _lists_in(row, sequence=record_type.sequence):
            if isinstance(values, list):
                strings[key].extend(values)
            elif values is not None:
                numbers[key, values.dtype].extend(values.data)
    yield from ((key, np.array(values, object)) for key, values in strings.items())
    yield from ((key, np.frombuffer(data, dtype)) for (key, dtype), data in numbers.items())


def _lists_in(row: Row, *, sequence: bool) -> Iterator[tuple[Key, Any]]:
    for name, values in (row["context"] if sequence else row).items():
        yield (False, name), values
    for name, steps in row["feature_lists"].items() if sequence else ():
        for values in steps:
            yield (True, name), values


def _leaves(name: str, array: pa.Array, records: NDArray[Any]) -> Iterator[tuple[str, Measure]]:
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
        yield name, Measure({kind}, len(np.unique(records)), Summary.of(values))


_KINDS: dict[str, Kind] = {"O": "bytes", "f": "float"}
