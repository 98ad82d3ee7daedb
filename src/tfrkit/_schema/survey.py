"""Adds up what the core tallies in each chunk into a schema."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal

from tfrkit._errors import DataError
from tfrkit._framing.file_formats import by_signature
from tfrkit._native import MAX_FEATURES
from tfrkit._records.base import Kind
from tfrkit._schema.schema import FeatureSchema, Schema, Sighting

if TYPE_CHECKING:
    from tfrkit._native import Chunk, Tally

_FIRST_RECORDS = 16
_HEAD_BYTES = 20  # Of each of a tally's `binary_heads`.


class FeatureLimit:
    """Counts a pass's distinct features, on any thread, before anything is made for them."""

    def __init__(self) -> None:
        self._seen: set[tuple[bool, str]] = set()

    def admit(self, chunk: Chunk, tallies: Sequence[Tally]) -> None:
        self._seen.update([(tally.is_list, tally.name) for tally in tallies])
        if len(self._seen) > MAX_FEATURES:
            origin, _, _ = chunk.place(len(chunk) - 1)
            raise DataError(
                f"there are more than {MAX_FEATURES:,} distinct features, which is the limit for"
                " a schema, statistics and typed output",
                origin and origin.path,
                advice="Choose fewer with --select, or read the records with `tfr cat` or as rows.",
            )


def _either(pick: Callable[[int, int], int], old: int | None, new: int | None) -> int | None:
    return old if new is None else new if old is None else pick(old, new)


def _are_images(heads: bytes) -> bool:
    blobs = (by_signature(heads[at : at + _HEAD_BYTES]) for at in range(0, len(heads), _HEAD_BYTES))
    return all(blob and blob.kind == "image" for blob in blobs)


class _Total:
    def __init__(self) -> None:
        self.present = self.no_kind = self.empty = 0
        self.content: Literal["text", "image", "other"] | None = None
        self.min_length: int | None = None
        self.max_length: int | None = None
        self.min_steps: int | None = None
        self.max_steps: int | None = None
        self.sightings: dict[Kind, Sighting] = {}

    def add(self, chunk: Chunk, tally: Tally) -> None:
        self.present += tally.present
        self.no_kind += tally.no_kind
        self.empty += tally.empty
        if tally.text_values:
            self.content = "text" if self.content in (None, "text") else "other"
        if self.content != "other" and (heads := tally.binary_heads):
            self.content = "image" if self.content != "text" and _are_images(heads) else "other"
        self.min_length = _either(min, self.min_length, tally.min_length)
        self.max_length = _either(max, self.max_length, tally.max_length)
        self.min_steps = _either(min, self.min_steps, tally.min_steps)
        self.max_steps = _either(max, self.max_steps, tally.max_steps)
        for kind, index in sorted(tally.kinds.items(), key=lambda seen: seen[1]):
            if kind not in self.sightings:
                origin, number, offset = chunk.place(index)
                self.sightings[kind] = Sighting(kind, origin and origin.path, number, offset)

    def schema(self) -> FeatureSchema:
        is_mixed = len(self.sightings) > 1
        has_bytes = "bytes" in self.sightings and self.max_length
        return FeatureSchema(
            kind="mixed" if is_mixed else next(iter(self.sightings), None),
            present=self.present,
            no_kind=self.no_kind,
            empty=self.empty,
            min_length=self.min_length,
            max_length=self.max_length,
            # The core counts an empty value as neither, and it is valid text.
            content=self.content or ("text" if has_bytes else None),
            min_steps=self.min_steps,
            max_steps=self.max_steps,
            conflict=tuple(self.sightings.values()) if is_mixed else (),
        )


class Survey:
    """Takes the tallies of chunks, in the dataset's order."""

    def __init__(self) -> None:
        self.records = 0
        self.first_records: Chunk | None = None
        self._totals: dict[tuple[bool, str], _Total] = {}
        self._limit = FeatureLimit()

    def add(self, chunk: Chunk, tallies: Sequence[Tally]) -> None:
        self._limit.admit(chunk, tallies)
        self.records += len(chunk)
        self.first_records = self.first_records or chunk[:_FIRST_RECORDS]
        for tally in tallies:
            key = tally.is_list, tally.name
            if key not in self._totals:
                self._totals[key] = _Total()
            self._totals[key].add(chunk, tally)

    def schema(self, record_type: str, *, sampled: bool = False) -> Schema:
        features: dict[str, FeatureSchema] = {}
        lists: dict[str, FeatureSchema] = {}
        for (is_list, name), total in sorted(self._totals.items()):
            (lists if is_list else features)[name] = total.schema()
        return Schema(self.records, features, lists, record_type, sampled)
