"""Turns descriptors into the tables that drive the core's decoder."""

from __future__ import annotations

import functools
import json
import struct
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from google.protobuf.descriptor import FieldDescriptor

from tfrkit._native import MessagePlan
from tfrkit._records.definitions import (
    Definitions,
    Descriptor,
    Field,
    field_name,
    fields_of,
    is_map,
    is_repeated,
)
from tfrkit._records.messages.picks import Pick, Picks, every_field


class FieldForm(IntEnum):
    """native/messages/plan.h explains these, as `Form`, and the members of a `FieldSpec`."""

    PLAIN = 0
    HIDDEN = 1
    OPAQUE = 2
    WRAPPER = 3
    NULL = 4


class FieldSpec(NamedTuple):
    full_name: str
    declared_type: int
    target: int
    name: str = ""
    json_key: str = ""
    number: int = 0
    oneof: int = -1
    repeated: bool = False
    is_map: bool = False
    is_extension: bool = False
    has_presence: bool = True
    packed: bool = False
    checks_utf8: bool = False
    closed: bool = False
    form: FieldForm = FieldForm.PLAIN
    default_bytes: bytes = b""

    @property
    def is_message(self) -> bool:
        return self.declared_type in (FieldDescriptor.TYPE_MESSAGE, FieldDescriptor.TYPE_GROUP)


# Changes the spec of a field that is taken whole. It is also given the message or enum that the
# field holds, if any.
Adjustment = Callable[[FieldSpec, Descriptor], FieldSpec]


class Planned(NamedTuple):
    plan: MessagePlan
    types: list[list[FieldSpec]]
    # In the order in which the plan numbers them.
    specs: list[FieldSpec]
    descriptors: list[Descriptor]

    def message_of(self, spec: FieldSpec) -> Descriptor:
        return self.descriptors[spec.target - 1]


@functools.lru_cache(maxsize=128)
def planned(
    definitions: Definitions,
    descriptor: Descriptor,
    picks: Picks | None = None,
    adjust: Adjustment | None = None,
) -> Planned:
    """The plan for some of a message's fields, or with None for the whole of it."""
    planner = _Planner(definitions, adjust or (lambda spec, _: spec))
    types = planner.types(descriptor, picks)
    enums = [
        [(number, value.name) for number, value in enum.values_by_number.items()]
        for enum in planner.enums
    ]
    specs = [spec for fields in types for spec in fields]
    return Planned(MessagePlan(types, enums), types, specs, [each for each, _ in planner.wanted])


class _Planner:
    def __init__(self, definitions: Definitions, adjust: Adjustment) -> None:
        self._definitions, self._adjust = definitions, adjust
        self._numbers: dict[tuple[Descriptor, Picks | None], int] = {}
        self.wanted: list[tuple[Descriptor, Picks | None]] = []
        self.enums: dict[Descriptor, int] = {}

    def types(self, descriptor: Descriptor, picks: Picks | None) -> list[list[FieldSpec]]:
        number = self._number(descriptor, picks)
        root = FieldSpec(descriptor.full_name, FieldDescriptor.TYPE_MESSAGE, number)
        first = [self._adjust(root, descriptor) if picks is None else root]
        # The list grows as fields name further types.
        return [first, *(self._fields(*each) for each in self.wanted)]

    def _number(self, descriptor: Descriptor, picks: Picks | None) -> int:
        number = self._numbers.setdefault((descriptor, picks), len(self.wanted) + 1)
        if number > len(self.wanted):
            self.wanted.append((descriptor, picks))
        return number

    def _fields(self, descriptor: Descriptor, picks: Picks | None) -> list[FieldSpec]:
        picks = every_field(descriptor) if picks is None else picks
        shown = {pick.field for pick in picks}
        hidden = (field for field in fields_of(descriptor) if field not in shown)
        return [
            *map(self._shown, picks),
            *(self._spec(field, FieldForm.HIDDEN) for field in hidden),
        ]

    def _shown(self, pick: Pick) -> FieldSpec:
        spec, message = self._spec(pick.field, FieldForm.PLAIN), pick.field.message_type
        if message:
            spec = spec._replace(target=self._number(message, pick.members))
        held = message or pick.field.enum_type
        return self._adjust(spec, held) if pick.members is None else spec

    def _spec(self, field: Field, form: FieldForm) -> FieldSpec:
        has = self._definitions.follows
        repeated, oneof, enum = is_repeated(field), field.containing_oneof, field.enum_type
        is_number = field.cpp_type not in (
            FieldDescriptor.CPPTYPE_STRING,
            FieldDescriptor.CPPTYPE_MESSAGE,
        )
        key = field_name(field) if field.is_extension else field.json_name
        return FieldSpec(
            full_name=field.full_name,
            declared_type=field.type,
            target=self.enums.setdefault(enum, len(self.enums)) if enum else -1,
            name=field_name(field),
            json_key=f"{json.dumps(key, ensure_ascii=False)}:",
            number=field.number,
            oneof=oneof.index if oneof else -1,
            repeated=repeated,
            is_map=is_map(field),
            is_extension=field.is_extension,
            has_presence=not repeated
            and bool(field.message_type or oneof or field.is_extension or has(field, "presence")),
            packed=repeated and is_number and has(field, "packing"),
            checks_utf8=field.type == FieldDescriptor.TYPE_STRING and has(field, "utf8"),
            closed=bool(enum) and has(enum, "closedness"),
            form=form,
            default_bytes=b"" if repeated or field.message_type else _default_bytes(field),
        )


def _default_bytes(field: Field) -> bytes:
    value = field.default_value
    if isinstance(value, str | bytes):
        return value.encode() if isinstance(value, str) else value
    if field.type in (FieldDescriptor.TYPE_FLOAT, FieldDescriptor.TYPE_DOUBLE):
        return struct.pack("<f" if field.type == FieldDescriptor.TYPE_FLOAT else "<d", value)
    return int(value % 2**64).to_bytes(8, "little")
