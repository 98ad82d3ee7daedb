"""From anyone's Arrow batches to records."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from tfrkit._native import BadRecord, patterns_of
from tfrkit._tables.layout import (
    LIST_KEY,
    NAME_KEY,
    NO_KIND_COLUMN,
    NO_KIND_TYPE,
    NULL_KEY,
    RECORD_KEY,
)
from tfrkit._tables.losses import Losses
from tfrkit._tables.nesting import FlatColumn, Level, leaves, row_of
from tfrkit._tables.values import as_kind, is_encodable

if TYPE_CHECKING:
    from tfrkit._native import Chunk, Encoder, Selection


def holds_sequences(schema: pa.Schema) -> bool:
    """Whether the rows are SequenceExamples: by our metadata, or for having lists of lists."""
    if (schema.metadata or {}).get(RECORD_KEY) == b"sequence_example":
        return True
    return any(
        _is_marked_list(field) or _has_steps(leaf)
        for field in schema
        for leaf in leaves(field.name, pa.nulls(0, field.type))
    )


@dataclass(frozen=True)
class _Column:
    name: str
    array: pa.Array
    is_list: bool = False
    null_is_no_kind: bool = False


class TableEncoder:
    """Encodes the batches of one dataset. `sequence` must be what the encoder was made with."""

    def __init__(
        self,
        encoder: Encoder,
        *,
        sequence: bool,
        selection: Selection | None = None,
        losses: Losses | None = None,
    ) -> None:
        self._encoder = encoder
        self._sequence = sequence
        self._selection = selection
        self._losses = losses or Losses()
        self._units: dict[str, str] = {}

    def encode(self, batch: pa.RecordBatch) -> Chunk:
        """A record for each row. A row that cannot be one raises `BadRecord(index, cause)`."""
        pairs = list(zip(batch.schema, batch.columns, strict=True))
        kindless = pa.nulls(len(batch), NO_KIND_TYPE)
        for at, (field, array) in enumerate(pairs):
            if field.name == NO_KIND_COLUMN:
                kindless = array.cast(NO_KIND_TYPE)
                del pairs[at]
                break
        labels = self._row_labels(batch.schema)
        columns = [
            column
            for field, array in pairs
            if field.name not in labels
            for column in self._columns(field, array)
        ]
        _check_names(columns)
        # Always there, so that a batch of no features keeps its number of rows.
        columns.append(_Column(NO_KIND_COLUMN, kindless))
        encodable = pa.RecordBatch.from_arrays(
            [column.array for column in columns], [column.name for column in columns]
        )
        chunk = self._encoder.encode_arrow(encodable, [each.null_is_no_kind for each in columns])
        # Only the encoder knows that a column of integers belongs to a feature of floats.
        for feature in self._encoder.narrowed():
            self._losses.tell(feature, "narrowed", "values are narrowed to float32")
        return chunk

    def _row_labels(self, schema: pa.Schema) -> set[str]:
        """The columns of a pandas index that has no name, unless they are selected by theirs."""
        labels = {name for name in schema.names if re.fullmatch(r"__index_level_\d+__", name)}
        if not labels or b"pandas" not in (schema.metadata or {}):
            return set()
        labels -= set(patterns_of(self._selection) if self._selection else ())
        for field in schema:
            # Integers there are the numbers that the rows once had.
            is_data = field.name in labels and not pa.types.is_integer(field.type)
            if is_data and self._is_selected(field.name):
                change = "it is an index of pandas that has no name, and is left out"
                self._losses.tell(field.name, "index", f"{change}; name or select it to keep it")
        return labels

    def _columns(self, field: pa.Field, array: pa.Array) -> Iterator[_Column]:
        metadata = field.metadata or {}
        name = metadata[NAME_KEY].decode() if NAME_KEY in metadata else field.name
        null_is_no_kind = metadata.get(NULL_KEY) == b"no_kind"
        is_marked = _is_marked_list(field)
        if _is_ready(array.type) and not is_marked:
            if self._is_selected(name):
                yield _Column(name, array, False, null_is_no_kind)
            return
        for leaf in leaves(name, array):
            if self._is_selected(leaf.name):
                is_list = self._sequence and bool(leaf.levels) and (is_marked or _has_steps(leaf))
                shaped = self._as_steps(leaf) if is_list else self._as_values(leaf)
                yield _Column(leaf.name, self._typed(shaped), is_list, null_is_no_kind)

    def _is_selected(self, name: str) -> bool:
        return self._selection is None or self._selection.matches(name)

    def _as_steps(self, leaf: FlatColumn) -> FlatColumn:
        if len(leaf.levels) > 1:
            return self._without_untyped_lists(self._flattened(leaf, 2), "its steps have no kind")
        # Each value is a step, and a null is one with no kind.
        is_null = leaf.values.is_null()
        counts = ~is_null.to_numpy(zero_copy_only=False)
        steps = Level(np.append(0, counts.cumsum()), is_null)
        return FlatColumn(leaf.name, (*leaf.levels, steps), leaf.values.drop_null())

    def _as_values(self, leaf: FlatColumn) -> FlatColumn:
        return self._without_untyped_lists(self._flattened(leaf, 1), "it is left null")

    def _without_untyped_lists(self, leaf: FlatColumn, outcome: str) -> FlatColumn:
        if not leaf.levels or leaf.values.type != pa.null() or len(leaf.values):
            return leaf
        *outer, inner = leaf.levels
        lists = len(inner.offsets) - 1
        if lists > (0 if inner.nulls is None else inner.nulls.true_count):
            change = f"its lists are all empty and have no type, so {outcome}"
            self._losses.tell(leaf.name, "untyped", change)
        return FlatColumn(leaf.name, tuple(outer), pa.nulls(lists))

    def _flattened(self, leaf: FlatColumn, depth: int) -> FlatColumn:
        while len(leaf.levels) > depth:
            if (row := leaf.row_with_inner_null()) is not None:
                raise BadRecord(row, f"feature {leaf.name!r} has a null inside a list")
            if not leaf.levels[-1].is_fixed:
                change = "nested lists are flattened, and where each ends is not kept"
                self._losses.tell(leaf.name, "flattened", change)
            leaf = leaf.flattened()
        return leaf

    def _check_unit(self, leaf: FlatColumn) -> None:
        """Times become bare counts, so one feature must not count in two units."""
        given = leaf.values.type
        if pa.types.is_temporal(given):
            unit = getattr(given, "unit", "ms" if given == pa.date64() else "days")
            if (earlier := self._units.setdefault(leaf.name, unit)) != unit:
                cause = f"counts time in {unit}, but earlier records count it in {earlier}"
                raise BadRecord(0, f"feature {leaf.name!r} {cause}")

    def _typed(self, leaf: FlatColumn) -> pa.Array:
        self._check_unit(leaf)
        try:
            return replace(leaf, values=as_kind(leaf.name, leaf.values, self._losses)).array()
        except BadRecord as bad:
            index, cause = bad.args
            raise BadRecord(row_of(leaf.levels, index) if len(leaf.values) else 0, cause) from None


def _is_marked_list(field: pa.Field) -> bool:
    return LIST_KEY in (field.metadata or {})


def _has_steps(leaf: FlatColumn) -> bool:
    """Lists of lists are steps, unless every size is fixed, as in a tensor."""
    return len(leaf.levels) > 1 and not all(level.is_fixed for level in leaf.levels)


def _is_ready(given: pa.DataType) -> bool:
    """Whether the encoder takes a column of this type as it is."""
    if isinstance(given, pa.ListType | pa.LargeListType) and not pa.types.is_map(given):
        return given.value_type != pa.null() and is_encodable(given.value_type)
    return is_encodable(given)


def _check_names(columns: list[_Column]) -> None:
    for (name, _), count in Counter((each.name, each.is_list) for each in columns).items():
        if count > 1:
            raise BadRecord(0, f"{count} columns would all become the feature {name!r}")
        if "\0" in name:
            raise BadRecord(0, f"the name {name!r} has a NUL, which an Arrow column's cannot")
