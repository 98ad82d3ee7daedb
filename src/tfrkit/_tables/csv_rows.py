"""Finds a CSV file's header, and gives the rows below it."""

from __future__ import annotations

import codecs
import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tfrkit._errors import DataError, counted
from tfrkit._native import MAX_RECORD_BYTES
from tfrkit._tables.csv_dialect import (
    commonest_width,
    is_spaced,
    likeliest_delimiter,
    literal_names,
    sample_of,
    width_of,
)
from tfrkit._tables.layout import unused_name
from tfrkit._tables.source import BLOCK_BYTES
from tfrkit._tables.text_blocks import (
    all_lines_match,
    arrow_file,
    count_lines,
    lines_of,
    literal,
    text_blocks,
)

if TYPE_CHECKING:
    from tfrkit._progress import Task
    from tfrkit._storage.files import File
    from tfrkit._tables.losses import Losses

Result = TypeVar("Result")


@dataclass(frozen=True)
class Texts:
    """Some rows: the line that each starts on, and the cells by column. An empty one is null."""

    lines: Sequence[int]
    columns: dict[str, pa.Array]


class CsvRows:
    """One pass over a file. `names` has one for each column, with a heading or not."""

    def __init__(self, file: File, task: Task, losses: Losses) -> None:
        # The default of 128 KiB is less than one encoded image.
        csv.field_size_limit(MAX_RECORD_BYTES)
        self.path = file.path
        self._blocks = text_blocks(file, task)
        # The lines that are left of a block, and the number of the last line that was passed.
        self._held: deque[str] = deque()
        self._line = 0
        sample = sample_of(self._lines())
        self.names = literal_names(sample)
        self._is_spaced = False
        if self.names:
            self.delimiter, self._least_cells = ",", len(self.names)
            self._put_back(sample)
            next(self._parsed())
            return
        if declared := re.fullmatch(r'"?sep=([,;\t|])"?\s*', "".join(sample[:1])):
            self.delimiter, sample[0] = declared[1], "\n"
        else:
            self.delimiter = likeliest_delimiter(sample)
        usual_width = commonest_width(sample, self.delimiter)
        self._is_spaced = is_spaced(sample, self.delimiter, usual_width)
        self._put_back(sample)
        headings = self._header(usual_width, sample, losses)
        self._least_cells = width_of(headings)
        self.names = [
            name or unused_name(f"column_{at}", headings) for at, name in enumerate(headings)
        ]

    def blocks(self, take: Callable[[bytes, int], Result | None]) -> Iterator[Result | Texts]:
        """The rest of the file. `take` is offered each block, with the number of its first
        line. If it gives a result, the block must hold only whole rows."""
        while True:
            while self._held:
                yield from filter(None, [self._held_texts()])
            if not (block := next(self._blocks, b"")):
                return
            if self._is_spaced or (result := take(block, self._line + 1)) is None:
                self._held.extend(lines_of(block))
            else:
                self._line += count_lines(block)
                yield result

    def row_pattern(self, cells: Iterable[str | None]) -> str:
        """For `all_lines_match`, from a pattern for each cell's text, or None for any."""
        between = literal(self.delimiter)
        anything = rf'[^"\r\n{between}]*|"(?:[^"\r\n]|"")*"'
        each = (anything if cell is None else f'{cell}|"(?:{cell})"' for cell in cells)
        return between.join(f"(?:{cell})" for cell in each)

    def parse(self, block: bytes, line: int, types: dict[str, pa.DataType]) -> Texts | None:
        """These columns by pyarrow, if each line is a row and none is blank or oddly quoted."""
        if block.startswith(codecs.BOM_UTF8) or not types or self._has_blank_row(block):
            return None
        if b'"' in block and not all_lines_match(block, self.row_pattern([None] * len(self.names))):
            return None
        try:
            table = pyarrow.csv.read_csv(
                arrow_file(block),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(block) + 1, column_names=self.names
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=types,
                    include_columns=list(types),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except (pa.ArrowException, OverflowError):
            return None
        if len(table) != count_lines(block):
            return None
        arrays = (column.combine_chunks() for column in table.columns)
        return Texts(range(line, line + len(table)), dict(zip(types, arrays, strict=True)))

    def _has_blank_row(self, block: bytes) -> bool:
        blank = rf'[\s\pZ\p{{Cc}}"{literal(self.delimiter)}]'
        pattern = rf"(?:\A|\n){blank}*\n|\r[^\n]"
        text = pa.array([block], pa.large_binary()).view(pa.large_string())
        return bool(pc.match_substring_regex(text, pattern).true_count)

    def _lines(self) -> Iterator[str]:
        while True:
            if not self._held:
                self._held.extend(lines_of(next(self._blocks, b"")))
            if not self._held:
                return
            self._line += 1
            yield self._held.popleft()

    def _put_back(self, lines: list[str]) -> None:
        self._held.extendleft(reversed(lines))
        self._line -= len(lines)

    def _held_texts(self) -> Texts | None:
        """Up to a row that ends where a block does."""
        lines, rows, columns, size = [], [], len(self.names), 0
        for line, cells in self._parsed():
            if not _is_blank(cells, columns):
                lines.append(line)
                rows.append(cells if len(cells) == columns else self._padded(line, cells))
                size += len("".join(cells)) + columns
            if not self._held or size > 2 * BLOCK_BYTES:
                break
        arrays = (pa.array(each, pa.string()) for each in zip(*rows, strict=True))
        texts = (pc.if_else(pc.equal(each, ""), None, each) for each in arrays)
        return Texts(lines, dict(zip(self.names, texts, strict=True))) if rows else None

    def _padded(self, line: int, cells: list[str]) -> list[str]:
        columns, named = len(self.names), self._least_cells
        if len(cells) < named or width_of(cells) > columns:
            raise DataError(
                f"line {line:,} has {counted(len(cells), 'cell')}, but the header has"
                f" {named} (the delimiter is {self.delimiter!r})",
                self.path,
                advice="Put quotes around text that holds the delimiter, and remove any"
                " line that is not a row.",
            )
        return (cells + [""] * columns)[:columns]

    def _parsed(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's first line, and its cells."""
        start = self._line + 1
        try:
            for cells in csv.reader(
                self._lines(),
                delimiter=self.delimiter,
                skipinitialspace=self._is_spaced,
                strict=True,
            ):
                yield start, cells
                start = self._line + 1
        except csv.Error as error:
            cause = f"line {start:,} has a quote that is not closed, or not doubled ({error})"
            raise DataError(cause, self.path) from None

    def _header(self, usual_width: int, sample: list[str], losses: Losses) -> list[str]:
        for line, cells in (row for row in self._parsed() if width_of(row[1])):
            is_set_apart = not "".join(sample[line : line + 1]).strip(f"{self.delimiter} \r\n")
            if width_of(cells) <= (usual_width - 1 if is_set_apart else usual_width // 2):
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


def _is_blank(cells: list[str], columns: int) -> bool:
    """Under one heading, `""` is how a row with no value is told from a blank line."""
    return not "".join(cells).strip() and not (cells == [""] and columns == 1)
