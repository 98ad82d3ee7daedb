"""`scalars`: a row for each scalar of a TensorBoard log, in the old style or as a tensor."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from tfrkit._dataset.named_tables import Table
from tfrkit._dataset.named_tables.logs import PLUGIN_NAME, Logs, Summaries, owners_of
from tfrkit._records.arrow_buffers import from_numpy, from_texts
from tfrkit._records.event_scalars import scalars_of

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader

_COLUMNS = {
    "run": pa.string(),
    "tag": pa.string(),
    "step": pa.int64(),
    "wall_time": pa.float64(),
    "value": pa.float64(),
}


def table_of(reader: Reader) -> Table:
    logs = Logs.for_table(reader, "scalars")
    sources = logs.sources.beside(_COLUMNS)
    schema = pa.schema([*_COLUMNS.items(), *sources.fields()])

    def rows(found: Summaries) -> tuple[str, list[str], pa.RecordBatch]:
        lists = scalars_of(found.events)
        owners, (tags, values) = from_numpy(owners_of(lists)), lists.values.flatten()
        columns = [
            pa.repeat(from_texts([found.run])[0], len(owners)),
            tags,
            found.events["step"].take(owners),
            found.events["wall_time"].take(owners),
            values,
            *(array.take(owners) for array in sources.arrays(found.chunk)),
        ]
        return found.run, _foreign_tags(found), pa.record_batch(columns, schema=schema)

    def batches() -> Iterator[pa.RecordBatch]:
        # A writer may name a tag's plugin only in its first event.
        foreign: defaultdict[str, set[str]] = defaultdict(set)
        for run, others, batch in logs.read(["simple_value", "tensor", PLUGIN_NAME], rows):
            foreign[run].update(others)
            is_whole = not foreign[run] and reader.decoding.selection is None
            tags = [] if is_whole else batch["tag"].unique().to_pylist()
            kept = [tag for tag in tags if tag not in foreign[run] and logs.is_selected(tag)]
            if len(kept) == len(tags):
                yield batch
            elif kept:
                yield batch.filter(pc.is_in(batch["tag"], from_texts(kept)))

    return Table(schema, batches)


def _foreign_tags(found: Summaries) -> list[str]:
    """Other plugins write single numbers too: that of hyperparameters writes a 0."""
    plugins = found.values(PLUGIN_NAME)
    others = set(plugins.unique().to_pylist()) - {None, "", "scalars"}
    if not others:
        return []
    tags: list[str] = (
        found.tags().filter(pc.is_in(plugins, from_texts([*others]))).unique().to_pylist()
    )
    return tags
