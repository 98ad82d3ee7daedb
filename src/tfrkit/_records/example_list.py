"""Ranking lists: ExampleListWithContext."""

from __future__ import annotations

from tfrkit._native import Chunk
from tfrkit._records.base import Printing, Reading
from tfrkit._records.definitions import Message
from tfrkit._records.each_record import each, joined, within_record
from tfrkit._records.example import Example
from tfrkit._records.json_text import json_list, json_object
from tfrkit._records.message import KnownMessage
from tfrkit._records.messages.picks import member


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

    def lines(self, chunk: Chunk, printing: Printing) -> bytes:
        if printing.text:
            return super().lines(chunk, printing)
        lists = self.decoded(chunk, self.picks)
        return joined(each(lists, lambda record: self._json(record, printing)))

    def _json(self, record: Message, printing: Printing) -> str:
        """Prints the Examples inside as those of an Example file are printed."""
        chunk = Chunk([inner.SerializeToString() for inner in (*record.examples, record.context)])
        with within_record():
            printed = bytes(self._examples.lines(chunk, printing))
        *examples, context, _ = printed.decode().split("\n")
        has_examples = self.picks is None or member(self.picks, "examples")
        members = [("examples", json_list(examples))] if has_examples else []
        return json_object(members + [("context", context)] * record.HasField("context"))
