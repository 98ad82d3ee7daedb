"""Messages as Arrow columns: a column for each top-level field, a struct for each message."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import pyarrow as pa
from google.protobuf.descriptor import FieldDescriptor

from tfrkit._errors import DataError
from tfrkit._records.base import Row
from tfrkit._records.definitions import (
    Definitions,
    Descriptor,
    Field,
    Message,
    as_map,
    field_name,
    is_repeated,
)
from tfrkit._records.message_rows import Converter, enum_converter

# Definitions that refer to each other unfold into vast schemas. Past these limits, which hold
# for each column, messages stay serialized.
_MAX_LEVELS = 16
_MAX_FIELDS = 1000

_SCALARS = {
    FieldDescriptor.CPPTYPE_INT32: pa.int32(),
    FieldDescriptor.CPPTYPE_INT64: pa.int64(),
    FieldDescriptor.CPPTYPE_UINT32: pa.uint32(),
    FieldDescriptor.CPPTYPE_UINT64: pa.uint64(),
    FieldDescriptor.CPPTYPE_FLOAT: pa.float32(),
    FieldDescriptor.CPPTYPE_DOUBLE: pa.float64(),
    FieldDescriptor.CPPTYPE_BOOL: pa.bool_(),
    FieldDescriptor.CPPTYPE_STRING: pa.large_binary(),
}
_Enclosing = tuple[Descriptor, ...]


class Layout(NamedTuple):
    """An Arrow type, and how a protobuf value becomes what pyarrow takes for it."""

    type: pa.DataType
    convert: Converter


def _unchanged(value: Any) -> Any:
    return value


def columns_layout(definitions: Definitions, fields: Iterable[Field]) -> Layout:
    """A struct of these top-level fields."""
    return _struct(
        {
            field: _field(definitions, field, (field.containing_type,), _levels(definitions, field))
            for field in fields
        }
    )


def _unfolds(descriptor: Descriptor | None, enclosing: _Enclosing) -> bool:
    """Arrow has no recursive types, and Parquet has no struct without fields."""
    return descriptor is not None and descriptor not in enclosing and len(descriptor.fields) > 0


def _levels(definitions: Definitions, column: Field) -> int:
    """How many levels of messages in this column become structs."""
    level: list[tuple[Field, _Enclosing]] = [(column, (column.containing_type,))]
    total = 0
    for depth in range(_MAX_LEVELS):
        level = [
            (child, (*enclosing, field.message_type))
            for field, enclosing in level
            if _unfolds(field.message_type, enclosing)
            for child in definitions.fields(field.message_type)
        ]
        total += len(level)
        if depth and total > _MAX_FIELDS:
            return depth
    return _MAX_LEVELS


def _field(definitions: Definitions, field: Field, enclosing: _Enclosing, levels: int) -> Layout:
    if definitions.is_map(field):
        key, value = (
            _item(definitions, f, enclosing, levels - 1) for f in field.message_type.fields
        )
        return Layout(
            pa.map_(key.type, value.type),
            lambda pairs: [(key.convert(k), value.convert(v)) for k, v in as_map(pairs).items()],
        )
    item = _item(definitions, field, enclosing, levels)
    if not is_repeated(field):
        return item
    if item.convert is _unchanged:
        return Layout(pa.list_(item.type), list)
    return Layout(pa.list_(item.type), lambda values: list(map(item.convert, values)))


def _item(definitions: Definitions, field: Field, enclosing: _Enclosing, levels: int) -> Layout:
    if levels > 0 and _unfolds(field.message_type, enclosing):
        inside = (*enclosing, field.message_type)
        children = definitions.fields(field.message_type)
        return _struct(
            {child: _field(definitions, child, inside, levels - 1) for child in children}
        )
    if field.message_type:
        return Layout(pa.large_binary(), lambda message: message.SerializePartialToString())
    if field.enum_type:
        return Layout(pa.string(), enum_converter(field))
    if field.type == FieldDescriptor.TYPE_STRING:
        return Layout(pa.string(), lambda value: _text(field, value))
    return Layout(_SCALARS[field.cpp_type], _unchanged)


def _text(field: Field, value: str | bytes) -> str:
    if isinstance(value, bytes):  # Only proto2 lets these through.
        raise DataError(f"the string field {field.full_name} is not UTF-8; declare it as bytes")
    return value


def _struct(layouts: dict[Field, Layout]) -> Layout:
    members = {field: (field_name(field), layout.convert) for field, layout in layouts.items()}
    defaults = {
        name: convert(field.default_value)
        for field, (name, convert) in members.items()
        if not field.has_presence
    }

    def to_dict(message: Message) -> Row:
        row = defaults.copy()
        for field, value in message.ListFields():
            if member := members.get(field):
                row[member[0]] = member[1](value)
        return row

    return Layout(
        pa.struct([(field_name(f), layout.type) for f, layout in layouts.items()]), to_dict
    )
