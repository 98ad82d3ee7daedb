"""Message definitions, in descriptor pools of our own so that they never meet TensorFlow's."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from google.protobuf import message_factory
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from tfrkit._errors import DataError
from tfrkit._records.dialects import Dialect, Rule

# These classes are made at run time, so a type checker cannot know their fields.
Message: TypeAlias = Any
Descriptor: TypeAlias = Any
Field: TypeAlias = Any

MAX_DEPTH = 100
TOO_DEEP = f"messages nest more than {MAX_DEPTH} deep, which is the limit"


class Misfit(DataError):
    """Bytes that are not a message of the type asked for."""


class Definitions:
    """A set of .proto files.

    The descriptors of `standard_pool` are as the files give them. The objects of a `message_class`
    hold each map as a list of entries, because the library's maps forget the order of their keys,
    and drop an entry that has an unknown field.
    """

    def __init__(self, files: Iterable[FileDescriptorProto]) -> None:
        self.standard_pool: Any = DescriptorPool()
        self._pool: Any = DescriptorPool()
        self._files: dict[str, FileDescriptorProto] = {}
        self._dialects: dict[str, Dialect] = {}
        for file in _imports_first({file.name: file for file in files}):
            self.standard_pool.AddSerializedFile(file.SerializeToString())
            self._files[file.name] = file
            _unmark_maps(file.message_type)
            self._pool.AddSerializedFile(file.SerializeToString())

    def message_class(self, name: str) -> type[Message]:
        return class_of(self._pool.FindMessageTypeByName(name))

    def follows(self, descriptor: Field | Descriptor, rule: Rule) -> bool:
        """Whether a rule holds for a field, or for an enum."""
        name = descriptor.file.name
        if name not in self._dialects:
            self._dialects[name] = Dialect(self._files[name])
        return self._dialects[name].holds(rule, descriptor.full_name)

    def standard(self, message: Message) -> Message:
        """A copy with true maps, for the library's own printers."""
        descriptor = self.standard_pool.FindMessageTypeByName(message.DESCRIPTOR.full_name)
        return class_of(descriptor).FromString(message.SerializePartialToString())


def _unmark_maps(messages: Iterable[DescriptorProto]) -> None:
    for message in messages:
        if message.options.map_entry:
            message.options.map_entry = False
        _unmark_maps(message.nested_type)


def class_of(descriptor: Descriptor) -> type[Message]:
    if hasattr(message_factory, "GetMessageClass"):  # From protobuf 4.22.
        return message_factory.GetMessageClass(descriptor)
    return _class_by_factory(descriptor)


@functools.lru_cache(maxsize=128)
def _class_by_factory(descriptor: Descriptor) -> type[Message]:
    """The library passes over an extension whose message has no class yet, so all are made."""
    factory: Any = message_factory.MessageFactory(descriptor.file.pool)
    classes, pending = {}, [descriptor]
    while pending:
        if (each := pending.pop()) and each not in classes:
            classes[each] = factory.GetPrototype(each)
            pending += [field.message_type for field in fields_of(each)]
    message_class: type[Message] = classes[descriptor]
    return message_class


def _imports_first(files: dict[str, FileDescriptorProto]) -> Iterable[FileDescriptorProto]:
    """The files and the well-known ones that they import. A KeyError names any other."""
    ordered: dict[str, FileDescriptorProto] = {}
    seen = set()

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            file = files[name] if name in files else _well_known_file(name)
            for imported in file.dependency:
                visit(imported)
            ordered[name] = file

    for name in files:
        visit(name)
    return ordered.values()


def _well_known_file(name: str) -> FileDescriptorProto:
    if not name.startswith("google/protobuf/"):
        raise KeyError(name)
    try:
        module = importlib.import_module(f"google.protobuf.{Path(name).stem}_pb2")
    except ModuleNotFoundError:
        raise KeyError(name) from None
    return FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)


@functools.cache
def built_in() -> Definitions:
    """The files in `protos`, as `scripts/compile_protos.py` compiled them."""
    compiled = Path(__file__).with_name("protos") / "compiled.binpb"
    return Definitions(FileDescriptorSet.FromString(compiled.read_bytes()).file)


def decode(message_class: type[Message], payload: bytes) -> Message:
    try:
        return message_class.FromString(payload)
    except (DecodeError, UnicodeDecodeError) as error:
        if "depth" in str(error).rpartition(":")[2].lower():
            raise DataError(TOO_DEEP) from None
        raise Misfit(f"not a valid {message_class.DESCRIPTOR.full_name}") from None


def drop_unknown_fields(message: Message) -> bool:
    """Removes unknown fields at any depth, and says whether there were any."""
    size = len(message.SerializePartialToString())
    message.DiscardUnknownFields()
    return len(message.SerializePartialToString()) != size


def fields_of(descriptor: Descriptor) -> list[Field]:
    """A message's own fields, and its extensions."""
    return [*descriptor.fields, *descriptor.file.pool.FindAllExtensions(descriptor)]


def is_map(field: Field) -> bool:
    """For a field from a `standard_pool`."""
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def is_repeated(field: Field) -> bool:
    # Protobuf 5 has no `is_repeated`, and protobuf 7 has no `label`.
    return isinstance(field.default_value, list)


def field_name(field: Field) -> str:
    return f"[{field.full_name}]" if field.is_extension else str(field.name)


def enum_name(field: Field, number: int) -> str | None:
    value = field.enum_type.values_by_number.get(number)
    return None if value is None else str(value.name)


def as_map(entries: Iterable[Message]) -> dict[Any, Any]:
    """A map's entries in wire order. Of two with one key, the later wins."""
    return {entry.key: entry.value for entry in entries}
