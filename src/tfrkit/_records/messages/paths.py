"""The values at the ends of paths, flat for each record, as a parse spec takes them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from google.protobuf.descriptor import FieldDescriptor
from numpy.typing import NDArray

from tfrkit._errors import UsageError
from tfrkit._native import BadRecord, Chunk, MessageDecoder
from tfrkit._records.base import Wanted
from tfrkit._records.definitions import Definitions, Descriptor, Field, field_name
from tfrkit._records.messages.columns import MessageColumns, serialized
from tfrkit._records.messages.picks import Picks, every_field, member, picked
from tfrkit._records.messages.plans import FieldSpec
from tfrkit._records.type_names import type_name

_DTYPES: dict[int, np.dtype[Any]] = {
    getattr(FieldDescriptor, f"CPPTYPE_{name}"): np.dtype(dtype)
    for name, dtype in {
        **{name: name.lower() for name in ("INT32", "INT64", "UINT32", "UINT64", "BOOL")},
        "FLOAT": "float32",
        "DOUBLE": "float64",
        "ENUM": "int32",
        "STRING": "object",
    }.items()
}
# A spec that TensorFlow takes has only these narrower dtypes to ask for.
_NARROWINGS = {("float64", "float32"), ("uint64", "int64")}
_ABSENT, _PRESENT = np.uint8(0), np.uint8(2)
_Level = tuple[pa.Array, NDArray[np.int32]]


def _with_defaults(spec: FieldSpec, held: Descriptor | None) -> FieldSpec:
    """No value is null, an enum is its number, and a string is its bytes."""
    plainer = {
        FieldDescriptor.TYPE_ENUM: FieldDescriptor.TYPE_INT32,
        FieldDescriptor.TYPE_STRING: FieldDescriptor.TYPE_BYTES,
    }
    declared = plainer.get(spec.declared_type, spec.declared_type)
    return serialized(spec, held)._replace(has_presence=False, declared_type=declared)


class PathReader:
    """Paths, checked against a message of which `selected` may be read."""

    def __init__(
        self,
        definitions: Definitions,
        descriptor: Descriptor,
        selected: Picks | None,
        wanted: Wanted,
    ) -> None:
        for path, dtype in wanted:
            _check_dtype(path, _end_of(path, descriptor, selected), dtype)
        self._wanted = wanted
        picks = picked(descriptor, [path for path, _ in wanted])
        self._columns = MessageColumns(definitions, descriptor, picks, _with_defaults)

    def columns(self, decoder: MessageDecoder, chunk: Chunk) -> FlatColumns:
        records = self._columns.batch(decoder, chunk).to_struct_array()
        reached = {"": (records, np.arange(len(records) + 1, dtype=np.int32))}
        return FlatColumns(
            [_flat(*_reach(reached, path), path, dtype) for path, dtype in self._wanted]
        )


class FlatColumns(NamedTuple):
    """For each path, its values and where each record's begin."""

    columns: list[tuple[NDArray[Any], NDArray[np.int32]]]

    def values(self, column: int) -> NDArray[Any]:
        return self.columns[column][0]

    def row_splits(self, column: int) -> NDArray[np.int32]:
        return self.columns[column][1]

    def states(self, column: int) -> NDArray[np.uint8]:
        return np.where(np.diff(self.row_splits(column)), _PRESENT, _ABSENT)


def _end_of(path: str, descriptor: Descriptor, selected: Picks | None) -> Field:
    field = None
    for name in path.split("/"):
        if field and not (descriptor := field.message_type):
            raise UsageError(f"the spec reads {path!r}, but {field.full_name} is not a message.")
        if (pick := member(every_field(descriptor), name)) is None:
            raise UsageError(
                f"the spec reads {path!r}, but {descriptor.full_name} has no field {name!r}."
                f" It has: {_names(descriptor)}."
            )
        if selected is not None and (pick := member(selected, name)) is None:
            raise UsageError(f"the spec reads {path!r}, which select leaves out.")
        field, selected = pick
    return field


def _names(descriptor: Descriptor) -> str:
    return ", ".join(field_name(field) for field, _ in every_field(descriptor)) or "none"


def _check_dtype(path: str, field: Field, dtype: np.dtype[Any]) -> None:
    if field.message_type:
        raise UsageError(
            f"the spec reads {path!r}, which is a message."
            f" Name one of its fields: {_names(field.message_type)}."
        )
    stored = _DTYPES[field.cpp_type]
    fits = np.can_cast(stored, dtype) and (stored.kind == "O") == (dtype.kind == "O")
    if not fits and (stored.name, dtype.name) not in _NARROWINGS:
        raise UsageError(
            f"the spec reads {path!r} as {type_name(dtype)}, but it holds {type_name(stored)}."
        )


def _reach(reached: dict[str, _Level], path: str) -> _Level:
    """Paths share the way to their message, which costs more than its numbers do."""
    if path not in reached:
        parent, _, name = path.rpartition("/")
        array, splits = _reach(reached, parent)
        array = array.field(name)
        if isinstance(array, pa.ListArray):
            array, splits = array.values, array.offsets.to_numpy()[splits]
        reached[path] = array, splits
    return reached[path]


def _flat(
    array: pa.Array, splits: NDArray[np.int32], path: str, dtype: np.dtype[Any]
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    stored = array.to_numpy(zero_copy_only=False)
    with np.errstate(over="ignore", invalid="ignore"):
        values = stored.astype(dtype)
    if not np.can_cast(stored.dtype, dtype):
        too_large = values < 0 if dtype.kind == "i" else np.isinf(values) & np.isfinite(stored)
        if too_large.any():
            first = too_large.argmax()
            record = int(np.searchsorted(splits, first, "right")) - 1
            raise BadRecord(record, f"{path!r} holds {stored[first]}, which {dtype} cannot")
    return values, splits.copy()
