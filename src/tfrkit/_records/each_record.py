"""Steps through a chunk in Python, for the record types that the core does not decode."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tfrkit._errors import DataError
from tfrkit._native import BadRecord, Chunk, WrongType
from tfrkit._records.base import Overfull, Printing, Row, StructType
from tfrkit._records.definitions import Misfit
from tfrkit._records.fill import NoRoomError, shared_fill_limit

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")

_BLAME: dict[type, type[BadRecord]] = {Misfit: WrongType, NoRoomError: Overfull}


def each(
    items: Iterable[Any], convert: Callable[[Any], T], records: Sequence[int] | None = None
) -> list[T]:
    """Converts each item, and blames a `DataError` on its record: the next, or from `records`."""
    results: list[T] = []
    try:
        with shared_fill_limit():
            for item in items:
                results.append(convert(item))
    except DataError as error:
        record = len(results) if records is None else records[len(results)]
        raise _BLAME.get(type(error), BadRecord)(record, error.cause) from None
    return results


@contextmanager
def within_record() -> Iterator[None]:
    """Around work on a chunk of one record's parts, so that `each` blames the whole record."""
    try:
        yield
    except Overfull as error:
        raise NoRoomError(error.args[1]) from None
    except BadRecord as error:
        raise DataError(error.args[1]) from None


def joined(lines: Iterable[str]) -> bytes:
    return "".join([f"{line}\n" for line in lines]).encode()


class RecordByRecord(StructType, Generic[T]):
    """A type that decodes each payload to a `T`, and makes every output from that."""

    @abstractmethod
    def decoded(self, chunk: Chunk) -> Iterable[T]:
        """Decodes each record as it is asked for, raising a `DataError` if it cannot."""

    @abstractmethod
    def json(self, record: T, printing: Printing) -> str: ...

    @abstractmethod
    def text(self, record: T) -> str:
        """Protobuf text format, every line ending in a newline."""

    @abstractmethod
    def row(self, record: T) -> Row: ...

    def cells(self, record: T) -> Row:
        """The record as pyarrow takes it for `arrow_schema`."""
        return self.row(record)

    def selected(self, members: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in members.items() if self.is_selected(name)}

    def check(self, chunk: Chunk) -> None:
        each(self.decoded(chunk), lambda _: None)

    def lines(self, chunk: Chunk, printing: Printing) -> bytes:
        if printing.text:
            return joined(each(self.decoded(chunk), self.text))
        return joined(each(self.decoded(chunk), lambda record: self.json(record, printing)))

    def rows(self, chunk: Chunk) -> Iterable[Row]:
        return each(self.decoded(chunk), self.row)

    def batch(self, chunk: Chunk) -> pa.RecordBatch:
        import pyarrow as pa

        structs = pa.array(each(self.decoded(chunk), self.cells), pa.struct(self.arrow_schema()))
        return pa.RecordBatch.from_struct_array(structs)
