"""Chunks into batches of arrays, by the rules of `tf.io.parse_example` and its sequence form.

Each feature is checked and shaped once for a whole chunk, and batches are views of the result.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrkit._errors import UsageError
from tfrkit._native import Chunk
from tfrkit._parse.encoded import decoded, values_in_record
from tfrkit._parse.ragged import divide
from tfrkit._parse.shaping import StoredColumn, shaped
from tfrkit._parse.spec import DTYPES, EncodedFeature, FixedLenSequenceFeature, no_features
from tfrkit._parse.spec_entries import Entry, entries_of
from tfrkit._records.base import FeatureType, PathType, RecordType
from tfrkit._records.example import SequenceExample

Batch = dict[str, Any]

_GROUPS = ("context", "feature_lists")
_WITH_LENGTHS = FixedLenSequenceFeature | EncodedFeature


class Parser:
    """A spec, checked against a record type. It can be pickled, and used on many threads."""

    def __init__(self, spec: Mapping[str, Any], record_type: RecordType) -> None:
        if not isinstance(record_type, FeatureType | PathType):
            raise no_features(record_type.name)
        by_path = isinstance(record_type, PathType)
        self._sequence = isinstance(record_type, FeatureType) and _is_for_sequences(
            spec, record_type
        )
        self._entries = (
            _sequence_entries(spec) if self._sequence else entries_of(spec, any_dtype=by_path)
        )
        if not self._entries:
            raise UsageError("the spec names no feature.")
        self._wanted = _wanted(self._entries)
        self._numbers = {column[:2]: number for number, column in enumerate(self._wanted)}
        if by_path:
            self._columns(record_type, Chunk([]))  # This refuses a path that cannot be read.
        elif selection := record_type.reading.selection:
            for key, _, _ in self._wanted:
                if not selection.matches(key):
                    raise UsageError(f"the spec reads {key!r}, which select leaves out.")

    @property
    def cells(self) -> int:
        """What a small record costs: a cell in each column, defaults, and what it decodes to."""
        defaults = (getattr(entry.feature, "default_value", None) for entry in self._entries)
        encoded = (entry for entry in self._entries if isinstance(entry.feature, EncodedFeature))
        sizes = [value.size for value in defaults if value is not None]
        return len(self._wanted) + sum(sizes) + sum(map(values_in_record, encoded))

    def batches(self, record_type: RecordType, chunk: Chunk, batch_size: int) -> list[Batch]:
        """Every batch but the last is full. A record that does not fit raises `BadRecord`."""
        columns = self._columns(record_type, chunk)
        bounds = [*range(0, len(chunk), batch_size), len(chunk)]
        count = len(bounds) - 1
        source = StoredColumn(columns, self._numbers, self._sequence)
        groups: dict[str, dict[str, list[Any]]] = {name: {} for name in (*_GROUPS, "lengths")}
        for entry in self._entries:
            if isinstance(entry.feature, EncodedFeature):
                parts = list(decoded(source, entry, bounds))
            else:
                parts = divide(shaped(source, entry), bounds)
            if isinstance(entry.feature, FixedLenSequenceFeature):
                parts = _padded(parts, entry.feature.default_value)
            if entry.is_list and isinstance(entry.feature, _WITH_LENGTHS):
                steps = np.diff(source.record_splits(entry.key, True)).astype(np.int64)
                groups["lengths"][entry.name] = divide(steps, bounds)
            groups[_GROUPS[entry.is_list]][entry.name] = parts
        batches = {name: _by_batch(group, count) for name, group in groups.items()}
        return _by_batch(batches, count) if self._sequence else batches["context"]

    def _columns(self, record_type: RecordType, chunk: Chunk) -> Any:
        if isinstance(record_type, PathType):
            paths = tuple((key, DTYPES.get(kind, kind)) for key, _, kind in self._wanted)
            return record_type.path_columns(chunk, paths)
        assert isinstance(record_type, FeatureType)
        examples = record_type.examples(chunk)
        if self._sequence and not record_type.sequence:
            record_type = SequenceExample(record_type.reading)
        return record_type.decoder.columns(examples, self._wanted, closed=False)


def _is_for_sequences(spec: object, record_type: FeatureType) -> bool:
    """A file whose first records have no feature lists is recognised as one of Examples."""
    if record_type.sequence:
        return True
    is_guess = record_type.name == "example" and record_type.reading.strict
    if not is_guess or not isinstance(spec, Mapping) or not set(spec) <= set(_GROUPS):
        return False
    return isinstance(spec.get("feature_lists"), Mapping)


def _sequence_entries(spec: Mapping[str, Any]) -> list[Entry]:
    if not isinstance(spec, Mapping) or not set(spec) <= set(_GROUPS):
        raise UsageError(
            'a spec for sequence_example records is {"context": {...}, "feature_lists": {...}}.'
        )
    context, lists = (spec.get(group) or {} for group in _GROUPS)
    entries = entries_of(context) + entries_of(lists, is_list=True)
    for entry in entries:
        if isinstance(entry.feature, FixedLenSequenceFeature) and not entry.is_list:
            raise UsageError(
                f"the spec of {entry.name!r}: a context takes no FixedLenSequenceFeature."
            )
    return entries


def _wanted(entries: list[Entry]) -> list[tuple[str, bool, Any]]:
    kinds: dict[tuple[str, bool], Any] = {}
    for entry in entries:
        for key, kind in entry.stored():
            if (other := kinds.setdefault((key, entry.is_list), kind)) != kind:
                raise UsageError(f"the spec reads {key!r} both as {other} and as {kind}.")
    return [(key, is_list, kind) for (key, is_list), kind in kinds.items()]


def _by_batch(parts: Mapping[str, list[Any]], count: int) -> list[Batch]:
    if not parts:
        return [{} for _ in range(count)]
    return [dict(zip(parts, batch, strict=True)) for batch in zip(*parts.values(), strict=True)]


def _padded(parts: list[Any], padding: NDArray[Any] | None) -> list[NDArray[Any]]:
    return [part.to_dense(None if padding is None else padding.item()) for part in parts]
