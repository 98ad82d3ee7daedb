"""Payloads that are not decoded at all."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tfrkit._native import Chunk
from tfrkit._records.base import Printing, Row
from tfrkit._records.each_record import RecordByRecord
from tfrkit._records.json_text import json_plain
from tfrkit._records.message_text import quoted

if TYPE_CHECKING:
    import pyarrow as pa


class Raw(RecordByRecord[bytes]):
    name = "raw"

    def decoded(self, chunk: Chunk) -> Iterable[bytes]:
        return chunk.payloads()

    def check(self, chunk: Chunk) -> None:
        """Any bytes will do."""

    def json(self, record: bytes, printing: Printing) -> str:
        return json_plain(self.row(record))

    def text(self, record: bytes) -> str:
        return f"payload: {quoted(record)}\n" if self.is_selected("payload") else ""

    def row(self, record: bytes) -> Row:
        return {"payload": record} if self.is_selected("payload") else {}

    def arrow_schema(self) -> pa.Schema:
        import pyarrow as pa

        return pa.schema(self.selected({"payload": pa.large_binary()}))
