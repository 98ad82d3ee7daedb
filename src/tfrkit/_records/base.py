"""The interface that every record type implements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from tfrkit._native import BadRecord

if TYPE_CHECKING:
    from collections.abc import Iterable

    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

    from tfrkit._native import Chunk, Decoder, Selection

Row = dict[str, Any]
Kind = Literal["bytes", "float", "int64"]
# Paths into a message, each with the dtype that its values are to have.
Wanted = tuple[tuple[str, "np.dtype[Any]"], ...]


class Overfull(BadRecord):
    """The records up to this one swell past what a call may hold. One at a time, they may not."""


class Reading(NamedTuple):
    """How one dataset's records are to be read."""

    # True where the type was recognised and not named: it must then account for every field.
    strict: bool = False
    selection: Selection | None = None


class Printing(NamedTuple):
    """The options of `tfr cat`."""

    text: bool = False
    flat: bool = False
    tensors: bool = False


class RecordType(ABC):
    """Decodes one type of record, a chunk at a time, on any number of threads at once.

    A record that cannot be decoded raises `_native.BadRecord(index, cause)`, or `WrongType` if
    it is another type of message. The dataset adds the file, record and byte.
    """

    name: str

    def __init__(self, reading: Reading) -> None:
        self.reading = reading

    @abstractmethod
    def check(self, chunk: Chunk) -> None:
        """Raises unless every record decodes. `verify` rests on this."""

    @abstractmethod
    def lines(self, chunk: Chunk, printing: Printing) -> bytes | memoryview:
        """What `tfr cat` prints for the chunk."""

    @abstractmethod
    def rows(self, chunk: Chunk) -> Iterable[Row]:
        """A dict for each record. Any error is raised by the call, not by the iteration."""

    def resembles(self, chunk: Chunk) -> bool:
        """Raises like `check`. False where the records decode, but likely only by chance."""
        self.check(chunk)
        return True

    def preamble(self, header: bytes, printing: Printing) -> bytes:
        """What `tfr cat` prints at the start of a file that has a header."""
        return b""

    def unknown_field(self) -> tuple[Any, int, int | None] | None:
        """The `Chunk.place` of a record whose unknown fields were passed over, if any was."""
        return None


class FeatureType(RecordType):
    """Records made of named features, which the C++ core turns into columns."""

    sequence = False
    decoder: Decoder

    def examples(self, chunk: Chunk) -> Chunk:
        """The same records as messages that `decoder` reads."""
        return chunk


class StructType(RecordType):
    """Records whose columns follow from a definition, with no pass over the data."""

    def is_selected(self, name: str) -> bool:
        return self.reading.selection is None or self.reading.selection.matches(name)

    @abstractmethod
    def arrow_schema(self) -> pa.Schema:
        """The selected columns, in name order."""

    @abstractmethod
    def batch(self, chunk: Chunk) -> pa.RecordBatch:
        """One row for each record."""


class PathColumns(Protocol):
    """What a parse spec needs of `_native.Columns`."""

    def states(self, column: int) -> NDArray[np.uint8]: ...
    def row_splits(self, column: int) -> NDArray[np.int32]: ...
    def values(self, column: int) -> NDArray[Any]: ...


class PathType(StructType):
    """Records into which a parse spec can reach by paths."""

    @abstractmethod
    def path_columns(self, chunk: Chunk, wanted: Wanted) -> PathColumns:
        """Each record's values at each path, flat. What cannot be read so is a `UsageError`."""
