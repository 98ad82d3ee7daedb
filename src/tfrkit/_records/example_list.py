"""Ranking lists: ExampleListWithContext."""

from __future__ import annotations

from tfrkit._errors import DataError
from tfrkit._native import BadRecord, Chunk
from tfrkit._records.base import Overfull, Printing, Reading
from tfrkit._records.definitions import Message
from tfrkit._records.example import Example
from tfrkit._records.fill import NoRoomError
from tfrkit._records.json_text import json_list, json_object
from tfrkit._records.message import KnownMessage


class ExampleList(KnownMessage):
    name = "example_list"
    full_name = "tensorflow.serving.ExampleListWithContext"

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self._examples = Example(Reading())

    def is_typical(self, message: Message) -> bool:
        # A logged request that only names its model is a context whose feature has no kind.
        return any(example.features.feature for example in message.examples) or any(
            entry.value.WhichOneof("kind") for entry in message.context.features.feature
        )

    def json(self, record: Message, printing: Printing) -> str:
        """Prints the Examples inside as those of an Example file are printed."""
        self.narrowed(record)
        has_context = record.HasField("context")
        inner = [*record.examples, record.context]
        chunk = Chunk([example.SerializeToString() for example in inner])
        try:
            printed = bytes(self._examples.lines(chunk, printing))
        except Overfull as error:
            raise NoRoomError(error.args[1]) from None
        except BadRecord as error:
            raise DataError(error.args[1]) from None
        *examples, context, _ = printed.decode().split("\n")
        members = [("examples", json_list(examples))] if self.is_selected("examples") else []
        return json_object([*members, ("context", context)] if has_context else members)
