"""Messages as JSON. The core writes it, and leaves holes for tensors and the well-known types."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from tfrkit._native import Chunk, MessageDecoder
from tfrkit._records.definitions import Definitions, Descriptor, Message, class_of
from tfrkit._records.each_record import each, within_record
from tfrkit._records.json_text import json_base64, json_plain, json_string, nested_lists
from tfrkit._records.messages.picks import Picks, every_field
from tfrkit._records.messages.plans import FieldForm, FieldSpec, Planned, planned
from tfrkit._records.tensor_codec import find_tensor, is_supported, to_array

_TENSOR = "tensorflow.TensorProto"
_BYTES_FEATURE = "tensorflow.BytesList.value"
# The messages of these files have JSON forms of their own.
_FORMS = {
    f"google/protobuf/{name}.proto": FieldForm.WRAPPER if name == "wrappers" else FieldForm.OPAQUE
    for name in ("any", "duration", "field_mask", "struct", "timestamp", "wrappers")
}
# For parts of records, whose unknown fields have been dealt with.
_INNER = MessageDecoder(strict=False)


def _plain(spec: FieldSpec, held: Descriptor | None) -> FieldSpec:
    if held is None or spec.is_map:
        return spec
    if not spec.is_message:
        is_null = held.full_name == "google.protobuf.NullValue"
        return spec._replace(form=FieldForm.NULL) if is_null else spec
    return spec._replace(form=_FORMS.get(held.file.name, FieldForm.PLAIN))


def _with_tensors(spec: FieldSpec, held: Descriptor | None) -> FieldSpec:
    if spec.full_name == _BYTES_FEATURE or (held and held.full_name == _TENSOR):
        return spec._replace(form=FieldForm.OPAQUE)
    return _plain(spec, held)


class JsonPrinter:
    """Prints messages. With `tensor`, the tensors among them are decoded and printed by it."""

    def __init__(
        self, definitions: Definitions, tensor: Callable[[Any], str] | None = None
    ) -> None:
        self._definitions = definitions
        self._tensor = tensor

    def lines(
        self, decoder: MessageDecoder, descriptor: Descriptor, picks: Picks | None, chunk: Chunk
    ) -> bytes:
        if picks is not None and descriptor.file.name in _FORMS:
            # A record of a well-known type keeps its form, whatever is selected of it.
            chunk = decoder.project(planned(self._definitions, descriptor, picks).plan, chunk)
            picks = None
        return self._lines(decoder, descriptor, picks, chunk)

    def _lines(
        self, decoder: MessageDecoder, descriptor: Descriptor, picks: Picks | None, chunk: Chunk
    ) -> bytes:
        adjust = _with_tensors if self._tensor else _plain
        plan = planned(self._definitions, descriptor, picks, adjust)
        text, holes = decoder.json(plan.plan, chunk)
        if not holes:
            return bytes(text)
        records = [record for _, record, _, _ in holes]
        fillings = each(holes, lambda hole: self._filling(plan, *hole[2:]), records)
        pieces: list[bytes | memoryview] = []
        start = 0
        for (end, *_), filling in zip(holes, fillings, strict=True):
            pieces += text[start:end], filling.encode()
            start = end
        return b"".join([*pieces, text[start:]])

    def parts(self, descriptor: Descriptor, picks: Picks | None, payloads: list[bytes]) -> str:
        """A line for each of some messages from within one record."""
        with within_record():
            return str(self._lines(_INNER, descriptor, picks, Chunk(payloads)), "utf-8")

    def _filling(self, plan: Planned, number: int, data: bytes) -> str:
        spec = plan.specs[number]
        if spec.full_name == _BYTES_FEATURE:
            array = find_tensor(data)
            return json_base64(data) if array is None else nested_lists(array)
        if not spec.is_message:
            return json_string(data.decode(errors="backslashreplace"))
        descriptor = plan.message_of(spec)
        message = class_of(descriptor).FromString(data)
        if descriptor.full_name != _TENSOR:
            text = self._well_known(message)
        else:
            text = (
                self._tensor(to_array(message)) if self._tensor and is_supported(message) else None
            )
        return text or self.parts(descriptor, every_field(descriptor), [data])[:-1]

    def _well_known(self, message: Message) -> str | None:
        """None for one that has no such form: an Any of an undefined type, a time out of range."""
        from google.protobuf import json_format
        from google.protobuf.message import DecodeError

        pool = self._definitions.standard_pool
        with contextlib.suppress(
            json_format.Error, DecodeError, TypeError, ValueError, RecursionError
        ):
            plain = json_format.MessageToDict(message, descriptor_pool=pool)
            # The mapping has no place for unknown fields in what an Any holds.
            if message.DESCRIPTOR.full_name != "google.protobuf.Any" or (
                json_format.ParseDict(plain, type(message)(), descriptor_pool=pool).ByteSize()
                == message.ByteSize()
            ):
                return json_plain(plain)
        return None
