"""Between Spark's schemas, Arrow's, and what features must hold to fit them."""

from __future__ import annotations

from collections.abc import Iterable
from inspect import signature
from typing import Any

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema
from pyspark.sql.types import StructField, StructType

from tfrkit._errors import UsageError
from tfrkit._records.base import Kind
from tfrkit._schema.schema import FeatureSchema, Schema
from tfrkit._tables.layout import LIST_KEY, NAME_KEY, NO_KIND_COLUMN, NULL_KEY

_OUR_KEYS = [key.decode() for key in (NULL_KEY, NAME_KEY, LIST_KEY)]
# Early versions of PySpark always use UTC, and later ones have to be told.
_IN_UTC: dict[str, Any] = (
    {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
)
_KINDS: dict[Kind | None, set[pa.DataType]] = {
    None: {pa.null()},
    "bytes": {pa.string(), pa.binary()},
    "float": {pa.float32(), pa.float64()},
    "int64": {
        *(pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.bool_(), pa.date32()),
        *(pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.duration("us")),
    },
}


def to_spark(fields: Iterable[pa.Field]) -> StructType:
    """With the metadata that a write needs to give the same records again."""

    def converted(field: pa.Field) -> StructField:
        items = (field.metadata or {}).items()
        told = {key.decode(): text.decode() for key, text in items}
        if told.get(NULL_KEY.decode()) == "absent":  # Which goes without saying.
            del told[NULL_KEY.decode()]
        return StructField(field.name, from_arrow_type(field.type), metadata=told)

    return StructType([converted(field) for field in fields])


def to_arrow(schema: StructType) -> pa.Schema:
    """The types that Spark sends and expects, with our metadata where our code looks for it."""
    return pa.schema(
        field.with_metadata({key: given.metadata[key] for key in given.metadata.keys() & _OUR_KEYS})
        for field, given in zip(to_arrow_schema(schema, **_IN_UTC), schema, strict=True)
    )


def feature_of(field: pa.Field) -> tuple[str, bool]:
    """The name of the feature that a column holds, and whether it is a feature list."""
    metadata = field.metadata or {}
    name = metadata[NAME_KEY].decode() if NAME_KEY in metadata else field.name
    inner = field.type.value_type if pa.types.is_list(field.type) else None
    has_steps = inner is not None and (pa.types.is_list(inner) or pa.types.is_null(inner))
    return name, has_steps


def schema_asked_by(fields: Iterable[pa.Field], record_type: str) -> Schema:
    """A schema that just those records fit which these columns can hold."""
    schema = Schema(records=1, features={}, record_type=record_type)
    for field in fields:
        if field.name == NO_KIND_COLUMN:
            continue
        name, is_list = feature_of(field)
        if is_list and record_type != "sequence_example":
            raise UsageError(
                f"column {field.name!r} is an array of arrays, which only a SequenceExample has."
            )
        group = schema.feature_lists if is_list else schema.features
        facts = _facts(field.name, field.type.value_type if is_list else field.type)
        if group.setdefault(name, facts) is not facts:
            raise UsageError(f"two columns of the schema name the feature {name!r}.")
    return schema


def _facts(name: str, values: pa.DataType) -> FeatureSchema:
    length = None if pa.types.is_list(values) else 1
    value = values if length else values.value_type
    for kind, types in _KINDS.items():
        if value in types:
            # Absent from one record and kindless in another, so that both may be null.
            return FeatureSchema(
                kind, 0, 1, 0, length, length, "text" if value == pa.string() else None
            )
    raise UsageError(
        f"column {name!r} has the type {from_arrow_type(value).simpleString()}, which no feature"
        " holds. Read it as long, float, string or binary, or an array of them, and cast it."
    )
