"""Tables as a source: their rows are encoded, and then read as any records are."""

from __future__ import annotations

import importlib
from collections.abc import Generator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tfrkit._dataset.options import Options, check_choice
from tfrkit._dataset.sources import ChunkSource
from tfrkit._errors import DataError
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Item, Meter, Part
from tfrkit._native import Encoder
from tfrkit._tables.formats import table_format
from tfrkit._tables.losses import Losses
from tfrkit._tables.source import TableSource, blaming_rows
from tfrkit._tables.table_encoder import TableEncoder

if TYPE_CHECKING:
    from tfrkit._storage.inputs import Shard

_FORMATS = {
    "parquet": ("arrow_source", "ParquetSource"),
    "arrow": ("arrow_source", "ArrowSource"),
    "jsonl": ("json_source", "JsonSource"),
    "csv": ("csv_source", "CsvSource"),
}


class TableChunks(ChunkSource):
    """Files of one format, which are no pipes. Only the columns that are selected are read."""

    def __init__(self, shards: Sequence[Shard], name: str, options: Options) -> None:
        check_choice("for a table, record", options.record, ("auto", "example", "sequence_example"))
        self._shards = [shard for shard in shards if shard.file.size != 0]
        self._name, self._options = name, options

    def __reduce__(self) -> tuple[Any, ...]:
        return TableChunks, (self._shards, self._name, self._options)

    def items(self, parts: Sequence[Part], meter: Meter) -> Generator[Item, None, None]:
        table, record = self._table, self._options.record
        sequence = table.sequence if record == "auto" else record == "sequence_example"
        encoder = TableEncoder(
            Encoder(sequence=sequence),
            sequence=sequence,
            selection=table.selection,
            losses=table.losses,
        )
        for file in (part.shard.file for part in parts):
            record_type, first = "sequence_example" if sequence else "example", 0
            yield (origin := Origin(file.path, self._name, record_type=record_type))
            for batch in table.batches(file, meter.task) if file.size != 0 else ():
                with blaming_rows(file, first):
                    chunk = encoder.encode(batch)
                if chunk:
                    yield chunk.placed(origin, first)
                first += len(chunk)

    @cached_property
    def _table(self) -> TableSource:
        files = [shard.file for shard in self._shards]
        for file in files[1:]:
            if table_format(file) != self._name:
                cause = f"it is not in the format of {files[0].path}, which is {self._name}"
                raise DataError(cause, file.path, advice="Convert each format apart.")
        module, name = _FORMATS[self._name]
        table: TableSource = getattr(importlib.import_module(f"tfrkit._tables.{module}"), name)(
            self._options.selection(), Losses()
        )
        table.survey(files)
        return table
