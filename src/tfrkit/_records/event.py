"""TensorBoard event files."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfrkit._native import Chunk
from tfrkit._records.base import Printing, Row
from tfrkit._records.definitions import Message
from tfrkit._records.each_record import each, joined
from tfrkit._records.json_text import json_double, json_string
from tfrkit._records.message import KnownMessage
from tfrkit._records.tensor_codec import is_supported, to_array

if TYPE_CHECKING:
    import pyarrow as pa

_VERSION_PREFIX = "brain.Event:"
_YEAR_2001, _YEAR_2286 = 1e9, 1e10


class Event(KnownMessage):
    name = "event"
    full_name = "tensorflow.Event"

    def is_typical(self, message: Message) -> bool:
        kind = message.WhichOneof("what")
        if kind == "file_version":
            return bool(message.file_version.startswith(_VERSION_PREFIX))
        if any(_tag(value) and value.WhichOneof("value") for value in message.summary.value):
            return True
        # Any timestamp beside any string would pass for an event that holds a graph.
        holds_message = kind not in (None, "graph_def", "meta_graph_def")
        return holds_message and _YEAR_2001 < message.wall_time < _YEAR_2286

    def lines(self, chunk: Chunk, printing: Printing) -> bytes:
        if printing.text or not printing.flat:
            return super().lines(chunk, printing)
        return b"".join(each(self.decoded(chunk), lambda event: joined(self._flat_lines(event))))

    def _flat_lines(self, event: Message) -> Iterator[str]:
        """One line for each summary value. Here a selection picks tags."""
        seconds = event.wall_time
        wall_time = repr(seconds) if math.isfinite(seconds) else json_double(seconds)
        for value in event.summary.value:
            if self.is_selected(tag := _tag(value)):
                yield (
                    f'{{"step":{event.step},"wall_time":{wall_time},'
                    f'"tag":{json_string(tag)},"value":{self._value_json(value)}}}'
                )

    def _value_json(self, value: Message) -> str:
        if (kind := value.WhichOneof("value")) is None:
            return "null"
        field = value.DESCRIPTOR.fields_by_name[kind]
        return self.decoding_printer.value(field, getattr(value, kind))

    def arrow_schema(self) -> pa.Schema:
        """The message's columns and `scalars`, which is the same for old and new summaries."""
        import pyarrow as pa

        columns = list(super().arrow_schema())
        if self.is_selected("scalars"):
            scalar = pa.struct({"tag": pa.string(), "value": pa.float64()})
            columns.append(pa.field("scalars", pa.list_(scalar)))
        return pa.schema(sorted(columns, key=lambda column: column.name))

    def cells(self, record: Message) -> Row:
        cells = super().cells(record)
        if self.is_selected("scalars"):
            numbers = ((_tag(value), _scalar(value)) for value in record.summary.value)
            cells["scalars"] = [(tag, number) for tag, number in numbers if number is not None]
        return cells


def _tag(value: Message) -> str:
    """The first tensor summaries had a node's name instead of a tag."""
    return str(value.tag or value.node_name)


def _scalar(value: Message) -> float | None:
    if value.HasField("simple_value"):
        return float(value.simple_value)
    if not is_supported(value.tensor) or value.tensor.tensor_shape.dim:
        return None
    array = to_array(value.tensor)
    return None if array.dtype.kind in "Oc" else float(array)
