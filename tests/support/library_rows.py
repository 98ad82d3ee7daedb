"""Rows and JSON as the manual describes them, made from the protobuf library's objects."""

import base64
import json
import math

import numpy as np
from google.protobuf.descriptor import FieldDescriptor

from support import random_messages
from support.random_messages import F


def name_of(field):
    return f"[{field.full_name}]" if field.is_extension else field.name


def is_map(field):
    return field.message_type and field.message_type.GetOptions().map_entry


def is_list(field):
    return isinstance(field.default_value, list)


def converted(field, value, item):
    if is_map(field):
        return {key: item(field.message_type.fields[1], value[key]) for key in value}
    return [item(field, each) for each in value] if is_list(field) else item(field, value)


def set_fields(message):
    # Some versions of the library list an extension that only an empty packed run has set.
    return [pair for pair in message.ListFields() if not is_list(pair[0]) or len(pair[1])]


def as_row(message):
    def item(field, value):
        if field.enum_type:
            return field.enum_type.values_by_number[value].name
        return as_row(value) if field.message_type else value

    always = [field for field in message.DESCRIPTOR.fields if not field.has_presence]
    fields = [(field, getattr(message, field.name)) for field in always] + set_fields(message)
    return {name_of(field): converted(field, value, item) for field, value in fields}


def as_json(message):
    def item(field, value):
        if field.message_type:
            return as_json(value)
        if field.enum_type:
            return field.enum_type.values_by_number[value].name
        if isinstance(value, float) and not math.isfinite(value):
            return json.dumps(value)
        if field.type == F.TYPE_FLOAT:
            return float(str(np.float32(value)))
        if field.cpp_type in (FieldDescriptor.CPPTYPE_INT64, FieldDescriptor.CPPTYPE_UINT64):
            return str(value)
        return base64.b64encode(value).decode() if isinstance(value, bytes) else value

    members = {
        name_of(field) if field.is_extension else field.json_name: converted(field, value, item)
        for field, value in set_fields(message)
    }
    return json.loads(json.dumps(members))  # This makes the keys of maps text.


def cells_as_row(cells, descriptor):
    """What a row of Arrow holds, in the form of our rows."""

    def item(field, value):
        if not field.message_type:
            return value
        if isinstance(value, dict):
            return cells_as_row(value, field.message_type)
        return as_row(random_messages.class_of(field.message_type).FromString(value))

    row = {}
    for field in random_messages.all_fields(descriptor):
        value = cells[name_of(field)]
        if value is not None and (value != [] or not field.is_extension):
            row[name_of(field)] = converted(field, dict(value) if is_map(field) else value, item)
    return row


def exactly(value):
    """Tells -0.0 from 0.0 and True from 1, and lets NaN equal itself."""
    if isinstance(value, dict):
        return {repr(key): exactly(member) for key, member in value.items()}
    return list(map(exactly, value)) if isinstance(value, list) else repr(value)
