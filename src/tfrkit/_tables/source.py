"""What the readers of all table formats share."""

from __future__ import annotations

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tfrkit._errors import DataError
from tfrkit._native import BadRecord
from tfrkit._progress import Task, track
from tfrkit._tables.layout import NO_KIND_COLUMN

if TYPE_CHECKING:
    from tfrkit._native import Selection
    from tfrkit._storage.files import File
    from tfrkit._tables.losses import Losses

BLOCK_BYTES = 1 << 20
_BLOCK_CELLS = 1 << 21


class TableSource(ABC):
    """Files of one format, read as one dataset."""

    # Whether the rows are SequenceExamples.
    sequence = False

    def __init__(self, selection: Selection | None, losses: Losses) -> None:
        self.selection = selection
        self.losses = losses

    def survey(self, files: Sequence[File]) -> None:
        """The first pass, which settles what each column holds."""
        with track("Finding the columns", sum(file.size or 0 for file in files)) as task:
            for file in files:
                self._survey(file, task)

    @abstractmethod
    def _survey(self, file: File, task: Task) -> None: ...

    @abstractmethod
    def batches(self, file: File, task: Task) -> Iterator[pa.RecordBatch]: ...

    def is_selected(self, name: str) -> bool:
        return self.selection is None or self.selection.matches(name)


class Seekable(io.RawIOBase):
    """A file of any store, as the standard library and pyarrow read files."""

    def __init__(self, file: File, task: Task) -> None:
        self._file = file
        self._task = task
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size or 0)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        data = self._file.read_range(self._position, size if size >= 0 else self._file.size or 0)
        self._position += len(data)
        self._task.done += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def most_rows(columns: int) -> int:
    """In one batch. Each column has a cell for every row, however few of them have a value."""
    return max(1, _BLOCK_CELLS // max(1, columns))


def batch_of(columns: list[tuple[pa.Field, pa.Array]], kindless: pa.Array) -> pa.RecordBatch:
    """The columns, and after them each row's names that have no kind."""
    fields, arrays = zip(*columns, (pa.field(NO_KIND_COLUMN, kindless.type), kindless), strict=True)
    return pa.RecordBatch.from_arrays(list(arrays), schema=pa.schema(fields))


@contextmanager
def blaming_rows(file: File, first: int) -> Iterator[None]:
    """Gives a `BadRecord` its place, in a block that starts at row `first`."""
    try:
        yield
    except BadRecord as bad:
        index, cause = bad.args
        raise DataError(cause, file.path, first + index) from None
