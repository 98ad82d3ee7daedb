"""Messages as plain dicts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tfrkit._records.base import Row
from tfrkit._records.definitions import (
    Definitions,
    Descriptor,
    Field,
    Message,
    as_map,
    enum_name,
    field_name,
    is_repeated,
)

Converter = Callable[[Any], Any]


class RowMaker:
    """Gives each field under its name. One that can be unset, and is, is left out."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._members: dict[Field, tuple[str, Converter]] = {}
        self._always_set: dict[Descriptor, list[Field]] = {}

    def row(self, message: Message) -> Row:
        descriptor = message.DESCRIPTOR
        if descriptor not in self._always_set:
            self._always_set[descriptor] = [f for f in descriptor.fields if not f.has_presence]
        values = {field: field.default_value for field in self._always_set[descriptor]}
        values.update(message.ListFields())
        row = {}
        for field, value in values.items():
            if field not in self._members:
                self._members[field] = field_name(field), self._field_converter(field)
            name, convert = self._members[field]
            row[name] = convert(value)
        return row

    def _field_converter(self, field: Field) -> Converter:
        if self._definitions.is_map(field):
            item = self._field_converter(field.message_type.fields_by_name["value"])
            return lambda entries: {key: item(value) for key, value in as_map(entries).items()}
        if field.message_type:
            item = self.row
        elif field.enum_type:
            item = enum_converter(field)
        else:
            return list if is_repeated(field) else lambda value: value
        return (lambda values: list(map(item, values))) if is_repeated(field) else item


def enum_converter(field: Field) -> Converter:
    """To the value's name, or to its digits if it has none."""
    return lambda number: enum_name(field, number) or str(number)
