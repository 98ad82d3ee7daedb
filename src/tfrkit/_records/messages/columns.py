"""Messages as Arrow columns: a column for each top-level field, a struct for each message."""

from __future__ import annotations

import pyarrow as pa
from google.protobuf.descriptor import FieldDescriptor

from tfrkit._native import Chunk, MessageDecoder
from tfrkit._records.definitions import (
    Definitions,
    Descriptor,
    Field,
    fields_of,
    is_map,
)
from tfrkit._records.exported import Exported
from tfrkit._records.messages.picks import Pick, Picks
from tfrkit._records.messages.plans import Adjustment, FieldForm, FieldSpec, planned

# Definitions that refer to each other unfold into vast schemas. Past these limits, which hold
# for each column, messages stay serialized.
_MAX_LEVELS = 16
_MAX_FIELDS = 1000

_TYPES = {
    getattr(FieldDescriptor, f"TYPE_{name}"): arrow_type
    for names, arrow_type in {
        "INT32 SINT32 SFIXED32": pa.int32(),
        "INT64 SINT64 SFIXED64": pa.int64(),
        "UINT32 FIXED32": pa.uint32(),
        "UINT64 FIXED64": pa.uint64(),
        "FLOAT": pa.float32(),
        "DOUBLE": pa.float64(),
        "BOOL": pa.bool_(),
        "STRING ENUM": pa.string(),
        "BYTES MESSAGE GROUP": pa.large_binary(),
    }.items()
    for name in names.split()
}
_Enclosing = tuple[Descriptor, ...]


def serialized(spec: FieldSpec, held: Descriptor | None) -> FieldSpec:
    return spec._replace(form=FieldForm.OPAQUE) if spec.is_message else spec


class MessageColumns:
    """A column for each pick. A message that is picked whole stays serialized: see `unfolded`."""

    def __init__(
        self,
        definitions: Definitions,
        descriptor: Descriptor,
        picks: Picks,
        adjust: Adjustment = serialized,
    ) -> None:
        self._planned = planned(definitions, descriptor, picks, adjust)
        self.schema = pa.schema(self._members(self._planned.types[0][0]))

    def batch(self, decoder: MessageDecoder, chunk: Chunk) -> pa.RecordBatch:
        return pa.record_batch(
            Exported(self.schema, decoder.arrow_array(self._planned.plan, chunk))
        )

    def _members(self, message: FieldSpec) -> list[tuple[str, pa.DataType]]:
        specs = self._planned.types[message.target]
        return [(spec.name, self._type(spec)) for spec in specs if spec.form != FieldForm.HIDDEN]

    def _type(self, spec: FieldSpec) -> pa.DataType:
        if spec.is_map:
            return pa.map_(*(member for _, member in self._members(spec)))
        is_struct = spec.is_message and spec.form != FieldForm.OPAQUE
        item = pa.struct(self._members(spec)) if is_struct else _TYPES[spec.declared_type]
        return pa.list_(item) if spec.repeated else item


def unfolded(picks: Picks, enclosing: _Enclosing) -> Picks:
    """Opens the messages that are picked whole, as far as Arrow and the limits allow."""
    return tuple(
        _opened(field, enclosing, _levels(field, enclosing))
        if members is None
        else Pick(field, unfolded(members, (*enclosing, field.message_type)))
        for field, members in picks
    )


def _unfolds(descriptor: Descriptor | None, enclosing: _Enclosing) -> bool:
    """Arrow has no recursive types, and Parquet has no struct without fields."""
    return descriptor is not None and descriptor not in enclosing and len(descriptor.fields) > 0


def _levels(column: Field, around: _Enclosing) -> int:
    """How many levels of messages in this column become structs."""
    level, total = [(column, around)], 0
    for depth in range(_MAX_LEVELS):
        level = [
            (child, (*enclosing, field.message_type))
            for field, enclosing in level
            if _unfolds(field.message_type, enclosing)
            for child in fields_of(field.message_type)
        ]
        total += len(level)
        if depth and total > _MAX_FIELDS:
            return depth
    return _MAX_LEVELS


def _opened(field: Field, enclosing: _Enclosing, levels: int) -> Pick:
    message = field.message_type
    if not is_map(field):
        if levels <= 0 or not _unfolds(message, enclosing):
            return Pick(field)
        enclosing = (*enclosing, message)
    return Pick(field, tuple(_opened(child, enclosing, levels - 1) for child in fields_of(message)))
