"""Summarises every feature of one chunk, whatever the record type."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._records.base import FeatureType, RecordType, Row, StructType
from tfrkit._schema.schema import Kind
from tfrkit._schema.spec import DTYPES
from tfrkit._schema.summaries import Summary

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

    def merge(self, other: Measure) -> None:
        self.kinds |= other.kinds
        self.found += other.found
        self.summary.merge(other.summary)


# By whether the feature is a feature list, and its name.
Measures = dict[tuple[bool, str], Measure]


def measure(record_type: RecordType, chunk: Chunk) -> Measures:
    if isinstance(record_type, FeatureType):
        return _features(record_type, record_type.examples(chunk))
    assert isinstance(record_type, StructType)
    batch, records = record_type.batch(chunk), np.arange(len(chunk))
    return {
        (False, name): found
        for column, values in zip(batch.schema.names, batch.columns, strict=True)
        for name, found in _leaves(column, values, records)
    }


def _features(record_type: FeatureType, chunk: Chunk) -> Measures:
    tallies = record_type.decoder.survey(chunk)
    measures = {
        (tally.is_list, tally.name): Measure(set(tally.kinds), _found(tally), Summary())
        for tally in tallies
    }
    wanted = [(t.name, t.is_list, next(iter(t.kinds))) for t in tallies if len(t.kinds) == 1]
    columns = record_type.decoder.columns(chunk, wanted, closed=False)
    for number, (name, is_list, _) in enumerate(wanted):
        measures[is_list, name].summary = Summary.of(columns.values(number))
    # A column has one kind, so a feature that has several in this chunk goes by way of rows.
    if mixed := [tally for tally in tallies if len(tally.kinds) > 1]:
        rows = list(record_type.decoder.rows(chunk))
        for tally in mixed:
            for values in _by_kind(rows, tally, sequence=record_type.sequence):
                measures[tally.is_list, tally.name].summary.merge(Summary.of(values))
    return measures


def _found(tally: Tally) -> int:
    return tally.present if tally.is_list else tally.present - tally.no_kind


def _by_kind(rows: list[Row], tally: Tally, *, sequence: bool) -> Iterator[NDArray[Any]]:
    if tally.is_list:
        lists = [step for row in rows for step in row["feature_lists"].get(tally.name, ())]
    else:
        lists = [(row["context"] if sequence else row).get(tally.name) for row in rows]
    arrays = [np.array(v, object) if isinstance(v, list) else v for v in lists if v is not None]
    for kind in tally.kinds:
        yield np.concatenate([array for array in arrays if array.dtype == DTYPES[kind]])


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
