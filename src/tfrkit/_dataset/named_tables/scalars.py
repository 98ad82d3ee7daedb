"""`scalars`: a row for each scalar of a TensorBoard log, in the old style or as a tensor."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfrkit._dataset.named_tables import Table
from tfrkit._dataset.named_tables.logs import PLUGIN_NAME, Logs, Summaries
from tfrkit._records.arrow_buffers import from_numpy, from_texts, to_numpy
from tfrkit._records.event_scalars import numbers_of
from tfrkit._tables.losses import Losses

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader

_PATHS = ["simple_value", "tensor", PLUGIN_NAME]
_OWN = {"scalars"}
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
    losses = Losses()

    def rows(found: Summaries) -> tuple[str, list[str], list[str], pa.RecordBatch]:
        numbers, is_scalar = numbers_of(found.lists)
        owners, tags, plugins = found.owners, found.tags(), found.values(PLUGIN_NAME)
        misshapen = []
        if not is_scalar.all():
            is_other, kept = from_numpy(~is_scalar), from_numpy(is_scalar)
            misshapen = _tags_of_plugins(tags.filter(is_other), plugins.filter(is_other), _OWN)
            owners, numbers = owners[is_scalar], numbers[is_scalar]
            tags, plugins = tags.filter(kept), plugins.filter(kept)
        columns = [
            pa.repeat(from_texts([found.run])[0], len(owners)),
            tags,
            from_numpy(to_numpy(found.events["step"], np.int64).take(owners)),
            from_numpy(to_numpy(found.events["wall_time"], np.float64).take(owners)),
            from_numpy(numbers),
            *(array.take(from_numpy(owners)) for array in sources.arrays(found.chunk)),
        ]
        # Other plugins write single numbers too: that of hyperparameters writes a 0.
        others = set(plugins.drop_null().unique().to_pylist()) - {"", *_OWN}
        foreign = _tags_of_plugins(tags, plugins, others) if others else []
        return found.run, foreign, misshapen, pa.record_batch(columns, schema=schema)

    def batches() -> Iterator[pa.RecordBatch]:
        # A writer may name a tag's plugin only in its first event.
        foreign: defaultdict[str, set[str]] = defaultdict(set)
        for run, others, misshapen, batch in logs.read(_PATHS, rows):
            for tag in filter(logs.is_selected, misshapen):
                losses.note(f"tag {tag!r}: its values that are not scalars are left out")
            foreign[run].update(others)
            is_whole = not foreign[run] and reader.decoding.selection is None
            tags = [] if is_whole else batch["tag"].unique().to_pylist()
            kept = [tag for tag in tags if tag not in foreign[run] and logs.is_selected(tag)]
            if len(kept) == len(tags):
                yield batch
            elif kept:
                yield batch.filter(pc.is_in(batch["tag"], from_texts(kept)))

    return Table(schema, batches)


def _tags_of_plugins(tags: pa.Array, plugins: pa.Array, wanted: set[str]) -> list[str]:
    found: list[str] = tags.filter(pc.is_in(plugins, from_texts([*wanted]))).unique().to_pylist()
    return found
