"""What the first lines of a CSV file tell of how it is written."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from tfrkit._tables.csv_header import is_literal_header

# Where two fit equally the earlier wins, since commas also come in decimals and prose.
_DELIMITERS = "\t;|,"
_SAMPLE_LINES = 50
_SAMPLE_BYTES = 1 << 20


def sample_of(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        size += len(line)
        if size > _SAMPLE_BYTES:
            break
    return sample


def literal_names(sample: list[str]) -> list[str]:
    with suppress(csv.Error):
        first = next(csv.reader(sample), [])
        if is_literal_header(first, "".join(sample)) and not _has_wider_rows(sample, first):
            return first
    return []


def _has_wider_rows(sample: list[str], first: list[str]) -> bool:
    """A title or an empty row may be quoted as our header is. One cell shows no delimiter."""
    delimiters = _DELIMITERS if len(first) == 1 else ","
    return any(len(row) > len(first) for each in delimiters for row in _trial_rows(sample, each))


def likeliest_delimiter(sample: list[str]) -> str:
    return max(_DELIMITERS, key=lambda each: _fit(sample, each))


def commonest_width(sample: list[str], delimiter: str) -> int:
    widths = Counter(map(width_of, _trial_rows(sample, delimiter)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _trial_rows(sample: list[str], delimiter: str) -> list[list[str]]:
    """The rows that are not blank, up to the first that is not well formed."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        for row in csv.reader(sample, delimiter=delimiter, skipinitialspace=True, strict=True):
            if width_of(row):
                rows.append(row)
    return rows


def _fit(sample: list[str], delimiter: str) -> tuple[int, bool]:
    """How many rows agree on a number of cells above one. With none, the comma wins."""
    rows = _trial_rows(sample, delimiter)
    counts = Counter(len(row) for row in rows if len(row) > 1)
    agreeing = max(counts.values(), default=0)
    is_usual = 2 * agreeing >= len(rows) > 0 or (agreeing and len(rows[0]) > 1)
    return (agreeing, False) if is_usual else (0, delimiter == ",")


def is_spaced(sample: list[str], delimiter: str, width: int) -> bool:
    """Whether a space follows every delimiter of the first full line, as when a file is typed."""
    first = next((line for line in sample if line.count(delimiter) >= width - 1), "")
    return first.count(delimiter) == first.count(f"{delimiter} ") > 0


def width_of(cells: list[str]) -> int:
    """The number of cells up to the last that is not blank."""
    return next((at + 1 for at in reversed(range(len(cells))) if cells[at].strip()), 0)
