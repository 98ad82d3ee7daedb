"""Any protobuf message, read without its definition: a tree of field numbers."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tfrkit._errors import DataError
from tfrkit._native import BadRecord, Chunk, WrongType, wire_fields
from tfrkit._records.base import Printing, Row
from tfrkit._records.definitions import MAX_DEPTH, TOO_DEEP, Misfit
from tfrkit._records.each_record import RecordByRecord, each
from tfrkit._records.json_text import json_plain
from tfrkit._records.message_text import quoted

if TYPE_CHECKING:
    import pyarrow as pa

_VARINT, _FIXED64, _DELIMITED, _GROUP, _FIXED32 = 0, 1, 2, 3, 5
_WIRE_TYPES = {0: "varint", 1: "fixed64", 2: "delimited", 3: "group", 5: "fixed32"}
# A leading newline is far more often the tag of field 1.
_UNLIKE_TEXT = re.compile(rb"\A\n|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


class _Field(NamedTuple):
    number: int
    wire_type: int
    # An unsigned number, bytes, or the fields of a group or of what looks like a message.
    value: Any


def leaves(payload: bytes) -> Iterator[tuple[tuple[int, ...], bytes]]:
    """Each length-delimited value that is not itself a message, after its path of field numbers.

    A payload that is not a message is one leaf, with an empty path.
    """
    return _leaves((), _unfolded(payload, 0))


def _leaves(path: tuple[int, ...], value: Any) -> Iterator[tuple[tuple[int, ...], bytes]]:
    if isinstance(value, bytes):
        yield path, value
    elif isinstance(value, list):
        for field in value:
            yield from _leaves((*path, field.number), field.value)


def _parse(payload: bytes) -> list[tuple[int, int, Any]]:
    try:
        return wire_fields(payload)
    except WrongType:
        raise Misfit("not a valid protobuf message") from None
    except BadRecord:
        raise DataError(TOO_DEEP) from None


def _is_text(data: bytes) -> bool:
    if _UNLIKE_TEXT.search(data):
        return False
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _unfolded(data: bytes, depth: int) -> list[_Field] | bytes:
    """The wire does not say whether bytes are a message: they are if they parse and aren't text."""
    if _is_text(data):
        return data
    try:
        stored = _parse(data)
    except DataError:
        return data
    return _tree(stored, depth)


def _tree(stored: Iterable[Any], depth: int) -> list[_Field]:
    if depth > MAX_DEPTH:
        raise DataError(TOO_DEEP)
    fields = []
    for number, wire_type, value in stored:
        if wire_type == _DELIMITED:
            value = _unfolded(value, depth + 1)
        elif wire_type == _GROUP:
            value = _tree(value, depth + 1)
        fields.append(_Field(number, wire_type, value))
    return fields


class Fields(RecordByRecord[list[Any]]):
    """A selection picks top-level fields by number."""

    name = "fields"

    def decoded(self, chunk: Chunk) -> Iterator[list[Any]]:
        for payload in chunk.payloads():
            stored = _parse(payload)
            yield [field for field in stored if self.is_selected(str(field[0]))]

    def resembles(self, chunk: Chunk) -> bool:
        payloads = chunk.payloads()
        each(payloads, lambda payload: len(_parse(payload)))
        return not all(map(_is_text, payloads))

    def check(self, chunk: Chunk) -> None:
        each(self.decoded(chunk), lambda record: len(_tree(record, 0)))

    def json(self, record: list[Any], printing: Printing) -> str:
        return json_plain(self.row(record))

    def text(self, record: list[Any]) -> str:
        return "".join(_text_lines(_tree(record, 0), ""))

    def row(self, record: list[Any]) -> Row:
        return _by_number(_tree(record, 0))

    def arrow_schema(self) -> pa.Schema:
        """The fields as the wire has them, with no guess at what their bytes hold."""
        import pyarrow as pa

        field = {
            "path": pa.list_(pa.int32()),
            "wire_type": pa.string(),
            "integer": pa.uint64(),
            "bytes": pa.large_binary(),
        }
        return pa.schema({"fields": pa.list_(pa.struct(field))})

    def cells(self, record: list[Any]) -> Row:
        return {"fields": list(_wire_cells(record, ()))}


def _wire_cells(stored: Iterable[Any], group: tuple[int, ...]) -> Iterator[Row]:
    for number, wire_type, value in stored:
        path = (*group, number)
        cell = {"path": path, "wire_type": _WIRE_TYPES[wire_type]}
        if wire_type == _GROUP:
            yield cell
            yield from _wire_cells(value, path)
        else:
            yield cell | {"bytes" if wire_type == _DELIMITED else "integer": value}


def _by_number(fields: list[_Field]) -> Row:
    row: Row = {}
    for field in fields:
        row.setdefault(str(field.number), []).append(_plain(field))
    return row


def _plain(field: _Field) -> Any:
    """A fixed-width value is given both as an integer and as a float."""
    _, wire_type, value = field
    if wire_type == _VARINT:
        return _signed(value)
    if wire_type == _FIXED32:
        return {"fixed32": value, "float": np.uint32(value).view(np.float32)}
    if wire_type == _FIXED64:
        return {"fixed64": value, "double": struct.unpack("<d", value.to_bytes(8, "little"))[0]}
    return value if isinstance(value, bytes) else _by_number(value)


def _signed(varint: int) -> int:
    return varint - (varint >> 63 << 64)


def _text_lines(fields: list[_Field], indent: str) -> Iterator[str]:
    """As `protoc --decode_raw` prints them."""
    formats = {_VARINT: "{}", _FIXED32: "0x{:08x}", _FIXED64: "0x{:016x}"}
    for number, wire_type, value in fields:
        if isinstance(value, list):
            yield f"{indent}{number} {{\n"
            yield from _text_lines(value, f"{indent}  ")
            yield f"{indent}}}\n"
        else:
            text = quoted(value) if isinstance(value, bytes) else formats[wire_type].format(value)
            yield f"{indent}{number}: {text}\n"
