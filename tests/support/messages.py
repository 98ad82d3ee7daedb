"""Tensors, logs, events, graphs and Paddle files, put together field by field."""

import struct

from support.records import field, varint, write_bytes

FLOAT, INT32, STRING, VARIANT = 1, 3, 7, 21


def number(field_number, value):
    """A varint field."""
    return varint(field_number << 3) + varint(value)


def double(field_number, value):
    return varint(field_number << 3 | 1) + struct.pack("<d", value)


def single(field_number, value):
    return varint(field_number << 3 | 5) + struct.pack("<f", value)


def floats(field_number, *values):
    return field(field_number, struct.pack(f"<{len(values)}f", *values))


def varints(field_number, *values):
    return field(field_number, b"".join(map(varint, values)))


def entry(field_number, key, value):
    """One entry of a map with string keys."""
    return field(field_number, field(1, key.encode()) + field(2, value))


def nested(depth, field_number=1, core=b"\x10\x01"):
    for _ in range(depth):
        core = field(field_number, core)
    return core


def tensor(dtype, shape, values=b""):
    dims = b"".join(field(2, number(1, size)) for size in shape)
    return number(1, dtype) + field(2, dims) + values


def float_tensor(shape, *values):
    return tensor(FLOAT, shape, floats(4, *values))


def predict_log(inputs):
    request = field(1, field(1, b"model") + field(2, number(1, 7)))
    return field(6, field(1, request + b"".join(entry(2, *pair) for pair in inputs.items())))


def event(step, *values):
    """A summary of `(tag, the value's other fields)`."""
    summary = b"".join(field(1, field(1, tag.encode()) + rest) for tag, rest in values)
    return double(1, 1.6e9 + step) + number(2, step) + field(5, summary)


FIRST_EVENT = double(1, 1.6e9) + field(3, b"brain.Event:2")


def node(name, op, rest=b""):
    return field(1, field(1, name.encode()) + field(2, op.encode()) + rest)


def constant(name, value):
    return node(name, "Const", entry(5, "value", field(8, value)))


def example_list(examples, context=None):
    listed = b"".join(field(1, example) for example in examples)
    return listed if context is None else listed + field(2, context)


def write_delimited(path, messages):
    return write_bytes(path, b"".join(varint(len(message)) + message for message in messages))


def write_paddle(path, slot_types, samples):
    header = b"".join(field(1, number(1, kind) + number(2, 10)) for kind in slot_types)
    return write_delimited(path, [header, *samples])
