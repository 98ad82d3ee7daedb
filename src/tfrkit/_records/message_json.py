"""Messages in the proto3 JSON mapping, as Java's printer and so tfreader write it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from tfrkit._records import json_text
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
from tfrkit._records.json_text import json_list, json_object, json_string, nested_lists
from tfrkit._records.tensor_codec import find_tensor, is_supported, to_array

Printer = Callable[[Any], str]

_SCALARS: dict[int, Printer] = {
    FieldDescriptor.CPPTYPE_INT32: str,
    FieldDescriptor.CPPTYPE_UINT32: str,
    FieldDescriptor.CPPTYPE_INT64: '"{}"'.format,
    FieldDescriptor.CPPTYPE_UINT64: '"{}"'.format,
    FieldDescriptor.CPPTYPE_FLOAT: json_text.json_float,
    FieldDescriptor.CPPTYPE_DOUBLE: json_text.json_double,
    FieldDescriptor.CPPTYPE_BOOL: json_text.json_bool,
    # A proto2 string that is not UTF-8 comes as bytes.
    FieldDescriptor.CPPTYPE_STRING: lambda value: (
        json_string(value) if isinstance(value, str) else json_text.json_base64(value)
    ),
}
# The messages of these files have JSON forms of their own.
_WELL_KNOWN = {
    f"google/protobuf/{name}.proto"
    for name in ("any", "duration", "field_mask", "struct", "timestamp")
}


class JsonPrinter:
    """Prints messages. With `tensor`, the tensors among them are decoded and printed by it."""

    def __init__(self, definitions: Definitions, tensor: Printer | None = None) -> None:
        self._definitions = definitions
        self._tensor = tensor
        self._members: dict[Field, tuple[str, Printer]] = {}

    def message(self, message: Message) -> str:
        return self._message_printer(message.DESCRIPTOR)(message)

    def value(self, field: Field, value: Any) -> str:
        """One field's value, without its key."""
        return self._member(field)[1](value)

    def _fields(self, message: Message) -> str:
        members = []
        for field, value in message.ListFields():
            key, printer = self._member(field)
            members.append(key + printer(value))
        return "{" + ",".join(members) + "}"

    def _member(self, field: Field) -> tuple[str, Printer]:
        if field not in self._members:
            key = json_string(field_name(field) if field.is_extension else field.json_name)
            self._members[field] = f"{key}:", self._field_printer(field)
        return self._members[field]

    def _field_printer(self, field: Field) -> Printer:
        if self._definitions.is_map(field):
            item = self._item_printer(field.message_type.fields_by_name["value"])
            return lambda entries: json_object(
                [(_map_key(key), item(value)) for key, value in as_map(entries).items()]
            )
        if field.cpp_type == FieldDescriptor.CPPTYPE_FLOAT and is_repeated(field):
            return lambda values: f"[{json_text.json_floats(values)}]"
        item = self._item_printer(field)
        return (lambda values: json_list(map(item, values))) if is_repeated(field) else item

    def _item_printer(self, field: Field) -> Printer:
        if field.message_type:
            return self._message_printer(field.message_type)
        if field.enum_type and field.enum_type.full_name == "google.protobuf.NullValue":
            return lambda _: "null"
        if field.enum_type:
            return lambda number: json_text.json_plain(enum_name(field, number) or number)
        if self._tensor and field.full_name == "tensorflow.BytesList.value":
            return self._bytes_feature
        return _SCALARS[field.cpp_type]

    def _message_printer(self, descriptor: Descriptor) -> Printer:
        if self._tensor and descriptor.full_name == "tensorflow.TensorProto":
            return self._tensor_proto
        if descriptor.file.name == "google/protobuf/wrappers.proto":
            return lambda wrapper: self.value(descriptor.fields[0], wrapper.value)
        return self._well_known if descriptor.file.name in _WELL_KNOWN else self._fields

    def _tensor_proto(self, tensor: Message) -> str:
        if self._tensor and is_supported(tensor):
            return self._tensor(to_array(tensor))
        return self._fields(tensor)

    def _bytes_feature(self, data: bytes) -> str:
        array = find_tensor(data)
        return json_text.json_base64(data) if array is None else nested_lists(array)

    def _well_known(self, message: Message) -> str:
        from google.protobuf import json_format
        from google.protobuf.message import DecodeError

        # An Any of an undefined type, or a time out of range, is still shown, field by field.
        with contextlib.suppress(
            json_format.Error, DecodeError, TypeError, ValueError, RecursionError
        ):
            standard, pool = self._definitions.standard(message), self._definitions.standard_pool
            plain = json_format.MessageToDict(standard, descriptor_pool=pool)
            # The mapping has no place for unknown fields in what an Any holds.
            if message.DESCRIPTOR.full_name != "google.protobuf.Any" or (
                json_format.ParseDict(plain, type(standard)(), descriptor_pool=pool).ByteSize()
                == standard.ByteSize()
            ):
                return json_text.json_plain(plain)
        return self._fields(message)


def _map_key(key: str | bytes | int) -> str:
    if isinstance(key, bytes):
        return key.decode(errors="backslashreplace")
    return json_text.json_bool(key) if isinstance(key, bool) else str(key)
