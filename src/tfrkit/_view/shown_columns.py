"""Columns of the values that the page shows and SQL does not see, for a filter to run on."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfrkit._dataset.decoding import Decoding
from tfrkit._native import Chunk
from tfrkit._records.base import StructType
from tfrkit._tables.layout import NAME_KEY
from tfrkit._view.annotations import Annotations
from tfrkit._view.clauses import Clause
from tfrkit._view.split import Split
from tfrkit._view.where import can_filter

_BATCH_RECORDS = 512
_BATCH_BYTES = 8 << 20
# One record's values, by their feature and type.
_Cells = dict[tuple[str, pa.DataType], list[NDArray[Any]]]


def is_hidden_from_sql(clause: Clause, split: Split) -> bool:
    """SQL has a tensor that is stored as bytes only as those bytes, and so knows only its size."""
    record_type = split.reader.decoding.record_type
    if isinstance(record_type, StructType):
        if not can_filter(clause.feature, record_type.arrow_schema()):
            return True
        is_packed = clause.feature.split("/")[-1] == "tensor_content"
    else:
        leaf = split.annotations.leaves.get(clause.feature)
        is_packed = leaf is not None and leaf.encoding in ("bytes", "zlib")
    return is_packed and clause.test != "size within"


def shown_batches(
    chunks: Iterable[Chunk], features: set[str], decoding: Decoding, annotations: Annotations
) -> Generator[list[pa.RecordBatch | None], None, None]:
    """A feature has a column for each type of its values. None is for an undecodable record."""
    for chunk in chunks:
        rows: list[_Cells] = []
        size = 0
        for at in range(len(chunk)):
            found, _ = decoding.attempt(lambda kind, one: list(kind.rows(one)), chunk[at : at + 1])
            if found:
                contents = annotations.contents(found[0][0], decoding.record_type)
                rows.append(_cells(contents.by_name(), features))
                size += sum(array.nbytes for cell in rows[-1].values() for array in cell)
            if rows and (not found or len(rows) == _BATCH_RECORDS or size > _BATCH_BYTES):
                yield [_batch(rows)]
                rows, size = [], 0
            if not found:
                yield [None]
        if rows:
            yield [_batch(rows)]


def _cells(by_name: Mapping[str, list[Any]], features: set[str]) -> _Cells:
    cells: _Cells = {}
    for feature in features:
        for value in by_name.get(feature, ()):
            if isinstance(value, str | bytes):
                cells.setdefault((feature, pa.large_binary()), []).append(np.array([value], object))
            elif (numbers := _numbers(np.ravel(value))) is not None:
                cells.setdefault((feature, pa.from_numpy_dtype(numbers.dtype)), []).append(numbers)
    return cells


def _numbers(array: NDArray[Any]) -> NDArray[Any] | None:
    """DuckDB has no floats of 16 bits, so those become the number that the page writes."""
    if array.dtype.kind in "fV" and array.itemsize == 2:
        distinct, places = np.unique(array, return_inverse=True)
        return np.array([float(str(each)) for each in distinct])[places]
    return array if array.dtype.kind in "biuf" else None


def _batch(rows: list[_Cells]) -> pa.RecordBatch:
    # The first column gives the batch its length, even if no record has a value.
    fields, columns = [pa.field("rows", pa.null())], [pa.nulls(len(rows))]
    for at, key in enumerate(sorted(set().union(*rows), key=str)):
        feature, kind = key
        cells = [row.get(key, []) for row in rows]
        values = pa.array(np.concatenate([array for cell in cells for array in cell]), kind)
        offsets = np.cumsum([0, *(sum(map(len, cell)) for cell in cells)])
        columns.append(pa.LargeListArray.from_arrays(offsets, values))
        fields.append(pa.field(str(at), columns[-1].type, metadata={NAME_KEY: feature}))
    return pa.RecordBatch.from_arrays(columns, schema=pa.schema(fields))
