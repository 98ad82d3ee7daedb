"""The formats that a conversion writes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tfrkit._errors import DataError, UsageError
from tfrkit._framing.origin import error_at
from tfrkit._framing.output_names import choose_compression
from tfrkit._framing.shards import RecordFiles
from tfrkit._native import BadRecord, Chunk, Encoder
from tfrkit._records.base import FeatureType, Reading, RecordType, StructType
from tfrkit._records.recognition import named_type
from tfrkit._tables.csv_text import CsvText
from tfrkit._tables.json_text import json_lines
from tfrkit._tables.sinks import ArrowSink, ParquetSink, TextSink, split_lines
from tfrkit._tables.table_encoder import TableEncoder

if TYPE_CHECKING:
    import pyarrow as pa

    from tfrkit._dataset.reader import Reader
    from tfrkit._framing.containers.base import FileWriter
    from tfrkit._storage.base import Sink
    from tfrkit._tables.layout import Layout


@dataclass(frozen=True)
class Writing:
    # None for no compression, and "auto" for the format's own choice.
    codec: str | None
    escape_formulas: bool
    # Whether a schema was given, which the records must fit in any format.
    has_schema: bool


class Target(ABC):
    codecs: tuple[str, ...] = ("gzip",)

    def __init__(self, writing: Writing, find_layout: Callable[[], Layout]) -> None:
        """`find_layout` makes the first pass, for a format that needs one."""
        self.writing, self._codec = writing, writing.codec
        self.layout = self._required = find_layout() if writing.has_schema else None

    def _fitting(self, work: Callable[[RecordType, Chunk], Any]) -> Callable[..., Any]:
        def checked(record_type: RecordType, chunk: Chunk) -> Any:
            if self._required:
                self._required.batch(record_type, chunk)
            return work(record_type, chunk)

        return checked

    @abstractmethod
    def pieces(self, reader: Reader) -> Iterator[Any]:
        """The records, in runs that can be measured and sliced."""

    @abstractmethod
    def of_rows(self, batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
        """The same for the rows of a table."""

    @abstractmethod
    def open(self, sink: Sink) -> FileWriter:
        """Starts a file that takes those pieces."""


class _TFRecord(Target):
    container = "tfrecord"
    codecs: tuple[str, ...] = ("gzip", "zlib")

    def pieces(self, reader: Reader) -> Iterator[Chunk]:
        if reader.options.changes_features:
            return reader.decode(self._fitting(_projected), label="Converting")
        if self._required:
            whole = self._fitting(lambda _, chunk: chunk)
            return map(standing_alone, reader.decode(whole, label="Converting"))
        return map(standing_alone, reader.chunks(label="Converting"))

    def of_rows(self, batches: Iterator[pa.RecordBatch]) -> Iterator[Chunk]:
        encoder, first = TableEncoder(Encoder(sequence=False), sequence=False), 0
        for batch in batches:
            try:
                yield encoder.encode(batch)
            except BadRecord as bad:
                raise DataError(f"row {first + bad.args[0]:,}: {bad.args[1]}.") from None
            first += len(batch)

    def open(self, sink: Sink) -> FileWriter:
        return RecordFiles(None if self._codec == "auto" else self._codec, self.container)(sink)


class _ArrayRecord(_TFRecord):
    container, codecs = "array_record", ()


def standing_alone(chunk: Chunk) -> Chunk:
    """Paddle samples mean nothing without their file's header, so they become Examples."""
    if chunk.place(0)[0].header is None:
        return chunk
    try:
        return _projected(named_type("paddle", None, Reading(strict=True)), chunk)
    except BadRecord as bad:
        raise error_at(chunk, *bad.args) from None


def _projected(record_type: RecordType, chunk: Chunk) -> Chunk:
    if not isinstance(record_type, FeatureType):
        raise UsageError(
            f"--select cannot take fields out of {record_type.name} records, nor can --exclude or"
            " --with-source change them. Convert them to a table, such as Parquet."
        )
    return record_type.decoder.project(record_type.examples(chunk))


class _JsonLines(Target):
    def pieces(self, reader: Reader) -> Iterator[pa.Array]:
        return reader.decode(self._fitting(_exact_lines), label="Converting")

    def of_rows(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Array]:
        return map(json_lines, batches)

    def open(self, sink: Sink) -> FileWriter:
        return TextSink(sink, gzip=self._codec == "gzip")


def _exact_lines(record_type: RecordType, chunk: Chunk) -> pa.Array:
    if isinstance(record_type, FeatureType):
        return split_lines(record_type.decoder.exact_json(record_type.examples(chunk)))
    assert isinstance(record_type, StructType)
    return json_lines(record_type.batch(chunk))


class _Typed(Target):
    def __init__(self, writing: Writing, find_layout: Callable[[], Layout]) -> None:
        super().__init__(writing, find_layout)
        self.layout = self._layout = self._required or find_layout()

    def pieces(self, reader: Reader) -> Iterator[Any]:
        layout = self._layout
        return self.of_rows(
            reader.decode(layout.batch, columns=len(layout.schema), label="Converting")
        )

    def of_rows(self, batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
        return batches


class _Parquet(_Typed):
    def open(self, sink: Sink) -> FileWriter:
        codec = "snappy" if self._codec == "auto" else self._codec or "none"
        return ParquetSink(sink, self._layout.schema, codec)


class _Arrow(_Typed):
    codecs = ()

    def open(self, sink: Sink) -> FileWriter:
        return ArrowSink(sink, self._layout.schema)


class _Csv(_Typed):
    def __init__(self, writing: Writing, find_layout: Callable[[], Layout]) -> None:
        super().__init__(writing, find_layout)
        self._text = CsvText(self._layout.schema, escape_formulas=writing.escape_formulas)

    def of_rows(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Array]:
        return map(self._text.lines, batches)

    def open(self, sink: Sink) -> FileWriter:
        file = TextSink(sink, gzip=self._codec == "gzip")
        file.write(self._text.header())
        return file


TARGETS: dict[str, type[Target]] = {
    "tfrecord": _TFRecord,
    "parquet": _Parquet,
    "arrow": _Arrow,
    "jsonl": _JsonLines,
    "csv": _Csv,
    "array_record": _ArrayRecord,
}


def choose_codec(form: str, compression: str | None, path: str) -> str | None:
    codec = choose_compression(compression, path)
    if codec and codec not in TARGETS[form].codecs:
        raise UsageError(f"{form} files cannot be written with {codec} compression.")
    return "auto" if codec is None and compression == "auto" else codec
