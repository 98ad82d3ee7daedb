"""TensorBoard event files."""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from tfrkit._native import Chunk
from tfrkit._records.base import Printing
from tfrkit._records.definitions import Message
from tfrkit._records.each_record import each, joined
from tfrkit._records.json_text import json_base64, json_double, json_float, json_string
from tfrkit._records.message import KnownMessage
from tfrkit._records.messages.picks import picked

if TYPE_CHECKING:
    import pyarrow as pa

    from tfrkit._records.messages.columns import MessageColumns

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
        held = getattr(value, kind)
        if isinstance(held, float | bytes):
            return json_float(held) if isinstance(held, float) else json_base64(held)
        descriptor = self.definitions.standard_pool.FindMessageTypeByName(held.DESCRIPTOR.full_name)
        return self.decoding_printer.parts(descriptor, None, [held.SerializeToString()])[:-1]

    def arrow_schema(self) -> pa.Schema:
        """The message's columns and `scalars`, which is the same for old and new summaries."""
        import pyarrow as pa

        from tfrkit._records.event_scalars import SCALARS

        schema = super().arrow_schema()
        if not self.is_selected("scalars"):
            return schema
        return schema.insert(bisect(schema.names, "scalars"), pa.field("scalars", SCALARS))

    def batch(self, chunk: Chunk) -> pa.RecordBatch:
        from tfrkit._records.event_scalars import scalars_of

        batch = super().batch(chunk)
        if not self.is_selected("scalars"):
            return batch
        scalars = scalars_of(self._summaries.batch(self.decoder, chunk))
        return batch.add_column(bisect(batch.schema.names, "scalars"), "scalars", scalars)

    @cached_property
    def _summaries(self) -> MessageColumns:
        from tfrkit._records.event_scalars import PATHS
        from tfrkit._records.messages.columns import MessageColumns

        return MessageColumns(self.definitions, self.descriptor, picked(self.descriptor, PATHS))


def _tag(value: Message) -> str:
    """The first tensor summaries had a node's name instead of a tag."""
    return str(value.tag or value.node_name)
