"""The header that we write, and how it is known again when it must be read to the letter."""

from __future__ import annotations

import re
from collections.abc import Iterable

# Other delimiters too: a spreadsheet that splits at one could find a formula after it.
NEEDS_QUOTES = r'[",;|\t\r\n]|^ '


def header_line(names: Iterable[str]) -> str:
    return ",".join(map(_heading, names)) + "\n"


def is_literal_header(cells: list[str], text: str) -> bool:
    """Whether `text` starts with these headings, quoted in order to keep their names.
    Where quotes are on headings that need none, as R puts them, they say nothing."""
    return (
        is_kept_by_quotes(cells)
        and len(set(cells)) == len(cells)
        and re.match(re.escape(header_line(cells)[:-1]) + r"[\r\n]", text) is not None
    )


def is_kept_by_quotes(names: list[str]) -> bool:
    """A blank heading beside plain ones is no sign of ours: others put it above their index."""
    return names == [""] or any(name != name.strip() for name in names)


def _heading(name: str) -> str:
    if is_kept_by_quotes([name]) or re.search(rf"{NEEDS_QUOTES}|^\ufeff", name):
        return '"{}"'.format(name.replace('"', '""'))
    return name
