"""Records that are protobuf messages with a definition."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tfrkit._native import Chunk
from tfrkit._records.base import Printing, Reading, Row
from tfrkit._records.definitions import (
    Definitions,
    Field,
    Message,
    Misfit,
    built_in,
    decode,
    drop_unknown_fields,
    field_name,
)
from tfrkit._records.each_record import RecordByRecord, each
from tfrkit._records.json_text import nested_lists
from tfrkit._records.message_json import JsonPrinter
from tfrkit._records.message_rows import RowMaker
from tfrkit._records.message_text import message_text

if TYPE_CHECKING:
    import pyarrow as pa

    from tfrkit._records.message_columns import Layout


class MessageType(RecordByRecord[Message]):
    """Any message. Its top-level fields are what a selection picks from."""

    def __init__(self, reading: Reading, definitions: Definitions, full_name: str) -> None:
        super().__init__(reading)
        self.definitions = definitions
        self.message_class = definitions.message_class(full_name)
        self.full_name = full_name
        self.printer = JsonPrinter(definitions)
        self.decoding_printer = JsonPrinter(definitions, nested_lists)
        self._row_maker = RowMaker(definitions)
        self._unknown_field: tuple[Any, int, int | None] | None = None
        self._fields = sorted(definitions.fields(self.message_class.DESCRIPTOR), key=field_name)

    @cached_property
    def _left_out(self) -> list[Field]:
        # On first use, since asking the selection counts as a match for its patterns.
        return [field for field in self._fields if not self.selects(field_name(field))]

    def selects(self, field: str) -> bool:
        return self.is_selected(field)

    def decoded(self, chunk: Chunk) -> Iterator[Message]:
        for index, payload in enumerate(chunk.payloads()):
            message = decode(self.message_class, payload)
            if drop_unknown_fields(message):
                if self.reading.strict:
                    raise Misfit(f"it has a field that {self.full_name} does not")
                self._unknown_field = self._unknown_field or chunk.place(index)
            yield message

    def unknown_field(self) -> tuple[Any, int, int | None] | None:
        return self._unknown_field

    def narrowed(self, message: Message) -> Message:
        """Clears the fields that are not selected."""
        for field in self._left_out:
            if field.is_extension:
                message.ClearExtension(field)
            else:
                message.ClearField(field.name)
        return message

    def json(self, record: Message, printing: Printing) -> str:
        printer = self.decoding_printer if printing.tensors else self.printer
        return printer.message(self.narrowed(record))

    def text(self, record: Message) -> str:
        return message_text(self.definitions, self.narrowed(record))

    def row(self, record: Message) -> Row:
        row = self._row_maker.row(self.narrowed(record))
        for field in self._left_out:
            row.pop(field_name(field), None)
        return row

    @cached_property
    def _layout(self) -> Layout:
        from tfrkit._records.message_columns import columns_layout

        selected = [field for field in self._fields if field not in self._left_out]
        return columns_layout(self.definitions, selected)

    def arrow_schema(self) -> pa.Schema:
        import pyarrow as pa

        return pa.schema(self._layout.type)

    def cells(self, record: Message) -> Row:
        cells: Row = self._layout.convert(record)
        return cells


class UserMessage(MessageType):
    """A message whose definition the user gave. It goes by its full name."""

    def __init__(self, reading: Reading, definitions: Definitions, full_name: str) -> None:
        super().__init__(reading, definitions, full_name)
        self.name = full_name


class KnownMessage(MessageType):
    """A message that is defined in `protos`, and can be recognised."""

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading, built_in(), self.full_name)

    def resembles(self, chunk: Chunk) -> bool:
        each(self.decoded(chunk), lambda _: None)
        return self.are_typical(map(self.is_typical, self.decoded(chunk)))

    def are_typical(self, verdicts: Iterator[bool]) -> bool:
        return any(verdicts)

    @abstractmethod
    def is_typical(self, message: Message) -> bool:
        """Whether another type of message is unlikely to look like this."""
