"""Reads a `.json` file that is one array as if each of its items were a line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, TextIO

from tfrkit._errors import DataError
from tfrkit._framing.output_names import suffix_of
from tfrkit._progress import Task
from tfrkit._tables.source import BLOCK_BYTES
from tfrkit._tables.text_blocks import open_text

if TYPE_CHECKING:
    from tfrkit._storage.files import File

_MARK = re.compile(r"\s*(\S?)\s*")
# Only where an item ends is asked of it.
_DECODER = json.JSONDecoder(parse_int=len, parse_float=len)
# An error this near to the end of what was read may come of a word that is cut in two.
_LONGEST_WORD = 16


def is_array(file: File) -> bool:
    if suffix_of(file.path) != "json":
        return False
    with open_text(file, Task("", None)) as text:
        return text.read(4096).lstrip().startswith("[")


def array_blocks(file: File, task: Task) -> Iterator[bytes]:
    with open_text(file, task) as text:
        yield from filter(None, _blocks(text, file.path))


def _blocks(text: TextIO, path: str) -> Iterator[bytes]:
    held, line, expected = "", 1, "["
    while True:
        more = text.read(max(BLOCK_BYTES, len(held)))
        held, at, items = held + more, 0, []
        try:
            while (mark := _MARK.match(held, at)) and (mark[1] or expected):
                if not mark[1] or mark[1] not in expected:
                    wanted = " or ".join(map(repr, expected)) or "the end of the file"
                    raise json.JSONDecodeError(f"Expecting {wanted}", held, mark.start(1))
                if mark[1] == "]" or (mark[1] == "[" and held.startswith("]", mark.end())):
                    at, expected = mark.end() + (mark[1] == "["), ""
                    continue
                at, expected = _DECODER.raw_decode(held, mark.end())[1], ",]"
                items.append(held[mark.end() : at].replace("\n", " ").replace("\r", " ") + "\n")
        except json.JSONDecodeError as error:
            is_cut = error.pos > len(held) - _LONGEST_WORD or error.msg.startswith("Unterminated")
            if not (more and is_cut):
                cause = f"line {line + error.lineno - 1:,} is not JSON: {error.msg}"
                raise DataError(cause, path) from None
        except RecursionError:
            raise DataError("an item of the array nests too deeply", path) from None
        yield "".join(items).encode()
        if not more:
            return
        held, line = held[at:], line + held.count("\n", 0, at)
