"""Record types whose records also have the columns that say where they came from."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tfrkit._dataset.source_columns import SourceColumns
from tfrkit._errors import UsageError
from tfrkit._native import BadRecord, Chunk, Encoder
from tfrkit._parse.spec import no_features
from tfrkit._records.base import FeatureType, PathColumns, PathType, RecordType, StructType
from tfrkit._records.example import Example, SequenceExample
from tfrkit._records.messages.paths import FlatColumns

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tfrkit._records.base import Printing, Row, Wanted


def with_source(plain: RecordType, columns: SourceColumns) -> RecordType:
    if isinstance(plain, FeatureType):
        return _Features(plain, columns)
    assert isinstance(plain, StructType)
    return _Struct(plain, columns)


class _Around(RecordType):
    def __init__(self, plain: Any, columns: SourceColumns) -> None:
        super().__init__(plain.reading)
        self.name, self.plain, self._columns = plain.name, plain, columns

    def check(self, chunk: Chunk) -> None:
        self.plain.check(chunk)

    def unknown_field(self) -> Any:
        return self.plain.unknown_field()


class _Features(_Around, FeatureType):
    """Protobuf merges messages that are joined, so the columns are an Example before each payload.

    A feature that the record has too comes later, and wins.
    """

    def __init__(self, plain: FeatureType, columns: SourceColumns) -> None:
        super().__init__(plain, columns)
        self.sequence = plain.sequence
        self._merged = (SequenceExample if plain.sequence else Example)(plain.reading)
        self.decoder = self._merged.decoder
        self._has_looked = False

    def examples(self, chunk: Chunk) -> Chunk:
        own: Chunk = self.plain.examples(chunk)
        if own and not self._has_looked:
            self._has_looked = True
            self._columns.beside(
                [each.name for each in self.decoder.survey(own) if not each.is_list]
            )
        if not (own and self._columns.is_integer):
            return own
        columns = pa.record_batch(self._columns.arrays(chunk), list(self._columns.is_integer))
        heads = Encoder(sequence=False).encode_arrow(columns, [False] * columns.num_columns)
        return chunk.with_payloads(list(map(bytes.__add__, heads.payloads(), own.payloads())))

    def lines(self, chunk: Chunk, printing: Printing) -> bytes | memoryview:
        return self._merged.lines(self.examples(chunk), printing)

    def rows(self, chunk: Chunk) -> Iterable[Row]:
        return self._merged.rows(self.examples(chunk))

    def unknown_field(self) -> Any:
        return self._merged.unknown_field() or self.plain.unknown_field()


class _Struct(_Around, PathType):
    @cached_property
    def _added(self) -> SourceColumns:
        return self._columns.beside(self.plain.arrow_schema().names)

    def arrow_schema(self) -> pa.Schema:
        return pa.schema([*self.plain.arrow_schema(), *self._added.fields()])

    def batch(self, chunk: Chunk) -> pa.RecordBatch:
        batch = self.plain.batch(chunk)
        schema = pa.schema([*batch.schema, *self._added.fields()])
        return pa.record_batch([*batch.columns, *self._added.arrays(chunk)], schema=schema)

    def rows(self, chunk: Chunk) -> Iterable[Row]:
        return map(dict.__or__, self.plain.rows(chunk), self._sources(chunk))

    def lines(self, chunk: Chunk, printing: Printing) -> bytes:
        if printing.text or printing.flat:  # A record may then have any number of lines.
            texts = [self._printed(chunk, index, printing) for index in range(len(chunk))]
        else:
            texts = bytes(self.plain.lines(chunk, printing)).splitlines(keepends=True)
        tag = _commented if printing.text else _with_members
        return b"".join(map(tag, texts, self._sources(chunk)))

    def path_columns(self, chunk: Chunk, wanted: Wanted) -> PathColumns:
        if not isinstance(self.plain, PathType):
            raise no_features(self.name)
        lists = self._added.lists(chunk)
        columns = {
            path: _as_column(path, lists[path], dtype, is_integer=self._added.is_integer[path])
            for path, dtype in wanted
            if path in lists
        }
        if own := tuple(pair for pair in wanted if pair[0] not in lists):
            found = self.plain.path_columns(chunk, own)
            for at, (path, _) in enumerate(own):
                columns[path] = found.values(at), found.row_splits(at)
        return FlatColumns([columns[path] for path, _ in wanted])

    def _sources(self, chunk: Chunk) -> list[Row]:
        lists = self._added.lists(chunk).items()
        return [{name: values[at] for name, values in lists} for at in range(len(chunk))]

    def _printed(self, chunk: Chunk, index: int, printing: Printing) -> bytes:
        try:
            return bytes(self.plain.lines(chunk[index : index + 1], printing))
        except BadRecord as bad:
            raise type(bad)(index, bad.args[1]) from None


def _commented(text: bytes, source: Row) -> bytes:
    """The message has no such fields, and the text must still parse as one."""
    comments = (
        f"# {json.dumps(name)[1:-1]}: {json.dumps(value)}\n" for name, value in source.items()
    )
    return "".join(comments).encode() + text


def _with_members(lines: bytes, source: Row) -> bytes:
    """A line that is no object goes under `value`."""
    members = json.dumps(source, ensure_ascii=False, separators=(",", ":"))[1:-1].encode()
    owns = (line[1:-1] if line[:1] == b"{" else b'"value":' + line for line in lines.splitlines())
    return b"".join(b"{%b}\n" % b",".join(filter(None, (members, own))) for own in owns)


def _as_column(
    name: str, values: list[Any], dtype: np.dtype[Any], *, is_integer: bool
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    if dtype != (np.int64 if is_integer else object):
        raise UsageError(f"{name!r} holds {'int64' if is_integer else 'bytes'}, not {dtype}.")
    is_present = np.array([value is not None for value in values], bool)
    present = [value if is_integer else value.encode() for value in values if value is not None]
    splits = np.append(0, is_present.cumsum()).astype(np.int32)
    return np.array(present, dtype), splits
