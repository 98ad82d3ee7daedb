"""The commonest `tfr cat` lines, without click, whose import is a quarter of a short run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

COMMANDS = (
    "cat",
    "count",
    "show",
    "schema",
    "stats",
    "index",
    "verify",
    "repair",
    "convert",
    "reshard",
    "diff",
    "sql",
    "extract",
    "view",
)


class PlainLine(NamedTuple):
    paths: list[str]
    flat: bool
    number: int | None


def plain_line(arguments: Sequence[str]) -> PlainLine | None:
    """Paths with `-c`, `-f` and `-n N`. Any other line, right or wrong, is left to click."""
    if not arguments or arguments[0] in COMMANDS:
        return None
    paths, flat, number = [], False, None
    words = iter(arguments)
    for word in words:
        if word in ("-f", "--flat"):
            flat = True
        elif word == "-n" and (digits := next(words, "")).isdecimal() and len(digits) < 20:
            number = int(digits)
        elif not word.startswith("-"):
            paths.append(word)
        elif word != "-c":
            return None
    return PlainLine(paths, flat, number) if paths else None
