"""The tables that a dataset can be read as: a row for each record, scalar, run or step."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfrkit._dataset.options import check_choice
from tfrkit._errors import UsageError

if TYPE_CHECKING:
    import pyarrow as pa

    from tfrkit._dataset.reader import Reader
    from tfrkit._schema.schema import Schema

RECORDS = "records"
# Each table's module has `table_of(reader)`, and lies in the layer that knows its data.
TABLES = {
    RECORDS: "tfrkit._dataset.named_tables.records",
    "scalars": "tfrkit._dataset.named_tables.scalars",
    "hparams": "tfrkit._dataset.named_tables.hparams",
    "steps": "tfrkit.tfds._step_table",
}


@dataclass(frozen=True)
class Table:
    """Each call of `batches` is a new pass."""

    schema: pa.Schema
    batches: Callable[[], Iterator[pa.RecordBatch]]

    def head(self, rows: int | None) -> Iterator[pa.RecordBatch]:
        """At most that many rows. It reads no further."""
        for batch in self.batches():
            yield batch[:rows]
            if rows is not None and (rows := rows - len(batch)) <= 0:
                return


def open_table(reader: Reader, name: str, schema: Schema | None = None) -> Table:
    """It may make a first pass. A `schema` saves that of `records`."""
    check_choice("table", name, tuple(TABLES))
    if schema is not None and name != RECORDS:
        raise UsageError(f"--schema describes records, and not the table {name}.")
    table_of: Callable[..., Table] = importlib.import_module(TABLES[name]).table_of
    return table_of(reader) if schema is None else table_of(reader, schema)
