"""Runs a query over a dataset."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tfrkit._dataset.named_tables import RECORDS, TABLES, Table, open_table
from tfrkit._errors import UsageError, import_extra
from tfrkit._tools.duck import connected, sql_names, translating

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._schema.schema import Schema

# Others install extensions, overwrite files, or change a database that ends with the command.
_STATEMENTS = ("SELECT", "EXPLAIN", "CREATE", "INSERT", "PRAGMA", "CALL", "MULTI")
# Arrow would give these in DuckDB's own encoding, or only in part.
_SHOWN_AS_TEXT = ("bignum", "bit", "interval", "time with time zone", "union", "varint")


def run_query(
    query: str, reader: Reader, schema: Schema | None
) -> Generator[pa.RecordBatch, None, None]:
    """The last statement's rows, in at least one batch unless it has no result."""
    with connected() as connection, translating("the query"):
        *earlier, last = _checked_statements(connection, query)
        # A query may scan a table more than once.
        reader.make_replayable()
        tables = _Tables(connection, reader, schema)
        words = set(re.findall(r"\w+", query.lower()))
        if RECORDS in words or words.isdisjoint(TABLES):  # As `SHOW TABLES` is.
            tables.register(RECORDS)
        with tables.raising_own_errors():
            for statement in earlier:
                tables.run(connection.execute, statement)
            if (relation := tables.run(connection.sql, last)) is None:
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


def _checked_statements(connection: Any, query: str) -> list[Any]:
    statements: list[Any] = connection.extract_statements(query)
    if not statements:
        raise UsageError("the query is empty.")
    for statement in statements:
        try:
            is_allowed = statement.type.name in _STATEMENTS
        except ValueError:  # A type that DuckDB has no Python name for.
            is_allowed = False
        if not is_allowed:
            raise UsageError(f"this kind of statement is not run: {statement.query.strip()}")
    return statements


class _Tables:
    """Makes a table when DuckDB misses it, since that may take a pass or be impossible."""

    def __init__(self, connection: Any, reader: Reader, schema: Schema | None) -> None:
        self._connection, self._reader, self._schema = connection, reader, schema
        self._made: dict[str, _Scanned] = {}

    def register(self, name: str) -> None:
        table = open_table(self._reader, name, self._schema if name == RECORDS else None)
        self._made[name] = _Scanned(table)
        self._connection.register(name, self._made[name])

    def run(self, method: Callable[[Any], Any], statement: Any) -> Any:
        """A statement that misses a table has changed nothing, so it can be tried again."""
        while True:
            try:
                return method(statement)
            except import_extra("duckdb", "sql").CatalogException as error:
                missed = re.search(r"Table with name \W?(\w+)\W? does not exist", str(error))
                if not missed or (name := missed[1].lower()) not in TABLES or name in self._made:
                    raise
            self.register(name)

    @contextmanager
    def raising_own_errors(self) -> Iterator[None]:
        """DuckDB passes on only the text of an error in a scan."""
        try:
            yield
        except Exception:
            for table in self._made.values():
                if table.failure:
                    raise table.failure from None
            raise


class _Scanned:
    """A table that reads the dataset again for each scan."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._schema = pa.schema(zip(sql_names(table.schema), table.schema.types, strict=True))
        self.failure: Exception | None = None

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        stream = pa.RecordBatchReader.from_batches(self._schema, self._scan())
        return stream.__arrow_c_stream__(requested_schema)

    def _scan(self) -> Iterator[pa.RecordBatch]:
        try:
            for batch in self._table.batches():
                yield pa.RecordBatch.from_arrays(batch.columns, schema=self._schema)
        except Exception as error:
            self.failure = error
            raise
