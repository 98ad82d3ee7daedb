"""Arrow batches as lines of CSV."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from tfrkit._tables.csv_header import NEEDS_QUOTES, header_line, is_kept_by_quotes
from tfrkit._tables.json_text import TEXT, float_text, joined, json_text
from tfrkit._tables.layout import NO_KIND_COLUMN, NULL_KEY
from tfrkit._tables.losses import Losses

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_BLANK_CELL = r'("[\s\pZ]*"|[\s\pZ]*)'
_BLANK_ROW = rf"^{_BLANK_CELL}(,{_BLANK_CELL})*\n$"
_NO_KIND = "CSV cannot tell no kind from absent, so both are empty cells"


class CsvText:
    """Tells what CSV cannot hold, as it meets it."""

    def __init__(self, schema: pa.Schema, *, escape_formulas: bool) -> None:
        self._fields = [field for field in schema if field.name != NO_KIND_COLUMN]
        self._escape_formulas = escape_formulas
        self._losses = Losses()

    def header(self) -> pa.Array:
        names = [self._as_text(x.name, pa.array([x.name], TEXT))[0].as_py() for x in self._fields]
        if "" in names and not is_kept_by_quotes(names):
            self._losses.tell("", "name", "CSV takes a blank heading for none, and numbers it")
        return pa.array([header_line(names)] if names else [], TEXT)

    def lines(self, batch: pa.RecordBatch) -> pa.Array:
        for kindless in batch.columns[len(self._fields) :]:
            for name in kindless.flatten().unique().tolist():
                self._losses.tell(name, "no kind", _NO_KIND)
        cells = [self._cells(*pair) for pair in zip(self._fields, batch.columns, strict=False)]
        lines = _lines(cells, len(batch))
        blank = pc.match_substring_regex(lines, _BLANK_ROW)
        if len(cells) == 1:
            is_empty = pc.equal(lines, "\n")
            lines, blank = pc.if_else(is_empty, '""\n', lines), pc.and_not(blank, is_empty)
        if blank.true_count:
            remark = "records with no values are empty rows, which readers of CSV pass over"
            self._losses.note(remark)
        return lines

    def _cells(self, field: pa.Field, array: pa.Array) -> pa.Array:
        if array.null_count and (field.metadata or {}).get(NULL_KEY) == b"no_kind":
            self._losses.tell(field.name, "no kind", _NO_KIND)
        if pa.types.is_floating(array.type):
            return float_text(array)
        if array.type in (pa.binary(), pa.large_binary()):
            # In a list, so that text which spells a tag cannot be taken for one.
            return joined("[", json_text(array), "]")
        if array.type != pa.string():
            return json_text(array)
        if pc.any(pc.equal(array, "")).as_py():
            change = "CSV cannot tell empty text from absent, so both are empty cells"
            self._losses.tell(field.name, "empty", change)
        return self._as_text(field.name, array.cast(TEXT))

    def _as_text(self, name: str, text: pa.Array) -> pa.Array:
        if not self._escape_formulas:
            return text
        is_formula = pc.match_substring_regex(text, _FORMULA)
        if not is_formula.true_count:
            return text
        change = (
            "text that a spreadsheet would run as a formula gets a ' in front;"
            " --no-escape-formulas leaves it as it is"
        )
        self._losses.tell(name, "formula", change)
        return pc.if_else(is_formula, joined("'", text), text)


def _lines(cells: list[pa.Array], rows: int) -> pa.Array:
    quoted = [_quoted(column).fill_null("") for column in cells]
    empty = pa.repeat(pa.scalar("", TEXT), rows)
    return joined(joined(*quoted or [empty], separator=","), "\n")


def _quoted(text: pa.Array) -> pa.Array:
    needs_quotes = pc.match_substring_regex(text, NEEDS_QUOTES)
    if not needs_quotes.true_count:
        return text
    return pc.if_else(needs_quotes, joined('"', pc.replace_substring(text, '"', '""'), '"'), text)
