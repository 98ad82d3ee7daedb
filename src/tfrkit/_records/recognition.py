"""Which type of record a dataset holds."""

from __future__ import annotations

import contextlib
import importlib
import os
import warnings

from tfrkit._errors import UsageError
from tfrkit._framing.origin import place_text
from tfrkit._native import BadRecord, Chunk, Selection
from tfrkit._records.base import Reading, RecordType

# In the order that settles ties. A module is imported only when its type is tried.
TYPES = {
    "example": ("example", "Example"),
    "sequence_example": ("example", "SequenceExample"),
    "example_list": ("example_list", "ExampleList"),
    "prediction_log": ("prediction_log", "PredictionLog"),
    "event": ("event", "Event"),
    "tensor": ("tensor", "Tensor"),
    "graph": ("graph", "Graph"),
    "paddle": ("paddle", "Paddle"),
    "fields": ("fields", "Fields"),
    "raw": ("raw", "Raw"),
    # Any bytes are raw, so `auto` never comes to these: see `closer_name`.
    "waymo_frame": ("waymo", "WaymoFrame"),
    "waymo_scenario": ("waymo", "WaymoScenario"),
}
_BEYOND_AUTO = list(TYPES)[list(TYPES).index("raw") + 1 :]

Named = str | type
Proto = str | os.PathLike[str] | None

_HOW_TO_GET_NAMES = (
    "these records are protobuf messages of an unknown type, so their fields go by number. "
    "For names, give --proto FILE and -r full.Name (in Python, proto= and record=)."
)


def named_type(record: Named, proto: Proto, reading: Reading) -> RecordType:
    """The type that the caller named. With `proto`, "auto" names the file's only message."""
    if proto is not None or not isinstance(record, str):
        return _user_type(record, proto, reading)
    if record in TYPES:
        return _class_named(record)(reading)
    for record_class in map(_class_named, TYPES):
        if record and f".{getattr(record_class, 'full_name', '')}".endswith(f".{record}"):
            return record_class(reading)
    raise UsageError(
        f"unknown record type {record!r}: use auto, {', '.join(TYPES)}, "
        "or a message's name with --proto"
    )


def _class_named(name: str) -> type[RecordType]:
    module, class_name = TYPES[name]
    found: type[RecordType] = getattr(
        importlib.import_module(f"{__package__}.{module}"), class_name
    )
    return found


def _user_type(record: Named, proto: Proto, reading: Reading) -> RecordType:
    from tfrkit._records.message import UserMessage
    from tfrkit._records.user_definitions import from_class, from_file

    if proto is None:
        return UserMessage(reading, *from_class(record))
    if not isinstance(record, str):
        raise UsageError("give a message class or proto, not both")
    return UserMessage(reading, *from_file(proto, record))


def fitting_name(chunk: Chunk) -> str:
    """The first type that accounts for every field of every record. It has no side effect."""
    return _first_fit(chunk)[0]


def closer_name(chunk: Chunk) -> str | None:
    """For records that `auto` reads as `fields`: a type that knows their names, if one does."""
    for name in _BEYOND_AUTO:
        with contextlib.suppress(BadRecord):
            if _resembles(name, chunk):
                return name
    return None


def recognise(
    chunk: Chunk, selection: Selection | None, *, header: bytes | None = None
) -> RecordType:
    """The type of a dataset that starts with this chunk, in a file that has this header."""
    is_paddle = header is not None or _has_header(chunk)
    name, refusals = ("paddle", {}) if is_paddle else _first_fit(chunk)
    if name in ("fields", "raw") and (note := _note(chunk, name, refusals)):
        warnings.warn(note, UserWarning, stacklevel=2)
    return named_type(name, None, Reading(strict=True, selection=selection))


def _first_fit(chunk: Chunk) -> tuple[str, dict[str, tuple[int, str]]]:
    """A type's name, and the index and cause of the record that ruled out each earlier type."""
    refusals: dict[str, tuple[int, str]] = {}
    # Only its file's header tells a Paddle sample, and then it is nothing else.
    names = (
        ["paddle", "fields", "raw"] if _has_header(chunk) else [n for n in TYPES if n != "paddle"]
    )
    for name in names:
        try:
            if _resembles(name, chunk):
                break
        except BadRecord as error:
            refusals[name] = error.args[0], error.args[1]
    return name, refusals


def _has_header(chunk: Chunk) -> bool:
    origin = chunk.place(0)[0] if len(chunk) else None
    return origin is not None and origin.header is not None


def _resembles(name: str, chunk: Chunk) -> bool:
    return named_type(name, None, Reading(strict=True)).resembles(chunk)


def _note(chunk: Chunk, chosen: str, refusals: dict[str, tuple[int, str]]) -> str | None:
    """Why records go without names: one of them spoiled a type, or their type is unknown."""
    for name, (index, cause) in refusals.items():
        if chunk[:index].nbytes and _resembles(name, chunk[:index]):
            return (
                f"{place_text(chunk.place(index))}: {cause}. The records before it "
                f"read as {name}, but because of this one all are read as {chosen}. "
                f"Give -r {name} to insist."
            )
    if chosen == "fields" and (closer := closer_name(chunk)):
        return f"the fields of these records go by number. For names, give -r {closer}."
    return _HOW_TO_GET_NAMES if chosen == "fields" else None
