"""Reads JSON Lines: the exact form, and objects that anyone wrote."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tfrkit._errors import DataError
from tfrkit._tables.json_columns import JsonColumns, null_names
from tfrkit._tables.json_values import parse_json
from tfrkit._tables.layout import NO_KIND_TYPE
from tfrkit._tables.source import (
    TableSource,
    batch_of,
    blaming_rows,
    in_blocks,
    most_rows,
    text_lines,
)

if TYPE_CHECKING:
    from tfrkit._native import Selection
    from tfrkit._progress import Task
    from tfrkit._storage.files import File
    from tfrkit._tables.losses import Losses

_Object = dict[str, Any]
# A row's features, its feature lists if it has that form, and whether it may hold a null.
_Row = tuple[_Object, _Object | None, bool]
_ADVICE = "JSON Lines has one whole object on each line. `jq -c '.[]'` makes that of an array."
_WHOLE_TABLE = (
    "its first line looks like a whole table, and becomes one record. For a record a row, have"
    " pandas write it with to_json(orient='records', lines=True)"
)


class JsonSource(TableSource):
    def __init__(self, selection: Selection | None, losses: Losses) -> None:
        super().__init__(selection, losses)
        self._features = JsonColumns(self.is_selected, losses)
        self._lists = JsonColumns(self.is_selected, losses, are_lists=True)

    def _survey(self, file: File, task: Task) -> None:
        for first, rows in _blocks(file, task):
            with blaming_rows(file, first):
                self._features.survey([features for features, _, _ in rows])
                self._lists.survey([lists or {} for _, lists, _ in rows])
            if not first and len(rows) == 1 and _is_whole_table(rows[0][0]):
                self.losses.note(f"{file.path}: {_WHOLE_TABLE}")
            self.sequence |= any(lists is not None for _, lists, _ in rows)
        self.sequence |= self._features.has_lists_of_lists

    def batches(self, file: File, task: Task) -> Iterator[pa.RecordBatch]:
        for first, rows in _blocks(file, task):
            with blaming_rows(file, first):
                columns = [
                    *self._features.columns([features for features, _, _ in rows]),
                    *self._lists.columns([lists or {} for _, lists, _ in rows]),
                ]
            yield batch_of(columns, self._kindless(rows))

    def _kindless(self, rows: list[_Row]) -> pa.Array:
        names = [
            list(filter(self.is_selected, null_names(features))) if has_null else None
            for features, _, has_null in rows
        ]
        return pa.array(names, NO_KIND_TYPE)


def _blocks(file: File, task: Task) -> Iterator[tuple[int, list[_Row]]]:
    for first, rows in in_blocks(_rows(file, task)):
        step = most_rows(_count_keys([part for row in rows for part in row[:2] if part]))
        yield from ((first + at, rows[at : at + step]) for at in range(0, len(rows), step))


def _count_keys(objects: list[_Object]) -> int:
    """The distinct keys at each depth, added up."""
    count = 0
    while objects:
        count += len(set(chain.from_iterable(objects)))
        objects = [value for each in objects for value in each.values() if type(value) is dict]
    return count


def _rows(file: File, task: Task) -> Iterator[tuple[int, _Row]]:
    record = 0
    for number, line in enumerate(text_lines(file, task), 1):
        if line.isspace():
            continue
        try:
            row = parse_json(line)
        except json.JSONDecodeError as error:
            cause = f"line {number:,} is not JSON at column {error.pos + 1:,}: {error.msg}"
            raise DataError(cause, file.path, record, advice=_ADVICE) from None
        except ValueError as error:
            raise DataError(f"line {number:,}: {error}", file.path, record) from None
        if type(row) is not dict:
            cause = f"line {number:,} is not a JSON object"
            raise DataError(cause, file.path, record, advice=_ADVICE)
        if _is_sequence_form(row):
            yield len(line), (row.get("context", {}), row["feature_lists"], "null" in line)
        else:
            yield len(line), (row, None, "null" in line)
        record += 1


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
