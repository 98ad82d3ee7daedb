"""The runs and tags of a TensorBoard log, for `tfr schema`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfrkit._cli.layout import one_line, table
from tfrkit._errors import counted
from tfrkit._records.base import StructType
from tfrkit._schema.schema import span_text

if TYPE_CHECKING:
    from tfrkit._dataset.named_tables.tags import Runs
    from tfrkit._dataset.reader import Reader


def with_runs(reader: Reader) -> tuple[Reader, Runs | None]:
    """For a log: a reader that takes files which are still being written, and what it holds."""
    # By name first, since even the first record may not be whole yet.
    is_named = any("tfevents" in file.name for file in reader.inputs.files)
    if not is_named and reader.record_type().name != "event":
        return reader, None
    from tfrkit._dataset.named_tables.logs import Logs
    from tfrkit._dataset.named_tables.tags import find_tags

    reader.make_replayable()
    logs = Logs(reader)
    if logs.reader.record_type().name != "event":
        return reader, None
    reader = reader.but(parts=logs.reader.parts, source=logs.reader.source)
    if isinstance(record_type := reader.record_type(), StructType):
        record_type.arrow_schema()  # A pattern may match a column, and is then no mistake.
    return reader, find_tags(logs)


def run_lines(runs: Runs) -> Iterator[str]:
    rows = [
        [
            one_line(run),
            one_line(name),
            one_line(tag.kind),
            f"{tag.values:,}",
            span_text(tag.first_step, tag.last_step) or "",
        ]
        for run, tags in runs.items()
        for name, tag in tags.items()
    ]
    yield ""
    yield f"{counted(len(runs), 'run')} with {counted(len({row[1] for row in rows}), 'tag')}"
    if rows:
        yield from table([["run", "tag", "kind", "values", "steps"], *rows], "<<<>>")
        yield from ("", "`tfr sql` and --table read them as the tables scalars and hparams.")
