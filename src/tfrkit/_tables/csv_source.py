"""Reads CSV. What a column holds is settled from all of its cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from tfrkit._native import BadRecord
from tfrkit._tables.csv_rows import CsvRows, Texts
from tfrkit._tables.json_columns import JsonColumns
from tfrkit._tables.json_values import parse_json
from tfrkit._tables.layout import NAME_KEY, NO_KIND_TYPE
from tfrkit._tables.losses import Losses
from tfrkit._tables.source import TableSource, batch_of, blaming_rows
from tfrkit._tables.text_blocks import all_lines_match, count_lines, literal
from tfrkit._tables.values import DECIMAL_TEXT, INTEGER_TEXT, first_true, plain_floats

if TYPE_CHECKING:
    from tfrkit._native import Selection
    from tfrkit._progress import Task
    from tfrkit._storage.files import File


def _decimal(point: str) -> str:
    pointed = rf"[+-]?((0|[1-9]\d*){point}\d*|{point}\d+)"
    return rf"(-?(0|[1-9]\d*)|{pointed})([eE][+-]?\d+)?|[+-]?(?i:nan|inf|infinity)"


# What every cell of a column must be, in order of preference. Leading zeros mark a code.
_FORMS = {
    "integer": r"-?(0|[1-9]\d*)",
    "point": _decimal(r"\."),
    "comma": _decimal(","),
    "boolean": r"(?i:true|false)",
    "json": r'(?s:\[.*\])|\{"\$empty":.*\}',
}
_NUMBERS = {"integer": pa.int64(), "point": pa.float64()}
# With more columns, one pattern for a row is slower than a pattern for each of them.
_MOST_KNOWN = 200
_MARKS = {"point", "comma"}
_MISSING = pa.array(["NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "\\N"])
_MISSING_CELLS = "|".join(map(literal, _MISSING.tolist()))
# `1,234` and `1.234` may be thousands; `12` is the same either way.
_EITHER_WAY = r"-?\d+|-?[1-9]\d{0,2}[.,]\d{3}"
_LIKE_A_NUMBER = r"[-+−(]?[$€£¥]? ?-?[\d.,'\pZ]*\d([eE][+-]?\d+)?\pZ?[-%$€£)]?"


def _matching(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def _all_match(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.all(_matching(cells, pattern), min_count=0).as_py())


def _without_blanks(cells: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _without_missing(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(cells, _MISSING), None, cells)


class _Column:
    def __init__(self, name: str, losses: Losses) -> None:
        self.name = name
        self.forms = list(_FORMS)
        self.json = JsonColumns(lambda _: True, losses)
        self.values = self.like_numbers = 0
        self.is_ambiguous = self.is_digits = True
        # The place and text of a cell that keeps the column from being numbers.
        self.odd_cell = ""
        self._losses = losses

    @property
    def form(self) -> str:
        return self.forms[0] if self.forms and self.values else "text"

    def survey(self, text: pa.Array, lines: Sequence[int], rows: CsvRows) -> None:
        cells = _without_missing(_without_blanks(text))
        self.values += len(cells) - cells.null_count
        self.like_numbers += _matching(cells, _LIKE_A_NUMBER).true_count
        self.is_ambiguous = self.is_ambiguous and _all_match(cells, _EITHER_WAY)
        self.is_digits = self.is_digits and _all_match(cells, r"\d+")
        before = self.forms
        self.forms = [form for form in before if _all_match(cells, _FORMS[form])]
        if rows.delimiter == "," and "comma" in self.forms and "point" not in self.forms:
            self.forms.remove("comma")
        if self.form == "json":
            try:
                self.json.survey(self._json_rows(cells))
            except (ValueError, BadRecord):
                self.forms.remove("json")
        if before[:1] != self.forms[:1] and before[0] in ("integer", "point", "comma"):
            pattern = _FORMS["comma" if before[0] == "comma" else "point"]
            odd = pc.invert(_matching(cells, _FORMS["integer"] if self.forms else pattern))
            if (index := first_true(odd)) is not None:
                self.odd_cell = f"line {lines[index]:,} of {rows.path} has {cells[index]!s:.40}"

    def known_cells(self, delimiter: str) -> str | None:
        """A pattern for cells that `survey` would learn nothing from. None stands for all."""
        if not self.forms and not self.is_digits:
            return None
        known = [_MISSING_CELLS]
        mark = {"point": r"\.", "comma": ","}.get(self.form)
        if not self.forms:
            known.append(r"\d+")
        elif self.form == "integer":
            known.append(_FORMS["integer"] if not self.is_digits else r"0|[1-9]\d*")
        elif self.forms == [self.form] and self.form != "json" and mark != delimiter:
            either_way = rf"{_FORMS['integer']}|-?[1-9]\d{{0,2}}{mark}\d{{3}}"
            known.append(either_way if mark and self.is_ambiguous else _FORMS[self.form])
        return f"(?:{'|'.join(known)})?"

    def pass_over(self, rows: int) -> None:
        """Known cells are taken to be as often like numbers as those that were surveyed."""
        if self.values:
            self.like_numbers += rows * self.like_numbers // self.values
            self.values += rows

    def columns(self, text: pa.Array) -> Iterator[tuple[pa.Field, pa.Array]]:
        """`text` may be numbers already."""
        if self.form == "text":
            self._tell_if_like_numbers()
        if self.form == "text" or text.type != pa.string():
            array = text
        else:
            cells = self._present(_without_blanks(text))
            if self.form == "json":
                yield from self.json.columns(self._json_rows(cells))
                return
            array = _PARSERS[self.form](cells)
        yield pa.field("", array.type, metadata={NAME_KEY: self.name}), array

    def _json_rows(self, cells: pa.Array) -> list[dict[str, Any]]:
        return [{self.name: cell and parse_json(cell)} for cell in cells.tolist()]

    def _present(self, cells: pa.Array) -> pa.Array:
        if (index := first_true(pc.is_in(cells, _MISSING))) is not None:
            self._losses.tell(self.name, "missing", f"{cells[index]} is read as absent")
        return _without_missing(cells)

    def _tell_if_like_numbers(self) -> None:
        if self.odd_cell and 2 * self.like_numbers >= self.values and not self.is_digits:
            change = f"it is kept as text, because {self.odd_cell}, which is not plainly a number"
            self._losses.tell(self.name, "text", change)


_PARSERS = {
    "integer": INTEGER_TEXT.wrap_array,
    "point": DECIMAL_TEXT.wrap_array,
    "comma": lambda cells: DECIMAL_TEXT.wrap_array(pc.replace_substring(cells, ",", ".")),
    "boolean": lambda cells: pc.equal(pc.ascii_lower(cells), "true"),
}


class CsvSource(TableSource):
    def __init__(self, selection: Selection | None, losses: Losses) -> None:
        super().__init__(selection, losses)
        self._columns: dict[str, _Column] = {}
        self._has_semicolons = False

    def survey(self, files: Sequence[File]) -> None:
        super().survey(files)
        columns = self._columns.values()
        # Where `1.400` or `1,400` could be thousands, the other columns have to settle it.
        marks = {each.form for each in columns if not each.is_ambiguous} & _MARKS
        if not marks and not self._has_semicolons:
            marks = {"point"}
        for column in columns:
            if column.is_ambiguous and column.form in _MARKS and marks != {column.form}:
                column.forms = []
        self.sequence = any(
            each.form == "json" and each.json.has_lists_of_lists for each in columns
        )

    def _survey(self, file: File, task: Task) -> None:
        rows = CsvRows(file, task, self.losses)
        self._has_semicolons |= rows.delimiter == ";"
        columns = {
            name: self._columns.get(name) or _Column(name, self.losses)
            for name in filter(self.is_selected, rows.names)
        }
        self._columns.update(columns)
        as_text = dict.fromkeys(columns, pa.string())

        def take(block: bytes, line: int) -> Texts | int | None:
            cells = (
                columns[name].known_cells(rows.delimiter) if name in columns else None
                for name in rows.names
            )
            if len(rows.names) <= _MOST_KNOWN and all_lines_match(block, rows.row_pattern(cells)):
                return count_lines(block)
            return rows.parse(block, line, as_text)

        for block in rows.blocks(take):
            for name, column in columns.items():
                if isinstance(block, int):
                    column.pass_over(block)
                else:
                    column.survey(block.columns[name], block.lines, rows)

    def batches(self, file: File, task: Task) -> Iterator[pa.RecordBatch]:
        rows, first = CsvRows(file, task, self.losses), 0
        names = list(filter(self.is_selected, rows.names))
        for block in rows.blocks(partial(self._parse, rows, names)):
            with blaming_rows(file, first):
                columns = [
                    pair
                    for name in names
                    for pair in self._columns[name].columns(block.columns[name])
                ]
            yield batch_of(columns, pa.nulls(len(block.lines), NO_KIND_TYPE))
            first += len(block.lines)

    def _parse(self, rows: CsvRows, names: list[str], block: bytes, line: int) -> Texts | None:
        """With numbers for text, if none of them needs a closer look."""
        types = {name: _NUMBERS.get(self._columns[name].form, pa.string()) for name in names}
        if typed := rows.parse(block, line, types):
            floats = {
                name: plain_floats(name, typed.columns[name], self.losses)
                for name in names
                if types[name] == pa.float64()
            }
            if all(each is not None for each in floats.values()):
                return Texts(typed.lines, typed.columns | floats)
        return rows.parse(block, line, dict.fromkeys(names, pa.string()))
