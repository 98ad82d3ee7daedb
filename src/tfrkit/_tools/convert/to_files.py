"""Converts to a file or a shard set."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfrkit._dataset.batches import file_layout
from tfrkit._framing.shards import write_evenly
from tfrkit._tools.convert.subset import Input, check_some_selected

if TYPE_CHECKING:
    from tfrkit._dataset.reader import Reader
    from tfrkit._schema.schema import Schema
    from tfrkit._storage.outputs import Output
    from tfrkit._tables.layout import Layout
    from tfrkit._tools.convert.targets import Target, Writing

# With less input, a stop loses too little to be worth a work folder.
_LONG_BYTES = 256 << 20


def write_files(
    source: Input,
    output: Output,
    kind: type[Target],
    writing: Writing,
    schema: Schema | None,
    spark: object,
) -> int:
    """Gives the number of records."""

    def find_layout() -> Layout:
        # A pipe that this spools must be spooled for the next pass too.
        if schema is None:
            source.reader.make_replayable()
        return file_layout(source.surveyed, schema)

    target = kind(writing, find_layout)
    if spark is not None or _is_long(source.reader, output):
        from tfrkit._tools.convert.to_shards import write_shards

        return write_shards(source, output, target, spark)
    reader = source.kept
    records = sum(write_evenly(target.pieces(reader), output, target.open, reader.count))
    if records and (selection := reader.decoding.selection):
        check_some_selected(reader.options.select, selection.unmatched())
    return records


def _is_long(reader: Reader, output: Output) -> bool:
    """An old shard that is a link may lead to a disk other than the work folder's."""
    size = sum(file.size or 0 for file in reader.inputs.files)
    is_linked = any(output.store.followed(path) != path for path in output.replaced)
    return (output.shard_count or 1) > 1 and size > _LONG_BYTES and not is_linked
