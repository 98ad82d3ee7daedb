"""Reads JSON Lines: the exact form, and objects that anyone wrote."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tfrkit._errors import DataError
from tfrkit._tables.json_array import array_blocks, is_array
from tfrkit._tables.json_columns import JsonColumns, null_names
from tfrkit._tables.json_shape import Shape, parse_block
from tfrkit._tables.json_values import parse_json
from tfrkit._tables.layout import NO_KIND_TYPE
from tfrkit._tables.source import TableSource, batch_of, blaming_rows, most_rows
from tfrkit._tables.text_blocks import (
    all_lines_match,
    count_lines,
    lines_of,
    map_ahead,
    text_blocks,
)

if TYPE_CHECKING:
    from tfrkit._native import Selection
    from tfrkit._progress import Task
    from tfrkit._storage.files import File
    from tfrkit._tables.losses import Losses

_Object = dict[str, Any]
# A row's features, its feature lists if it has that form, and whether it may hold a null.
_Row = tuple[_Object, _Object | None, bool]
_ADVICE = "JSON Lines has one whole object on each line. An array is read from a `.json` file."
# pyarrow makes a cell in each row for each key that any row has had.
_MOST_PLACES, _SPARSENESS = 2000, 2
_WHOLE_TABLE = (
    "its first line looks like a whole table, and becomes one record. For a record a row, have"
    " pandas write it with to_json(orient='records', lines=True)"
)


@dataclass
class _Place:
    """How far a pass over a file has come."""

    file: File
    # What the lines are in the file.
    noun: str
    line: int = 0
    record: int = 0

    def advance(self, lines: int, records: int) -> None:
        self.line += lines
        self.record += records


class JsonSource(TableSource):
    def __init__(self, selection: Selection | None, losses: Losses) -> None:
        super().__init__(selection, losses)
        self._features = JsonColumns(self.is_selected, losses)
        self._lists = JsonColumns(self.is_selected, losses, are_lists=True)
        # None once the lines have shown that pyarrow cannot read them, or not quickly.
        self._shape: Shape | None = Shape()

    def _survey(self, file: File, task: Task) -> None:
        place, blocks = _open(file, task, starts_small=True)
        known = ""

        def match(block: bytes) -> tuple[bytes, str, int | None]:
            pattern = known
            is_known = pattern and all_lines_match(block, pattern)
            return block, pattern, count_lines(block) if is_known else None

        for block, tried, lines in map_ahead(match, blocks):
            if tried != known:  # More was learnt while it waited.
                *_, lines = match(block)
            if lines is not None:
                place.advance(lines, lines)
                continue
            for first, rows in _parsed(block, place):
                with blaming_rows(file, first):
                    self._learn(rows)
                if not first and len(rows) == 1 and _is_whole_table(rows[0][0]):
                    self.losses.note(f"{file.path}: {_WHOLE_TABLE}")
            known = self._shape.object_pattern() if self._shape else ""
        self.sequence |= self._features.has_lists_of_lists

    def _learn(self, rows: list[_Row]) -> None:
        objects = [features for features, _, _ in rows]
        self._features.survey(objects)
        self._lists.survey([lists or {} for _, lists, _ in rows])
        has_form = any(lists is not None for _, lists, _ in rows)
        self.sequence |= has_form
        if self._shape:
            self._shape.learn(objects)
            has_form |= any("feature_lists" in each for each in objects)
            if has_form or self._shape.size() > _MOST_PLACES:
                self._shape = None

    def batches(self, file: File, task: Task) -> Iterator[pa.RecordBatch]:
        place, blocks = _open(file, task, starts_small=False)
        with closing(map_ahead(self._arrow_parser(), blocks)) as parsed:
            for block, batch in parsed:
                if batch and (columns := self._features.arrow_columns(batch)) is not None:
                    place.advance(count_lines(block), len(batch))
                    yield batch_of(columns, self._kindless_in(block, len(batch)))
                else:
                    yield from self._batches_by_value(block, place)

    def _arrow_parser(self) -> Callable[[bytes], tuple[bytes, pa.RecordBatch | None]]:
        schema, rows = None, 0
        if self._shape and self._shape.size() > 1:
            with suppress(UnicodeError):
                schema = pa.schema(list(self._shape.arrow_type()))
                rows = _SPARSENESS * most_rows(self._shape.size())

        def parse(block: bytes) -> tuple[bytes, pa.RecordBatch | None]:
            is_plain = schema is not None and count_lines(block) <= rows
            return block, parse_block(block, schema) if is_plain else None

        return parse

    def _batches_by_value(self, block: bytes, place: _Place) -> Iterator[pa.RecordBatch]:
        for first, rows in _parsed(block, place):
            with blaming_rows(place.file, first):
                columns = [
                    *self._features.columns([features for features, _, _ in rows]),
                    *self._lists.columns([lists or {} for _, lists, _ in rows]),
                ]
            yield batch_of(columns, self._kindless(row if null else None for row, _, null in rows))

    def _kindless_in(self, block: bytes, rows: int) -> pa.Array:
        """pyarrow does not tell a null from a key that is absent."""
        if b"null" not in block:
            return pa.nulls(rows, NO_KIND_TYPE)
        lines = filter(bytes.strip, block.splitlines())
        return self._kindless(json.loads(line) if b"null" in line else None for line in lines)

    def _kindless(self, rows: Iterable[_Object | None]) -> pa.Array:
        names = [list(filter(self.is_selected, null_names(row))) if row else None for row in rows]
        return pa.array(names, NO_KIND_TYPE)


def _open(file: File, task: Task, *, starts_small: bool) -> tuple[_Place, Iterator[bytes]]:
    if is_array(file):
        return _Place(file, "item"), array_blocks(file, task)
    return _Place(file, "line"), text_blocks(file, task, starts_small=starts_small)


def _parsed(block: bytes, place: _Place) -> Iterator[tuple[int, list[_Row]]]:
    """Runs of rows, each with the number of its first."""
    first, rows = place.record, list(_rows(block, place))
    keys = _count_keys([part for row in rows for part in row[:2] if part])
    step = most_rows(keys)
    yield from ((first + at, rows[at : at + step]) for at in range(0, len(rows), step))


def _count_keys(objects: list[_Object]) -> int:
    """The distinct keys at each depth, added up."""
    count = 0
    while objects:
        count += len(set(chain.from_iterable(objects)))
        objects = [value for each in objects for value in each.values() if type(value) is dict]
    return count


def _rows(block: bytes, place: _Place) -> Iterator[_Row]:
    path, advice = place.file.path, _ADVICE if place.noun == "line" else ""
    for line in lines_of(block):
        place.line += 1
        if line.isspace():
            continue
        where = f"{place.noun} {place.line:,}"
        try:
            row = parse_json(line)
        except json.JSONDecodeError as error:
            cause = f"{where} is not JSON at column {error.pos + 1:,}: {error.msg}"
            raise DataError(cause, path, place.record, advice=advice) from None
        except ValueError as error:
            raise DataError(f"{where}: {error}", path, place.record) from None
        if type(row) is not dict:
            raise DataError(f"{where} is not a JSON object", path, place.record, advice=advice)
        if _is_sequence_form(row):
            yield row.get("context", {}), row["feature_lists"], "null" in line
        else:
            yield row, None, "null" in line
        place.record += 1


def _is_whole_table(row: _Object) -> bool:
    """What pandas writes by default, or by index: objects whose keys are row numbers."""
    if not row or not all(type(value) is dict and value for value in row.values()):
        return False
    return all(map(str.isdigit, row)) or all(map(str.isdigit, chain.from_iterable(row.values())))


def _is_sequence_form(row: _Object) -> bool:
    return (
        "feature_lists" in row
        and row.keys() <= {"context", "feature_lists"}
        and all(type(part) is dict for part in row.values())
    )
