"""The two ways of printing Examples that the core leaves to protobuf."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterator

from tfrkit._native import Chunk
from tfrkit._records.base import FeatureType
from tfrkit._records.definitions import Message, as_map, built_in, decode
from tfrkit._records.each_record import each, joined
from tfrkit._records.json_text import nested_lists
from tfrkit._records.message_text import message_text
from tfrkit._records.tensor_codec import find_tensor


def as_text(record_type: FeatureType, chunk: Chunk) -> bytes:
    messages = _selected(record_type, chunk)
    return joined(each(messages, lambda message: message_text(built_in(), message)))


def with_tensors(record_type: FeatureType, chunk: Chunk, *, flat: bool) -> bytes:
    """JSON in which each serialized tensor is nested lists.

    The core still prints the records, with a marker standing in for each tensor.
    """
    marker = uuid.uuid4().hex
    tensors: list[bytes] = []

    def mark(message: Message) -> bytes:
        for feature in _features(message, record_type.sequence):
            for index, value in enumerate(feature.bytes_list.value):
                if (array := find_tensor(value)) is not None:
                    feature.bytes_list.value[index] = f"{marker}{len(tensors)}".encode()
                    tensors.append(nested_lists(array).encode())
        return bytes(message.SerializeToString())

    marked = chunk.with_payloads(each(_selected(record_type, chunk), mark))
    printed = bytes(record_type.decoder.json(marked, flat=flat))
    return re.sub(rf'"{marker}(\d+)"'.encode(), lambda match: tensors[int(match[1])], printed)


def _selected(record_type: FeatureType, chunk: Chunk) -> Iterator[Message]:
    record_type.decoder.check(chunk)
    if record_type.reading.selection is not None:
        chunk = record_type.decoder.project(chunk)
    name = "tensorflow.SequenceExample" if record_type.sequence else "tensorflow.Example"
    message_class = built_in().message_class(name)
    for payload in chunk.payloads():
        message = decode(message_class, payload)
        message.DiscardUnknownFields()  # The decoder has refused them, or will report them.
        yield message


def _features(message: Message, sequence: bool) -> Iterator[Message]:
    yield from as_map((message.context if sequence else message.features).feature).values()
    if sequence:
        for steps in as_map(message.feature_lists.feature_list).values():
            yield from steps.feature
