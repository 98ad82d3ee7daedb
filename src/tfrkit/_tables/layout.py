"""Which Arrow columns hold a dataset's records, and the metadata that leads back from them."""

from __future__ import annotations

import itertools
from collections.abc import Container
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfrkit._errors import DataError, counted
from tfrkit._native import BadRecord
from tfrkit._records.exported import Exported
from tfrkit._schema.schema import refuse_mixed

if TYPE_CHECKING:
    from tfrkit._native import Chunk, Columns
    from tfrkit._records.base import FeatureType, Kind, StructType
    from tfrkit._schema.schema import FeatureSchema, Schema

NO_KIND_COLUMN = "_tfrkit_no_kind"
NO_KIND_TYPE = pa.list_(pa.string())
# Keys of a field's metadata, and then of the schema's.
NULL_KEY, NAME_KEY, LIST_KEY = b"tfrkit.null", b"tfrkit.name", b"tfrkit.feature_list"
RECORD_KEY = b"tfrkit.record"

_ABSENT, _NO_KIND = 0, 1
_ANY_CELLS, _MOST_CELLS_A_VALUE = 50_000_000, 5000
_DECODED_TYPES = {"int64": pa.int64(), "float": pa.float32(), "bytes": pa.large_binary()}


@dataclass(frozen=True)
class _Feature:
    name: str
    is_list: bool
    kind: Kind | None
    # The states that a null stands for. With both, a last column tells them apart.
    nulls: tuple[int, ...]
    is_plain: bool
    is_text: bool

    @classmethod
    def of(cls, name: str, is_list: bool, facts: FeatureSchema, records: int) -> _Feature:
        assert facts.kind != "mixed"
        nulls: tuple[int, ...] = (_ABSENT,)
        if facts.no_kind and not is_list:
            nulls = (_NO_KIND,) if facts.present == records else (_ABSENT, _NO_KIND)
        is_plain = not is_list and not facts.empty and facts.min_length == facts.max_length == 1
        return cls(name, is_list, facts.kind, nulls, is_plain, facts.content == "text")

    def decoded_type(self) -> pa.DataType:
        return self._around(self.kind and _DECODED_TYPES[self.kind], is_plain=False)

    def file_type(self) -> pa.DataType:
        types = _DECODED_TYPES | {"bytes": pa.string() if self.is_text else pa.binary()}
        return self._around(self.kind and types[self.kind], is_plain=self.is_plain)

    def _around(self, value: pa.DataType | None, *, is_plain: bool) -> pa.DataType:
        step = pa.null() if value is None else value if is_plain else pa.list_(value)
        return pa.list_(step) if self.is_list else step


class Layout(Protocol):
    schema: pa.Schema

    def batch(self, record_type: Any, chunk: Chunk) -> pa.RecordBatch:
        """One row for each record. One that does not fit the schema is a `BadRecord`."""


class StructLayout:
    """The columns that a message's definition gives."""

    def __init__(self, record_type: StructType) -> None:
        self.schema = record_type.arrow_schema()

    def batch(self, record_type: StructType, chunk: Chunk) -> pa.RecordBatch:
        return record_type.batch(chunk)


class ListLayout:
    """A list column for each feature, in name order."""

    def __init__(self, schema: Schema) -> None:
        refuse_mixed(schema)
        features = [
            _Feature.of(name, is_list, facts, schema.records)
            for is_list, group in ((False, schema.features), (True, schema.feature_lists))
            for name, facts in group.items()
        ]
        labelled = sorted(_labelled(features).items())
        self._features = [feature for _, feature in labelled]
        self._wanted = [(each.name, each.is_list, each.kind) for each in self._features]
        self._two_nulls = [at for at, each in enumerate(self._features) if len(each.nulls) == 2]
        self._decoded = pa.schema(
            [_field(label, feature) for label, feature in labelled],
            metadata={RECORD_KEY: schema.record_type},
        )
        self.schema = self._decoded
        if self._two_nulls:
            self.schema = self.schema.append(pa.field(NO_KIND_COLUMN, NO_KIND_TYPE))

    def batch(self, record_type: FeatureType, chunk: Chunk) -> pa.RecordBatch:
        columns = record_type.decoder.columns(
            record_type.examples(chunk), self._wanted, closed=True, for_arrow=True
        )
        self._check_nulls(columns)
        batch = pa.record_batch(Exported(self._decoded, columns.arrow_array()))
        if self._two_nulls:
            return batch.append_column(
                self.schema.field(-1), self._kindless_names(columns, len(chunk))
            )
        return batch

    def _check_nulls(self, columns: Columns) -> None:
        for at, feature in enumerate(self._features):
            state = _NO_KIND if _ABSENT in feature.nulls else _ABSENT
            if state not in feature.nulls and columns.count(at, state):
                found = "has no kind" if state == _NO_KIND else "is absent"
                index = int(np.argmax(columns.states(at) == state))
                raise _misfit(index, feature, found)

    def _kindless_names(self, columns: Columns, rows: int) -> pa.Array:
        found = [at for at in self._two_nulls if columns.count(at, _NO_KIND)]
        names = pa.array([self._features[at].name for at in found], pa.string())
        if not found:
            return pa.ListArray.from_arrays(np.zeros(rows + 1, np.int32), names)
        kindless = np.stack([columns.states(at) == _NO_KIND for at in found], axis=1)
        offsets = np.append(0, kindless.sum(axis=1).cumsum()).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, names.take(kindless.nonzero()[1]))


class FileLayout(ListLayout):
    """The columns of files, SQL and Spark: single values are plain, and text is strings."""

    def __init__(self, schema: Schema) -> None:
        _refuse_sparse(schema)
        super().__init__(schema)
        fields = list(self.schema)
        for at, feature in enumerate(self._features):
            fields[at] = fields[at].with_type(feature.file_type())
        # A file with no column cannot say how many rows it has.
        fields = fields or [pa.field(NO_KIND_COLUMN, NO_KIND_TYPE)]
        self.schema = pa.schema(fields, metadata=self.schema.metadata)
        self._types = self.schema.types

    def batch(self, record_type: FeatureType, chunk: Chunk) -> pa.RecordBatch:
        arrays = super().batch(record_type, chunk).columns
        for at, feature in enumerate(self._features):
            if feature.is_plain:
                arrays[at] = _single_values(feature, arrays[at])
            if feature.kind == "bytes":
                arrays[at] = _cast_bytes(feature, arrays[at], self._types[at])
        arrays = arrays or [pa.repeat(pa.scalar([], NO_KIND_TYPE), len(chunk))]
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)


def _refuse_sparse(schema: Schema) -> None:
    """A table takes time for each of its cells, however few have a value."""
    features = [*schema.features.values(), *schema.feature_lists.values()]
    cells, filled = schema.records * len(features), sum(each.present for each in features)
    if cells > max(_ANY_CELLS, _MOST_CELLS_A_VALUE * filled):
        raise DataError(
            f"a table of these {schema.records:,} records would have {len(features):,} columns, and"
            f" a value in only 1 of {cells // max(1, filled):,} cells. Past {_ANY_CELLS:,} cells"
            f" the limit is 1 of {_MOST_CELLS_A_VALUE:,}.",
            advice="Choose features with --select, or convert to JSON Lines.",
        )


def unused_name(name: str, taken: Container[str]) -> str:
    """`name`, or else the first of `name_1`, `name_2`... that is free."""
    names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(1)))
    return next(each for each in names if each not in taken)


def _labelled(features: list[_Feature]) -> dict[str, _Feature]:
    """Each feature under a column name of its own, which is its name wherever that can be."""
    labelled: dict[str, _Feature] = {}
    displaced = []
    for feature in features:
        if feature.name in labelled or feature.name == NO_KIND_COLUMN or "\0" in feature.name:
            displaced.append(feature)
        else:
            labelled[feature.name] = feature
    for feature in displaced:
        group = "feature_lists" if feature.is_list else "features"
        # Arrow's C interface would end a name at a NUL.
        label = f"{group}/{feature.name}".replace("\0", "\\0")
        labelled[unused_name(label, labelled)] = feature
    return labelled


def _field(label: str, feature: _Feature) -> pa.Field:
    metadata = {NULL_KEY: "absent" if _ABSENT in feature.nulls else "no_kind"}
    if label != feature.name:
        metadata[NAME_KEY] = feature.name
    if feature.is_list:
        metadata[LIST_KEY] = "true"
    return pa.field(label, feature.decoded_type(), metadata=metadata)


def _single_values(feature: _Feature, lists: pa.ListArray) -> pa.Array:
    validity, offsets = lists.buffers()[:2]
    lengths = np.diff(np.frombuffer(offsets, np.int32, len(lists) + 1))
    if lengths.max(initial=0) > 1 or len(lists.values) != len(lists) - lists.null_count:
        index = int(np.argmax(lengths != lists.is_valid().to_numpy(zero_copy_only=False)))
        raise _misfit(index, feature, f"has {counted(int(lengths[index]), 'value')}")
    if not lists.null_count:
        return lists.values
    return lists.values.take(pa.Array.from_buffers(pa.int32(), len(lists), [validity, offsets]))


def _cast_bytes(feature: _Feature, array: pa.Array, target: pa.DataType) -> pa.Array:
    data = np.frombuffer(array.buffers()[-1] or b"", np.uint8)
    # Finding that all is ASCII is many times quicker than checking each value.
    if not feature.is_text or data.max(initial=0) < 0x80:
        return array.cast(options=pc.CastOptions(target, allow_invalid_utf8=True))
    try:
        return array.cast(target)
    except pa.ArrowInvalid:
        for index in range(len(array)):
            try:
                array.take([index]).cast(target)
            except pa.ArrowInvalid:
                raise _misfit(index, feature, "holds bytes that are not UTF-8") from None
        raise


def _misfit(index: int, feature: _Feature, found: str) -> BadRecord:
    return BadRecord(index, f"feature {feature.name!r} {found}, which the schema does not allow")
