"""`--schema`: each way in which records depart from a schema."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from tfrkit._errors import Fault, counted
from tfrkit._native import Chunk, Tally
from tfrkit._records.base import FeatureType, RecordType, Row, StructType
from tfrkit._schema.schema import FeatureSchema, Schema, span_text

How = Literal["missing", "new", "kind", "length", "steps", "record_type"]
# Whether the feature is a feature list, and its name.
_Key = tuple[bool, str]
# A list's kind, or None if it has none, and its length.
_List = tuple[str | None, int]


@dataclass(frozen=True)
class Departure:
    """How many records depart in one way. The place and the cause are those of the first."""

    feature: str | None
    is_list: bool
    how: How
    count: int
    path: str
    record: int
    offset: int | None
    cause: str

    def fault(self) -> Fault:
        which = "only this record" if self.count == 1 else f"the first of {self.count:,} records"
        return Fault(self.path, self.record, self.offset, None, f"{self.cause} ({which})")


class Departures(dict[tuple[str | None, bool, How], Departure]):
    def merge(self, others: Iterable[Departure]) -> None:
        """They must come in the dataset's order."""
        for found in others:
            first = self.get(key := (found.feature, found.is_list, found.how))
            self[key] = replace(first, count=first.count + found.count) if first else found


class SchemaCheck:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._features = {(False, name): found for name, found in schema.features.items()}
        self._features |= {(True, name): found for name, found in schema.feature_lists.items()}
        self._required = [
            key for key, found in self._features.items() if found.present >= schema.records
        ]

    def departures(self, record_type: RecordType, chunk: Chunk) -> Iterator[Departure]:
        if isinstance(record_type, FeatureType) and not self._schema.columns:
            found = self._of_features(record_type, record_type.examples(chunk))
        else:
            found = {key: [0, len(chunk), cause] for key, cause in self._of_columns(record_type)}
        for (name, is_list, how), (index, count, cause) in found.items():
            origin, number, offset = chunk.place(index)
            if name is not None:
                cause = f"feature {'list ' if is_list else ''}{name!r} {cause}"
            yield Departure(name, is_list, how, count, origin.path, number, offset, cause)

    def _of_columns(self, record_type: RecordType) -> Iterator[tuple[Any, str]]:
        """Messages that have a definition all depart, or none does."""
        name, expected = self._schema.record_type, self._schema.columns
        if record_type.name != name:
            yield (None, False, "record_type"), f"it reads as {record_type.name}, not {name}"
        elif isinstance(record_type, StructType):
            found = {column.name: str(column.type) for column in record_type.arrow_schema()}
            for name in expected | found:
                if name not in found:
                    yield (name, False, "missing"), "is missing"
                elif name not in expected:
                    yield (name, False, "new"), "is not in the schema"
                elif found[name] != expected[name]:
                    yield (name, False, "kind"), f"holds {found[name]}, not {expected[name]}"

    def _of_features(self, record_type: FeatureType, chunk: Chunk) -> dict[Any, list[Any]]:
        """The first index, the count and the first cause. Tallies tell what to look for in rows."""
        tallies = {(each.is_list, each.name): each for each in record_type.decoder.survey(chunk)}
        suspects = {key for key, tally in tallies.items() if self._is_suspect(key, tally)}
        lacking = [
            key for key in self._required if key not in tallies or tallies[key].present < len(chunk)
        ]
        found: dict[Any, list[Any]] = {}
        for index, row in enumerate(record_type.decoder.rows(chunk) if suspects or lacking else ()):
            parts = (row["context"], row["feature_lists"]) if record_type.sequence else (row, {})
            for (is_list, name), how, cause in self._of_row(parts, suspects, lacking):
                found.setdefault((name, is_list, how), [index, 0, cause])[1] += 1
        return found

    def _is_suspect(self, key: _Key, tally: Tally) -> bool:
        lengths = tally.min_length or 0, tally.max_length or 0
        lists: list[_List] = [(kind, length) for kind in tally.kinds for length in lengths]
        lists += [(None, 0)] if tally.no_kind else []
        feature = self._features.get(key)
        return any(_ways(feature, lists, steps) for steps in (tally.min_steps, tally.max_steps))

    def _of_row(
        self, parts: tuple[Row, Row], suspects: set[_Key], lacking: list[_Key]
    ) -> Iterator[tuple[_Key, How, str]]:
        for key in lacking:
            if key[1] not in parts[key[0]]:
                yield key, "missing", "is missing"
        for is_list in (False, True):
            for name, values in parts[is_list].items():
                if (key := (is_list, name)) in suspects:
                    lists = [*map(_described, values if is_list else [values])]
                    ways = _ways(self._features.get(key), lists, len(lists) if is_list else None)
                    yield from ((key, *way) for way in ways.items())


def _described(values: Any) -> _List:
    if values is None:
        return None, 0
    if isinstance(values, list):
        return "bytes", len(values)
    return "float" if values.dtype.kind == "f" else "int64", len(values)


def _ways(feature: FeatureSchema | None, lists: list[_List], steps: int | None) -> dict[How, str]:
    """How one record's feature departs, with the cause of each way."""
    if feature is None:
        return {"new": "is not in the schema"}
    ways: dict[How, str] = {}
    if steps is not None and not _is_within(steps, feature.min_steps, feature.max_steps):
        span = _span(feature.min_steps, feature.max_steps)
        ways["steps"] = f"has {counted(steps, 'step')}, not {span}"
    mixed = [seen.kind for seen in feature.conflict] or ["bytes", "float", "int64"]
    kinds: list[str | None] = [*mixed] if feature.kind == "mixed" else [feature.kind]
    for kind, length in lists:
        if kind not in kinds and (kind or not feature.no_kind):
            expected = " or ".join(each or "no kind" for each in kinds)
            ways.setdefault("kind", f"holds {kind or 'no kind'}, not {expected}")
        if kind and not _is_within(length, feature.min_length, feature.max_length):
            span = _span(feature.min_length, feature.max_length)
            ways.setdefault("length", f"has {counted(length, 'value')}, not {span}")
    return ways


def _is_within(number: int, least: int | None, most: int | None) -> bool:
    return (least or 0) <= number and (most is None or number <= most)


def _span(least: int | None, most: int | None) -> str | None:
    return f"{least:,} or more" if most is None else span_text(least or 0, most)
