"""Finds a CSV file's delimiter and header, and gives the rows below it."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING

from tfrkit._errors import DataError, counted
from tfrkit._native import MAX_RECORD_BYTES
from tfrkit._tables.csv_header import is_literal_header
from tfrkit._tables.layout import unused_name
from tfrkit._tables.source import text_lines

if TYPE_CHECKING:
    from tfrkit._progress import Task
    from tfrkit._storage.files import File
    from tfrkit._tables.losses import Losses

# Where two fit equally the earlier wins, since commas also come in decimals and prose.
_DELIMITERS = "\t;|,"
_SAMPLE_LINES = 50
_SAMPLE_BYTES = 1 << 20
# A row's first line, and its cells.
NumberedRow = tuple[int, list[str]]


class CsvRows:
    """One pass over a file. `names` has one for each column, with a heading or not."""

    def __init__(self, file: File, task: Task, losses: Losses) -> None:
        # The default of 128 KiB is less than one encoded image.
        csv.field_size_limit(MAX_RECORD_BYTES)
        self.path = file.path
        lines = text_lines(file, task)
        sample = _sample(lines)
        self.names = _literal_names(sample)
        if self.names:
            self.delimiter, self._least_cells = ",", len(self.names)
            rows = self._parsed(chain(sample, lines), is_spaced=False)
            self._rows: Iterator[NumberedRow] = (row for row in rows if row[0] > 1)
            return
        if declared := re.fullmatch(r'"?sep=([,;\t|])"?\s*', "".join(sample[:1])):
            self.delimiter, sample[0] = declared[1], "\n"
        else:
            self.delimiter = max(_DELIMITERS, key=lambda each: _fit(sample, each))
        widths = Counter(map(_width, _trial_rows(sample, self.delimiter)))
        usual_width = max(widths, key=lambda width: (widths[width], width), default=0)
        is_spaced = _is_spaced(sample, self.delimiter, usual_width)
        self._rows = self._parsed(chain(sample, lines), is_spaced)
        headings = self._header(usual_width, sample, losses)
        self._least_cells = _width(headings)
        self.names = [
            name or unused_name(f"column_{at}", headings) for at, name in enumerate(headings)
        ]

    def __iter__(self) -> Iterator[tuple[int, NumberedRow]]:
        """Each row's size, and the row with a cell for each name."""
        columns, named = len(self.names), self._least_cells
        for line, cells in self._rows:
            if len(cells) != columns:
                if len(cells) < named or _width(cells) > columns:
                    raise DataError(
                        f"line {line:,} has {counted(len(cells), 'cell')}, but the header has"
                        f" {named} (the delimiter is {self.delimiter!r})",
                        self.path,
                        advice="Put quotes around text that holds the delimiter, and remove any"
                        " line that is not a row.",
                    )
                cells = (cells + [""] * columns)[:columns]
            yield len("".join(cells)) + 8 * columns, (line, cells)

    def _parsed(self, lines: Iterable[str], is_spaced: bool) -> Iterator[NumberedRow]:
        reader = csv.reader(
            lines, delimiter=self.delimiter, skipinitialspace=is_spaced, strict=True
        )
        start = 1
        try:
            for cells in reader:
                # Under one heading, `""` is how a row with no value is told from a blank line.
                if "".join(cells).strip() or (cells == [""] and len(self.names) == 1):
                    yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            cause = f"line {start:,} has a quote that is not closed, or not doubled ({error})"
            raise DataError(cause, self.path) from None

    def _header(self, usual_width: int, sample: list[str], losses: Losses) -> list[str]:
        for line, cells in self._rows:
            is_set_apart = not "".join(sample[line : line + 1]).strip(f"{self.delimiter} \r\n")
            if _width(cells) <= (usual_width - 1 if is_set_apart else usual_width // 2):
                losses.note(f"{self.path}: line {line:,} is taken for a title, and passed over")
                continue
            names = [cell.strip() for cell in cells]
            for name, count in Counter(filter(None, names)).items():
                if count > 1:
                    cause = f"line {line:,} is the header, and names {name!r} {count} times"
                    raise DataError(cause, self.path)
            if number := next(filter(re.compile(r"-?[0-9]+([.,][0-9]+)?").fullmatch, names), None):
                remark = f"line {line:,} is taken for the header, though it has the number {number}"
                losses.note(f"{self.path}: {remark}")
            return names
        return []


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        size += len(line)
        if size > _SAMPLE_BYTES:
            break
    return sample


def _literal_names(sample: list[str]) -> list[str]:
    with suppress(csv.Error):
        first = next(csv.reader(sample), [])
        if is_literal_header(first, "".join(sample)):
            return first
    return []


def _trial_rows(sample: list[str], delimiter: str) -> list[list[str]]:
    """The rows that are not blank, up to the first that is not well formed."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        for row in csv.reader(sample, delimiter=delimiter, skipinitialspace=True, strict=True):
            if _width(row):
                rows.append(row)
    return rows


def _fit(sample: list[str], delimiter: str) -> tuple[int, bool]:
    """How many rows agree on a number of cells above one. With none, the comma wins."""
    rows = _trial_rows(sample, delimiter)
    counts = Counter(len(row) for row in rows if len(row) > 1)
    agreeing = max(counts.values(), default=0)
    is_usual = 2 * agreeing >= len(rows) > 0 or (agreeing and len(rows[0]) > 1)
    return (agreeing, False) if is_usual else (0, delimiter == ",")


def _is_spaced(sample: list[str], delimiter: str, width: int) -> bool:
    """Whether a space follows every delimiter of the first full line, as when a file is typed."""
    first = next((line for line in sample if line.count(delimiter) >= width - 1), "")
    return first.count(delimiter) == first.count(f"{delimiter} ") > 0


def _width(cells: list[str]) -> int:
    """The number of cells up to the last that is not blank."""
    return next((at + 1 for at in reversed(range(len(cells))) if cells[at].strip()), 0)
