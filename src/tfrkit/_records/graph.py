"""GraphDef: a frozen or exported TensorFlow graph."""

from __future__ import annotations

from tfrkit._native import Chunk
from tfrkit._records.base import Printing, Reading
from tfrkit._records.definitions import Message
from tfrkit._records.each_record import each
from tfrkit._records.json_text import json_plain, tensor_members
from tfrkit._records.message import KnownMessage
from tfrkit._records.messages.picks import member
from tfrkit._records.messages.printing import JsonPrinter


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
        descriptor = self.descriptor.fields_by_name["node"].message_type
        nodes = member(self.picks or (), "node")

        def node_lines(graph: Message) -> bytes:
            payloads = [node.SerializeToString() for node in graph.node]
            return printer.parts(descriptor, nodes.members if nodes else None, payloads).encode()

        return b"".join(each(self.decoded(chunk, self.picks), node_lines))


# The ops that a graph of one node without attributes is likely to have.
_BARE_OPS = {"Const", "NoOp", "Placeholder"}
