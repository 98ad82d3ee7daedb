"""Converts with tfrkit, and reads what it wrote with protobuf."""

import warnings

import tfrkit

from support.examples import Empty, read_example
from support.records import unframe, write_bytes

FOUR_STATES = [{}, {"x": None}, {"x": Empty("int64")}, {"x": [1, 2]}]


def rows_in(path, read=read_example):
    return [read(payload) for payload in unframe(path.read_bytes())]


def converted(source, name, **options):
    """Converts to a file beside the source, and gives its path and the messages."""
    out = source.with_name(name)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tfrkit.convert(source, out, overwrite=True, **options)
    return out, [str(each.message) for each in caught if issubclass(each.category, UserWarning)]


def rows_from(source, read=read_example, **options):
    """The records that a table becomes, and the messages."""
    out, messages = converted(source, "out.tfrecord", **options)
    return rows_in(out, read), messages


def write_text(path, text):
    return write_bytes(path, text if isinstance(text, bytes) else text.encode())
