"""A text file in blocks of whole lines, and what tells that a block holds no surprise."""

from __future__ import annotations

import gzip
import io
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfrkit._background import in_background
from tfrkit._errors import DataError
from tfrkit._tables.source import BLOCK_BYTES, Seekable
from tfrkit._threads import thread_count

if TYPE_CHECKING:
    from tfrkit._progress import Task
    from tfrkit._storage.files import File

Result = TypeVar("Result")
_FIRST_BYTES = 32 << 10


@contextmanager
def open_text(file: File, task: Task) -> Iterator[io.TextIOWrapper]:
    """A UTF-8 file, which may be gzipped. Its lines keep their endings."""
    stored = io.BufferedReader(Seekable(file, task), 4 * BLOCK_BYTES)
    inflated = gzip.GzipFile(fileobj=stored) if stored.peek(2)[:2] == b"\x1f\x8b" else stored
    try:
        yield io.TextIOWrapper(inflated, encoding="utf-8-sig", newline="")
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 10]
        cause = f"the text is not UTF-8 near {near!r}"
        raise DataError(cause, file.path, advice="Save the file as UTF-8.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"the gzip data is damaged: {error}", file.path) from None


def text_blocks(file: File, task: Task, *, starts_small: bool = True) -> Iterator[bytes]:
    """`starts_small` is for a reader that takes its first block a value at a time."""
    with open_text(file, task) as text:
        size = _FIRST_BYTES if starts_small else BLOCK_BYTES
        while block := (text.read(size) + text.readline()).encode():
            yield block
            size = BLOCK_BYTES


def map_ahead(
    work: Callable[[bytes], Result], blocks: Iterable[bytes]
) -> Generator[Result, None, None]:
    """As `ordered_map`, but on no daemons: ending one inside pyarrow would abort the process."""
    jobs: deque[Future[Result]] = deque()
    for block in blocks:
        jobs.append(in_background(partial(work, block), daemon=False))
        if len(jobs) > (thread_count() if len(block) < 2 * BLOCK_BYTES else 0):
            yield jobs.popleft().result()
    while jobs:
        yield jobs.popleft().result()


def lines_of(block: bytes) -> list[str]:
    return [line.decode() for line in block.splitlines(keepends=True)]


def count_lines(block: bytes) -> int:
    """Those that are ended."""
    ends = np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))
    return int(ends) + (block.count(b"\r") - block.count(b"\r\n") if b"\r" in block else 0)


def all_lines_match(block: bytes, line: str) -> bool:
    """`line` is a pattern of bytes for RE2, which takes a fraction of the time of a parser."""
    text = pa.array([block], pa.large_binary())
    try:
        return bool(pc.match_substring_regex(text, rf"\A(?:(?:{line})(?:\r?\n|\z))*\z").true_count)
    except pa.ArrowInvalid:  # The pattern is too large.
        return False


def literal(text: str) -> str:
    """A pattern for just this text."""
    return "".join(rf"\x{byte:02x}" for byte in text.encode(errors="surrogatepass"))


def arrow_file(block: bytes) -> pa.BufferReader:
    """A copy: if a thread of pyarrow's lets go of a Python object at exit, the process aborts."""
    copy = pa.allocate_buffer(len(block))
    pa.FixedSizeBufferWriter(copy).write(block)
    return pa.BufferReader(copy)
