"""A dataset as Arrow batches."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from tfrkit._dataset.inference import infer_schema
from tfrkit._dataset.renaming import renamed_schema
from tfrkit._errors import UsageError
from tfrkit._records.base import StructType
from tfrkit._schema.schema import FeatureSchema, Schema
from tfrkit._tables.layout import FileLayout, Layout, ListLayout, StructLayout

if TYPE_CHECKING:
    import pyarrow as pa

    from tfrkit._dataset.reader import Reader
    from tfrkit._native import Selection


def read_batches(
    reader: Reader, batch_size: int | None, schema: Schema | None, infer: Callable[[], Schema]
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """Batches of `batch_size` rows but for the last, or with None of whatever size is quickest."""
    if batch_size is not None and operator.index(batch_size) < 1:
        raise UsageError(f"batch_size must be at least 1, not {batch_size}")
    layout = choose_layout(reader, schema, infer, ListLayout)
    batches = reader.decode(layout.batch, multiple_of=batch_size, columns=len(layout.schema))
    return layout.schema, _cut(batches, batch_size) if batch_size else batches


def file_layout(reader: Reader, schema: Schema | None) -> Layout:
    """The columns of files and SQL. Without a schema, features take a pass over the reader."""
    return choose_layout(reader, schema, lambda: infer_schema(reader), FileLayout)


def choose_layout(
    reader: Reader,
    schema: Schema | None,
    infer: Callable[[], Schema],
    of_features: Callable[[Schema], Layout],
) -> Layout:
    """The columns for a reader's records. `infer` is called only if a first pass is needed."""
    if schema is None:
        reader.make_replayable()
    elif not isinstance(schema, Schema):
        raise UsageError(f"schema must be what `schema()` returns, not a {type(schema).__name__}")
    record_type = reader.record_type()
    if isinstance(record_type, StructType):
        return StructLayout(record_type)
    if schema is None:
        return of_features(infer())
    selected = _selected(schema, reader.decoding.selection)
    return of_features(renamed_schema(selected, dict(reader.options.renames)))


def _selected(schema: Schema, selection: Selection | None) -> Schema:
    if selection is None:
        return schema

    def chosen(features: dict[str, FeatureSchema]) -> dict[str, FeatureSchema]:
        return {name: facts for name, facts in features.items() if selection.matches(name)}

    return replace(
        schema, features=chosen(schema.features), feature_lists=chosen(schema.feature_lists)
    )


def _cut(batches: Iterator[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for start in range(0, len(batch), size):
            yield batch.slice(start, min(size, len(batch) - start))
