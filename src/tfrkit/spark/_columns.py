"""Chunks as batches of exactly the columns that Spark was promised."""

from __future__ import annotations

import glob
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa

from tfrkit._dataset.batches import file_layout
from tfrkit._dataset.decoding import Decoding
from tfrkit._errors import UsageError
from tfrkit._native import BadRecord
from tfrkit._records.base import FeatureType
from tfrkit._tables.layout import NO_KIND_COLUMN, NO_KIND_TYPE, Layout
from tfrkit._tables.values import first_true
from tfrkit.spark._schemas import feature_of, schema_asked_by

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._native import Chunk
    from tfrkit._records.base import RecordType


class Columns:
    """The columns of a reader's records: those `given`, or else those of a pass over them all.

    With columns given, the reader is made to pass over every other feature.
    """

    def __init__(self, reader: Reader, given: Sequence[pa.Field] | None) -> None:
        record_type = reader.record_type()
        self._layout: Layout | None = None
        if record_type.name == "raw":
            # The first is spark-tfrecord's name, and the second that of our other tables.
            name = "byteArray" if reader.options.record == "raw" else "payload"
            self.fields = [pa.field(name, pa.binary())] if given is None else list(given)
            if [field.type for field in self.fields] not in ([], [pa.binary()]):
                raise UsageError("raw payloads are one column, of the type binary.")
        elif not isinstance(record_type, FeatureType):
            raise UsageError(
                f"these records are of the type {record_type.name}, and not Examples or"
                " SequenceExamples. Use -r raw to read their payloads."
            )
        elif given is None:
            self._layout = file_layout(reader, None)
            self.fields = list(self._layout.schema)
        else:
            self.fields = list(given)
            names = [glob.escape(feature_of(field)[0]) for field in given if _is_feature(field)]
            reader.decoding = Decoding(replace(reader.options, select=names), record_type.name)
            self._layout = file_layout(reader, schema_asked_by(given, record_type.name))
        laid_out = self._layout.schema if self._layout else self.fields
        places = {_key(field): at for at, field in enumerate(laid_out)}
        self._places = [places.get(_key(field)) for field in self.fields]

    def arrays(self, record_type: RecordType, chunk: Chunk) -> list[pa.Array]:
        """One for each of `fields`. A record that does not fit them is a `BadRecord`."""
        if self._layout is None:
            return [pa.array(chunk.payloads(), pa.binary()) for _ in self.fields]
        found = self._layout.batch(record_type, chunk).columns
        return [
            _fitted(field, pa.nulls(len(chunk), NO_KIND_TYPE) if at is None else found[at])
            for field, at in zip(self.fields, self._places, strict=True)
        ]


def _is_feature(field: pa.Field) -> bool:
    return bool(field.name != NO_KIND_COLUMN)


def _key(field: pa.Field) -> tuple[str, bool] | None:
    return feature_of(field) if _is_feature(field) else None


def _fitted(field: pa.Field, array: pa.Array) -> pa.Array:
    if array.null_count and not field.nullable:
        index = first_true(array.is_null())
        raise BadRecord(index, f"feature {field.name!r} is absent, but its column may not be null")
    try:
        return _exactly(array, field.type)
    except pa.ArrowInvalid:
        for index in range(len(array)):
            try:
                _exactly(array.take([index]), field.type)
            except pa.ArrowInvalid:
                cause = f"feature {field.name!r} holds a value that {field.type} cannot"
                raise BadRecord(index, cause) from None
        raise


def _exactly(array: pa.Array, target: pa.DataType) -> pa.Array:
    """Arrow's cast, but for its taking 2 as true and having no way from int64 to a date."""
    between = array.cast(_with_dates_as_days(target))
    fitted = between.cast(target)
    if _innermost(target) == pa.bool_() and not fitted.cast(array.type).equals(array):
        raise pa.ArrowInvalid
    return fitted


def _innermost(given: pa.DataType) -> pa.DataType:
    return _innermost(given.value_type) if pa.types.is_list(given) else given


def _with_dates_as_days(given: pa.DataType) -> pa.DataType:
    if pa.types.is_list(given):
        return pa.list_(_with_dates_as_days(given.value_type))
    return pa.int32() if given == pa.date32() else given
