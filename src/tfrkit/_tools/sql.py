"""Runs a query over a dataset."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tfrkit._dataset.batches import file_layout
from tfrkit._errors import UsageError
from tfrkit._tools.duck import connected, sql_names, translating

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._schema.schema import Schema
    from tfrkit._tables.layout import Layout

# Others install extensions, overwrite files, or change a database that ends with the command.
_STATEMENTS = ("SELECT", "EXPLAIN", "CREATE", "INSERT", "PRAGMA", "CALL", "MULTI")
# Arrow would give these in DuckDB's own encoding, or only in part.
_SHOWN_AS_TEXT = ("bignum", "bit", "interval", "time with time zone", "union", "varint")


def run_query(
    query: str, reader: Reader, schema: Schema | None
) -> Generator[pa.RecordBatch, None, None]:
    """The last statement's rows, in at least one batch unless it has no result."""
    with connected() as connection, translating("the query"):
        _check_statements(connection, query)
        # A query may scan the table more than once.
        reader.make_replayable()
        records = _Records(reader, file_layout(reader, schema))
        connection.register("records", records)
        with records.raising_own_errors():
            if (relation := connection.sql(query)) is None:
                return
            with pa.RecordBatchReader.from_stream(_showable(relation)) as rows:
                empty = [pa.nulls(0, each) for each in rows.schema.types]
                yield pa.RecordBatch.from_arrays(empty, schema=rows.schema)
                yield from rows


def _showable(relation: Any) -> Any:
    casts = ["::VARCHAR" if each.id in _SHOWN_AS_TEXT else "" for each in relation.types]
    if not any(casts):
        return relation
    names = (name.replace('"', '""') for name in relation.columns)
    columns = enumerate(zip(casts, names, strict=True), 1)
    return relation.project(", ".join(f'#{at}{cast} AS "{name}"' for at, (cast, name) in columns))


def _check_statements(connection: Any, query: str) -> None:
    statements = connection.extract_statements(query)
    if not statements:
        raise UsageError("the query is empty.")
    for statement in statements:
        try:
            is_allowed = statement.type.name in _STATEMENTS
        except ValueError:  # A type that DuckDB has no Python name for.
            is_allowed = False
        if not is_allowed:
            raise UsageError(f"this kind of statement is not run: {statement.query.strip()}")


class _Records:
    """A table that reads the dataset again for each scan."""

    def __init__(self, reader: Reader, layout: Layout) -> None:
        self._reader = reader
        self._layout = layout
        names = sql_names(layout.schema)
        self._schema = pa.schema(zip(names, layout.schema.types, strict=True))
        self._failure: Exception | None = None

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        stream = pa.RecordBatchReader.from_batches(self._schema, self._scan())
        return stream.__arrow_c_stream__(requested_schema)

    @contextmanager
    def raising_own_errors(self) -> Iterator[None]:
        """DuckDB passes on only the text of an error in a scan."""
        try:
            yield
        except Exception:
            if self._failure:
                raise self._failure from None
            raise

    def _scan(self) -> Iterator[pa.RecordBatch]:
        try:
            for batch in self._reader.decode(self._layout.batch, columns=len(self._schema)):
                yield pa.RecordBatch.from_arrays(batch.columns, schema=self._schema)
        except Exception as error:
            self._failure = error
            raise
