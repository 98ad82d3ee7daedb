"""Paddle data files, whose samples become Examples with a feature for each slot."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tfrkit._errors import DataError, counted
from tfrkit._native import Chunk
from tfrkit._records.base import Printing, Reading, Row
from tfrkit._records.definitions import Message, built_in, decode
from tfrkit._records.each_record import each, joined
from tfrkit._records.example import Example
from tfrkit._records.message import MessageType
from tfrkit._records.message_text import message_text

_SPARSE_VALUE, _INDEX, _VAR_MDIM_INDEX = 2, 3, 5
# By slot type, the part of a VectorSlot that goes by the slot's own name.
_MAIN_PART = {0: "values", 1: "ids", 2: "ids", 4: "values", 5: "ids", 6: "strs"}
_KINDS = {"values": "float_list", "ids": "int64_list", "dims": "int64_list", "strs": "bytes_list"}

_DataHeader = built_in().message_class("paddle.DataHeader")
_Example = built_in().message_class("tensorflow.Example")

# A name, the field of Feature that holds the values, and the values.
_Feature = tuple[str, str, Sequence[Any]]


class Paddle(Example):
    name = "paddle"

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self._samples = MessageType(Reading(strict=reading.strict), built_in(), "paddle.DataSample")

    def examples(self, chunk: Chunk) -> Chunk:
        def example(numbered: tuple[int, Message]) -> bytes:
            index, sample = numbered
            origin = chunk.place(index)[0]
            return _serialized(_features(sample, _slot_types(origin and origin.header)))

        return chunk.with_payloads(each(enumerate(self._samples.decoded(chunk)), example))

    def check(self, chunk: Chunk) -> None:
        self.examples(chunk)

    def preamble(self, header: bytes, printing: Printing) -> bytes:
        if not printing.text:
            return b""
        return joined([message_text(built_in(), decode(_DataHeader, header))])

    def lines(self, chunk: Chunk, printing: Printing) -> bytes | memoryview:
        # A selection names slots, which only the Example form has.
        if self.reading.selection is not None or (printing.flat and not printing.text):
            return super().lines(self.examples(chunk), printing)
        return self._samples.lines(chunk, printing)

    def rows(self, chunk: Chunk) -> Iterable[Row]:
        return super().rows(self.examples(chunk))

    def unknown_field(self) -> tuple[Any, int, int | None] | None:
        return self._samples.unknown_field()


@functools.lru_cache(maxsize=16)
def _slot_types(header: bytes | None) -> tuple[int, ...]:
    if header is None:
        raise DataError("the file has no Paddle DataHeader to give the types of its slots")
    slots = decode(_DataHeader, header).slot_defs
    if not all(slot.HasField("type") for slot in slots):
        raise DataError("the Paddle DataHeader has a slot of an unknown type")
    return tuple(slot.type for slot in slots)


def _features(sample: Message, types: tuple[int, ...]) -> Iterator[_Feature]:
    if sample.HasField("is_beginning"):
        yield "is_beginning", "int64_list", [int(sample.is_beginning)]
    for slot, stored in sorted(_slots(sample, types).items()):
        if types[slot] == _INDEX:
            yield f"slot_{slot}", "int64_list", [stored]
        else:
            yield from _vector_features(f"slot_{slot}", types[slot], stored)
    lengths: dict[int, list[int]] = {}
    for subsequences in sample.subseq_slots:
        lengths.setdefault(subsequences.slot_id, []).extend(subsequences.lens)
    for slot, lens in lengths.items():
        yield f"slot_{slot}/subsequences", "int64_list", lens


def _vector_features(name: str, slot_type: int, vector: Message) -> Iterator[_Feature]:
    for part, kind in _KINDS.items():
        values = getattr(vector, part)
        if part == "strs":
            values = [text.encode() if isinstance(text, str) else text for text in values]
        if part == _MAIN_PART[slot_type]:
            yield name, kind, values
        elif values or (slot_type, part) == (_SPARSE_VALUE, "values"):
            yield f"{name}/{part}", kind, values


@functools.lru_cache(maxsize=16)
def _owners(types: tuple[int, ...]) -> dict[str, tuple[list[int], list[int]]]:
    """For each list in a sample: the slots stored in it, and those that may take up a place.

    Paddle numbers both lists of ids from the first id slot, so where a header has both kinds,
    each list may be padded for the other's slots.
    """
    ids = [slot for slot, kind in enumerate(types) if kind in (_INDEX, _VAR_MDIM_INDEX)]
    vectors = [slot for slot in range(len(types)) if slot not in ids]
    return {
        "vector_slots": (vectors, vectors),
        "id_slots": ([slot for slot in ids if types[slot] == _INDEX], ids),
        "var_id_slots": ([slot for slot in ids if types[slot] == _VAR_MDIM_INDEX], ids),
    }


def _slots(sample: Message, types: tuple[int, ...]) -> dict[int, Any]:
    """What the sample stores for each slot."""
    slots: dict[int, Any] = {}
    for field, (own, padded) in _owners(types).items():
        stored = getattr(sample, field)
        if len(stored) <= len(own):
            slots.update(zip(own, stored, strict=False))
        elif own and len(stored) <= len(padded):
            slots.update(pair for pair in zip(padded, stored, strict=False) if pair[0] in own)
        else:
            raise DataError(
                f"the sample has {counted(len(stored), 'value')} in {field}, "
                f"but the header describes {len(own)}"
            )
    return slots


def _serialized(features: Iterable[_Feature]) -> bytes:
    example = _Example()
    for name, kind, values in features:
        holder = getattr(example.features.feature.add(key=name).value, kind)
        holder.SetInParent()
        holder.value.extend(values)
    return bytes(example.SerializeToString())
