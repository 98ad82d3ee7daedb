"""Text and JSON for the commands that describe a dataset."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from tfrkit._cli.terminal import printable, write
from tfrkit._errors import counted


def one_line(name: str) -> str:
    """A name from the data, quoted if it is empty or could pass for something else."""
    return name if name and name.isprintable() and name == name.strip() else repr(name)


def encoded(lines: Iterable[str]) -> bytes:
    return "".join(f"{printable(line)}\n" for line in lines).encode()


def write_json(document: object) -> None:
    write(encoded([json.dumps(document, indent=2, allow_nan=False)]))


def table(rows: Sequence[Sequence[str]], aligns: str) -> list[str]:
    """`aligns` has a `<` or a `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    forms = [f"{align}{width}" for align, width in zip(aligns, widths, strict=True)]
    return ["  ".join(map(format, row, forms)).rstrip() for row in rows]


def heading(records: int, record_type: str, sampled: bool) -> str:
    return f"{'A sample of ' if sampled else ''}{counted(records, 'record')} of type {record_type}"


def sample_note(records: int) -> str:
    return f"sampled only the first {counted(records, 'record')}; others may differ."
