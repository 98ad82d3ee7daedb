"""Random definitions, and random payloads for them in every encoding that the wire allows."""

import random
import struct

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from support.records import field as delimited
from support.records import varint

F = descriptor_pb2.FieldDescriptorProto
ROOT = "random.M0"
SYNTAXES = ["proto2", "proto3"] + ["editions"] * hasattr(descriptor_pb2, "EDITION_2023")

_MESSAGES = (F.TYPE_MESSAGE, F.TYPE_GROUP)
_UNPACKABLE = (F.TYPE_STRING, F.TYPE_BYTES, *_MESSAGES)
_SCALARS = [kind for kind in range(1, 19) if kind not in _MESSAGES]
_KEYS = [k for k in _SCALARS if k not in (F.TYPE_FLOAT, F.TYPE_DOUBLE, F.TYPE_BYTES, F.TYPE_ENUM)]
_FIXED32 = (F.TYPE_FLOAT, F.TYPE_FIXED32, F.TYPE_SFIXED32)
_FIXED64 = (F.TYPE_DOUBLE, F.TYPE_FIXED64, F.TYPE_SFIXED64)
_NUMBERS = [*range(1, 20), 255, 256, 2**29 - 1]
_EXTENSION, _UNKNOWN = 1000, 999
_DEFAULTS = {F.TYPE_BOOL: "true", F.TYPE_ENUM: "E5", F.TYPE_SINT32: "-7", F.TYPE_FLOAT: "0.1"}
_INTEGERS = [0, 1, 2, 5, 300, -1, -3, 2**31 - 1, 2**31, 2**32 + 1, 2**63 - 1, 2**63]
_FLOATS = [0.0, -0.0, 1.0, 0.1, 1e-3, 9e-4, 1e7, 123456.789, 1e22, float("inf"), float("nan")]
_TEXTS = ["", "a", "b", 'é"\n\x7f\x9b😀', "long " * 40]


def definition(rng: random.Random, syntax: str):
    """A FileDescriptorProto of four messages, which may hold each other."""
    file = descriptor_pb2.FileDescriptorProto(name="random.proto", package="random", syntax=syntax)
    enum = file.enum_type.add(name="E")
    for number in (0, 1, 5, -3):
        enum.value.add(name=f"E{number}".replace("-", "_"), number=number)
    if syntax == "editions":
        file.edition = descriptor_pb2.EDITION_2023
        file.options.features.repeated_field_encoding = rng.choice([1, 2])
        file.options.features.utf8_validation = rng.choice([2, 3])
        enum.options.features.enum_type = rng.choice([1, 2])
    for index in range(4):
        message = file.message_type.add(name=f"M{index}")
        for number in rng.sample(_NUMBERS, rng.randint(0 if index else 4, 9)):
            _add_field(rng, file, message, number)
        # The members of a oneof stand together.
        singles = [each for each in message.field[-3:] if each.label == F.LABEL_OPTIONAL]
        if len(singles) == 3 and not any(each.HasField("options") for each in singles):
            message.oneof_decl.add(name="choice")
            for each in singles:
                each.oneof_index = 0
        if syntax != "proto3":
            message.extension_range.add(start=_EXTENSION, end=_EXTENSION + 1)
            label = rng.choice([F.LABEL_OPTIONAL, F.LABEL_REPEATED])
            extension = file.extension.add(name=f"more{index}", number=_EXTENSION, label=label)
            extension.extendee = f".random.M{index}"
            _set_type(rng, extension, rng.choice([*_SCALARS, F.TYPE_MESSAGE]))
    return file


def _set_type(rng, field, kind):
    field.type = kind
    if kind in (F.TYPE_ENUM, *_MESSAGES):
        field.type_name = ".random.E" if kind == F.TYPE_ENUM else f".random.M{rng.randrange(4)}"


def _add_field(rng, file, message, number):
    shape = rng.choice(["one"] * 4 + ["list", "list", "map"])
    label = F.LABEL_OPTIONAL if shape == "one" else F.LABEL_REPEATED
    field = message.field.add(name=f"f_{number}", number=number, label=label)
    kind = rng.choice(_SCALARS + [F.TYPE_MESSAGE] * 8)
    if shape == "map":
        entry = message.nested_type.add(name=f"F{number}Entry", options={"map_entry": True})
        for name, at, each in (("key", 1, rng.choice(_KEYS)), ("value", 2, kind)):
            _set_type(rng, entry.field.add(name=name, number=at, label=F.LABEL_OPTIONAL), each)
        field.type, field.type_name = F.TYPE_MESSAGE, f".random.{message.name}.{entry.name}"
        return
    _set_type(rng, field, kind)
    if rng.random() < 0.6:
        return
    if kind == F.TYPE_MESSAGE:
        if file.syntax == "proto2":
            field.type = F.TYPE_GROUP
        elif file.syntax == "editions":
            field.options.features.message_encoding = 2
    elif shape == "list":
        if kind not in _UNPACKABLE and file.syntax != "editions":
            field.options.packed = file.syntax == "proto2"
    elif file.syntax == "editions" and kind != F.TYPE_ENUM and rng.random() < 0.5:
        field.options.features.field_presence = 2
    elif file.syntax != "proto3":
        field.default_value = _DEFAULTS.get(kind, "7")


def message_class(file):
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    # Old versions of the library pass over an extension whose message has no class yet.
    classes = [
        class_of(pool.FindMessageTypeByName(f"random.{each.name}")) for each in file.message_type
    ]
    return classes[0]


def all_fields(descriptor):
    return [*descriptor.fields, *descriptor.file.pool.FindAllExtensions(descriptor)]


def class_of(descriptor):
    if hasattr(message_factory, "GetMessageClass"):
        return message_factory.GetMessageClass(descriptor)
    return message_factory.MessageFactory(descriptor.file.pool).GetPrototype(descriptor)


def payload(rng: random.Random, descriptor, *, odd=False, depth=0):
    """Fields in any order, any number of times.

    An `odd` one may also have unknown fields and enum values, and strings that are not UTF-8.
    """
    fields = all_fields(descriptor)
    chosen = rng.choices(fields, k=rng.randrange(max(12 - 3 * depth, 1))) if fields else []
    if rng.random() < 0.5:
        chosen.sort(key=lambda field: field.number)
    parts = [_occurrence(rng, field, odd, depth) for field in chosen]
    if odd and rng.random() < 0.05:
        parts.insert(rng.randint(0, len(parts)), varint(rng.choice([1, _UNKNOWN]) << 3) + b"\1")
    return b"".join(parts)


def _occurrence(rng, field, odd, depth):
    tag = field.number << 3
    if field.type == F.TYPE_MESSAGE and field.default_value == [] and rng.random() < 0.4:
        return b"".join(delimited(field.number, body) for body in _alike(rng, field.message_type))
    if field.message_type:
        body = payload(rng, field.message_type, odd=odd, depth=depth + 1)
        if field.type == F.TYPE_GROUP:
            return varint(tag | 3) + body + varint(tag | 4)
        return delimited(field.number, body)
    if field.type in _UNPACKABLE:
        is_binary = rng.random() < (0.5 if field.type == F.TYPE_BYTES else 0.01 * odd)
        return delimited(field.number, b"\xff\0" if is_binary else rng.choice(_TEXTS).encode())
    if isinstance(field.default_value, list) and rng.random() < 0.6:
        count = rng.choice([0, 1, 3, 30])
        return delimited(field.number, b"".join(_number(rng, field, odd) for _ in range(count)))
    wire = 5 if field.type in _FIXED32 else 1 if field.type in _FIXED64 else 0
    return varint(tag | wire) + _number(rng, field, odd)


def _alike(rng, descriptor):
    """Messages of a few single numbers, many of which have the same fields."""
    numbers = sorted(
        (f for f in descriptor.fields if f.type not in _UNPACKABLE and f.default_value != []),
        key=lambda field: field.number,
    )
    choices = [[field for field in numbers if rng.random() < 0.6] for _ in range(2)]
    for fields in rng.choices(choices, [3, 1], k=8):
        yield b"".join(_occurrence(rng, field, False, 0) for field in fields)


def _number(rng, field, odd):
    if field.type in (F.TYPE_FLOAT, F.TYPE_DOUBLE):
        value = rng.choice([*_FLOATS, rng.gauss(0, 1) * 10.0 ** rng.randint(-30, 30)])
        return struct.pack("<f" if field.type == F.TYPE_FLOAT else "<d", value)
    if field.enum_type:
        return varint(rng.choice([value.number for value in field.enum_type.values] + [9] * odd))
    value = rng.choice(_INTEGERS)
    if field.type in _FIXED32 + _FIXED64:
        return (value % 2**64).to_bytes(8, "little")[: 4 if field.type in _FIXED32 else 8]
    return varint(value)
