"""`records`: a row for each record."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from tfrkit._dataset.batches import file_layout
from tfrkit._dataset.named_tables import Table

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._schema.schema import Schema


def table_of(reader: Reader, schema: Schema | None = None) -> Table:
    layout = file_layout(reader, schema)
    return Table(layout.schema, partial(reader.decode, layout.batch, columns=len(layout.schema)))
