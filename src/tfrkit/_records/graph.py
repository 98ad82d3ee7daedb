"""GraphDef: a frozen or exported TensorFlow graph."""

from __future__ import annotations

from tfrkit._native import Chunk
from tfrkit._records.base import Printing, Reading
from tfrkit._records.definitions import Message
from tfrkit._records.each_record import each, joined
from tfrkit._records.json_text import json_plain, tensor_members
from tfrkit._records.message import KnownMessage
from tfrkit._records.message_json import JsonPrinter


class Graph(KnownMessage):
    name = "graph"
    full_name = "tensorflow.GraphDef"

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        # Constants are what a frozen graph is read for, so they are always decoded.
        self.printer = JsonPrinter(
            self.definitions, lambda array: json_plain(tensor_members(array))
        )

    def is_typical(self, message: Message) -> bool:
        """Any list of string pairs parses as nodes, so more is needed than names and ops."""
        nodes = message.node
        if not all(node.name and node.op.isprintable() and node.op for node in nodes):
            return False
        if not nodes:
            return any(function.node_def for function in message.library.function)
        names = {node.name for node in nodes}
        return message.HasField("versions") or any(
            node.attr or node.op in _BARE_OPS or names.intersection(node.input) for node in nodes
        )

    def lines(self, chunk: Chunk, printing: Printing) -> bytes:
        if printing.text or not printing.flat:
            return super().lines(chunk, printing)
        printer = self.decoding_printer if printing.tensors else self.printer
        graphs = map(self.narrowed, self.decoded(chunk))
        return b"".join(each(graphs, lambda graph: joined(map(printer.message, graph.node))))


# The ops that a graph of one node without attributes is likely to have.
_BARE_OPS = {"Const", "NoOp", "Placeholder"}
