"""Gives a message's 32-bit floats their width back: a row holds them as Python's doubles."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor

from tfrkit._records.base import Row
from tfrkit._records.definitions import Descriptor, Field, field_name, fields_of, is_map


def with_single_floats(row: Row, descriptor: Descriptor) -> Row:
    """So that 0.1 is shown, written and compared as 0.1, and not as 0.10000000149011612."""
    fields = _fields_by_name(descriptor)
    return {
        name: _narrowed(value, fields[name]) if name in fields else value
        for name, value in row.items()
    }


@lru_cache(maxsize=1024)
def _fields_by_name(descriptor: Descriptor) -> dict[str, Field]:
    return {field_name(field): field for field in fields_of(descriptor)}


def _narrowed(value: Any, field: Field) -> Any:
    if field.cpp_type == FieldDescriptor.CPPTYPE_FLOAT:
        # An empty list stays one, which is how a field that is not set is known.
        return value if value == [] else np.float32(value)
    if not field.message_type:
        return value
    if is_map(field):
        item = field.message_type.fields_by_name["value"]
        return {key: _narrowed(each, item) for key, each in value.items()}
    if isinstance(value, list):
        return [with_single_floats(each, field.message_type) for each in value]
    return with_single_floats(value, field.message_type)
