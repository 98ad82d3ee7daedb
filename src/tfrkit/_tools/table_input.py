"""Opens records or tables alike. A table's rows are encoded, and then read as any records are."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from tfrkit._dataset.options import Options, check_choice
from tfrkit._dataset.reader import Reader
from tfrkit._errors import DataError
from tfrkit._framing.origin import Origin
from tfrkit._framing.parts import Item, Meter
from tfrkit._native import Chunk, Encoder, Selection
from tfrkit._storage.files import spool
from tfrkit._storage.inputs import Inputs, Paths, find_inputs
from tfrkit._storage.pipes import Peeked
from tfrkit._tables.formats import HEAD_BYTES, is_enough, table_format
from tfrkit._tables.losses import Losses

if TYPE_CHECKING:
    from tfrkit._tables.source import TableSource

_SOURCES = {
    "parquet": ("arrow_source", "ParquetSource"),
    "arrow": ("arrow_source", "ArrowSource"),
    "jsonl": ("json_source", "JsonSource"),
    "csv": ("csv_source", "CsvSource"),
}


def find_any(paths: Paths, options: Options) -> Inputs:
    return find_inputs(paths, split=options.split, storage_options=options.storage_options)


def open_any(inputs: Inputs, options: Options, *, every_column: bool = False) -> Reader:
    """With `every_column`, a table's records keep the columns that are not selected."""
    shards = list(inputs.shards)
    at = next((at for at, shard in enumerate(shards) if shard.file.size != 0), 0)
    if not shards or options.container != "auto":
        return Reader(inputs, options)
    file = shards[at].file
    if file.is_pipe:
        file = Peeked(file, HEAD_BYTES, is_enough)
    head = file.head if isinstance(file, Peeked) else file.read_range(0, HEAD_BYTES)
    shards[at] = replace(shards[at], file=file)
    name = table_format(head, file.path)
    if name is None:
        return Reader(replace(inputs, shards=tuple(shards)), options)
    spooled = tuple(replace(shard, file=spool(shard.file)) for shard in shards)
    return _TableReader(replace(inputs, shards=spooled), options, name, every_column)


class _TableReader(Reader):
    def __init__(self, inputs: Inputs, options: Options, name: str, every_column: bool) -> None:
        check_choice("for a table, record", options.record, ("auto", "example", "sequence_example"))
        self._files = [shard.file for shard in inputs.shards if shard.file.size != 0]
        for file in self._files[1:]:
            if table_format(file.read_range(0, HEAD_BYTES), file.path) != name:
                cause = f"it is not in the format of {self._files[0].path}, which is {name}"
                raise DataError(cause, file.path, advice="Convert each format apart.")
        wanted = None if every_column or options.select is None else Selection([*options.select])
        module, source = _SOURCES[name]
        self._source: TableSource = getattr(
            importlib.import_module(f"tfrkit._tables.{module}"), source
        )(wanted, Losses())
        self._source.survey(self._files)
        for shard in inputs.shards:
            for key in re.findall(r"([^/=]+)=[^/]*/", shard.relative):
                change = "it is in the names of folders only, so the records will not have it"
                self._source.losses.tell(key, "partition", change)
        found = "sequence_example" if self._source.sequence else "example"
        record = found if options.record == "auto" else options.record
        super().__init__(inputs, replace(options, record=record))

    def start(self) -> tuple[Iterator[Item], Meter, int]:
        meter = Meter()
        return self._encoded(meter), meter, self.skip

    def _encoded(self, meter: Meter) -> Iterator[Item]:
        from tfrkit._tables.source import blaming_rows
        from tfrkit._tables.table_encoder import TableEncoder

        source, sequence = self._source, self.options.record == "sequence_example"
        encoder = TableEncoder(
            Encoder(sequence=sequence),
            sequence=sequence,
            selection=source.selection,
            losses=source.losses,
        )
        for file in self._files:
            origin, first = Origin(file.path), 0
            for batch in source.batches(file, meter.task):
                with blaming_rows(file, first):
                    chunk = encoder.encode(batch)
                yield Chunk(chunk.payloads(), origin, first)
                first += len(chunk)
