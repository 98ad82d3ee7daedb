"""Converts the rows of a table, such as `scalars`, to a file or a shard set."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tfrkit._framing.shards import write_evenly
from tfrkit._tools.convert.condition import RowCondition
from tfrkit._tools.convert.subset import Choice

if TYPE_CHECKING:
    import pyarrow as pa

    from tfrkit._dataset.named_tables import Table
    from tfrkit._storage.outputs import Output
    from tfrkit._tools.convert.subset import Subset
    from tfrkit._tools.convert.targets import Target, Writing


def write_table(
    table: Table,
    output: Output,
    kind: type[Target],
    writing: Writing,
    subset: Subset,
    connection: Any,
) -> int:
    """Gives the number of rows. A shard set takes two passes. `connection` serves `where`."""
    where = subset.where
    condition = None if where is None else RowCondition(where, connection, table.schema)

    def kept() -> Iterator[pa.RecordBatch]:
        choice = Choice(subset)
        for batch in table.batches():
            chosen = choice.among(len(batch), condition.mask(batch) if condition else None)
            if chosen.any():
                yield batch if chosen.all() else batch.filter(chosen)
            if choice.has_ended:
                return

    target = kind(writing, lambda: table)  # type: ignore[arg-type, return-value]
    return sum(
        write_evenly(target.of_rows(kept()), output, target.open, lambda: sum(map(len, kept())))
    )
