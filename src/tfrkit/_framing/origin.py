"""Where a record came from."""

from __future__ import annotations

from dataclasses import dataclass

from tfrkit._errors import DataError, place
from tfrkit._native import Chunk


@dataclass(frozen=True)
class Origin:
    """The file behind a record, as `Chunk.place` gives it."""

    path: str
    container: str = "tfrecord"
    compression: str | None = None
    # A Paddle file's DataHeader, which describes its records and is not one of them.
    header: bytes | None = None
    # Where the source knows it, as a table does.
    record_type: str | None = None

    @property
    def is_plain(self) -> bool:
        """Whether a scan can start at the offset of any record."""
        return self.container == "tfrecord" and self.compression is None


def error_at(chunk: Chunk, index: int, cause: str, advice: str = "") -> DataError:
    """An error that names the file, record and byte of one record of a chunk."""
    origin, number, offset = chunk.place(index)
    return DataError(cause, origin and origin.path, number, offset, advice)


def place_text(found: tuple[Origin | None, int, int | None]) -> str:
    """What `Chunk.place` gives, as messages write it."""
    origin, number, offset = found
    return place(origin.path if origin else None, number, offset)
