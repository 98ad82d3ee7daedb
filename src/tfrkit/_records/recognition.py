"""Which type of record a dataset holds."""

from __future__ import annotations

import importlib
import os

from tfrkit._errors import UsageError
from tfrkit._native import BadRecord, Chunk, Selection
from tfrkit._records.base import Reading, RecordType

# In the order that settles ties. A module is imported only when its type is tried.
TYPES = {
    "example": ("example", "Example"),
    "sequence_example": ("example", "SequenceExample"),
}

Named = str | type
Proto = str | os.PathLike[str] | None


def named_type(record: Named, proto: Proto, reading: Reading) -> RecordType:
    """The type that the caller named."""
    if not isinstance(record, str) or record not in TYPES:
        raise UsageError(f"unknown record type {record!r}: use auto, {', '.join(TYPES)}")
    module, name = TYPES[record]
    record_type: RecordType = getattr(importlib.import_module(f"{__package__}.{module}"), name)(
        reading
    )
    return record_type


def fitting_name(chunk: Chunk) -> str:
    """The first type that accounts for every field of every record. It has no side effect."""
    for name in TYPES:
        try:
            named_type(name, None, Reading(strict=True)).check(chunk)
        except BadRecord:
            continue
        return name
    return "example"


def recognise(chunk: Chunk, selection: Selection | None) -> RecordType:
    """The type of a dataset that starts with this chunk."""
    return named_type(fitting_name(chunk), None, Reading(strict=True, selection=selection))
