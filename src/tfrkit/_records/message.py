"""Records that are protobuf messages with a definition."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tfrkit._native import Chunk, MessageDecoder, MessagePlan
from tfrkit._records.base import PathColumns, PathType, Printing, Reading, Row, Wanted
from tfrkit._records.definitions import Definitions, Message, built_in, decode, field_name
from tfrkit._records.each_record import each, joined
from tfrkit._records.json_text import nested_lists
from tfrkit._records.message_text import message_text
from tfrkit._records.messages.picks import Picks, every_field, selected
from tfrkit._records.messages.plans import planned
from tfrkit._records.messages.printing import JsonPrinter

if TYPE_CHECKING:
    import pyarrow as pa

    from tfrkit._records.messages.columns import MessageColumns
    from tfrkit._records.messages.paths import PathReader


class MessageType(PathType):
    """Any message. A selection picks its fields by their paths."""

    def __init__(self, reading: Reading, definitions: Definitions, full_name: str) -> None:
        super().__init__(reading)
        self.definitions = definitions
        self.descriptor = definitions.standard_pool.FindMessageTypeByName(full_name)
        self.message_class = definitions.message_class(full_name)
        self.decoder = MessageDecoder(strict=reading.strict)
        self.printer = JsonPrinter(definitions)
        self.decoding_printer = JsonPrinter(definitions, nested_lists)
        self._path_readers: dict[Wanted, PathReader] = {}

    @cached_property
    def picks(self) -> Picks | None:
        # On first use, since asking the selection counts as a match for its patterns.
        selection = self.reading.selection
        return None if selection is None else selected(self.descriptor, selection)

    def _plan(self, picks: Picks | None) -> MessagePlan:
        return planned(self.definitions, self.descriptor, picks).plan

    def check(self, chunk: Chunk) -> None:
        self.decoder.check(self._plan(None), chunk)

    def unknown_field(self) -> tuple[Any, int, int | None] | None:
        return self.decoder.unknown_field()

    def decoded(self, chunk: Chunk, picks: Picks | None = None) -> Iterator[Message]:
        """The records as the library's objects, for what the core does not do."""
        known = self.decoder.project(self._plan(picks), chunk)
        return (decode(self.message_class, known.payload(index)) for index in range(len(known)))

    def lines(self, chunk: Chunk, printing: Printing) -> bytes:
        if printing.text:
            return joined(each(self.decoded(chunk, self.picks), self.text))
        printer = self.decoding_printer if printing.tensors else self.printer
        return printer.lines(self.decoder, self.descriptor, self.picks, chunk)

    def text(self, record: Message) -> str:
        return message_text(self.definitions, record)

    def rows(self, chunk: Chunk) -> Iterable[Row]:
        return self.decoder.rows(self._plan(self.picks), chunk)

    @cached_property
    def _columns(self) -> MessageColumns:
        from tfrkit._records.messages.columns import MessageColumns, unfolded

        picks = every_field(self.descriptor) if self.picks is None else self.picks
        in_order = tuple(sorted(picks, key=lambda pick: field_name(pick.field)))
        opened = unfolded(in_order, (self.descriptor,))
        return MessageColumns(self.definitions, self.descriptor, opened)

    def arrow_schema(self) -> pa.Schema:
        return self._columns.schema

    def batch(self, chunk: Chunk) -> pa.RecordBatch:
        return self._columns.batch(self.decoder, chunk)

    def path_columns(self, chunk: Chunk, wanted: Wanted) -> PathColumns:
        from tfrkit._records.messages.paths import PathReader

        if wanted not in self._path_readers:
            reader = PathReader(self.definitions, self.descriptor, self.picks, wanted)
            self._path_readers[wanted] = reader
        return self._path_readers[wanted].columns(self.decoder, chunk)


class UserMessage(MessageType):
    """A message whose definition the user gave. It goes by its full name."""

    def __init__(self, reading: Reading, definitions: Definitions, full_name: str) -> None:
        super().__init__(reading, definitions, full_name)
        self.name = full_name


class KnownMessage(MessageType):
    """A message that is defined in `protos`, and can be recognised."""

    full_name: str

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading, built_in(), self.full_name)

    def resembles(self, chunk: Chunk) -> bool:
        return self.are_typical(map(self.is_typical, self.decoded(chunk)))

    def are_typical(self, verdicts: Iterator[bool]) -> bool:
        return any(verdicts)

    @abstractmethod
    def is_typical(self, message: Message) -> bool:
        """Whether another type of message is unlikely to look like this."""
