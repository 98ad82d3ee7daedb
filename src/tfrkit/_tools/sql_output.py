"""Writes a query's result in any format of `convert`."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import Any

import pyarrow as pa

from tfrkit._dataset.named_tables import Table
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._errors import DataError, UsageError
from tfrkit._framing.output_names import choose_format
from tfrkit._storage.base import naming, slashed
from tfrkit._storage.outputs import Output
from tfrkit._tools.convert import convert
from tfrkit._tools.convert.folders import FOLDER_TARGETS, refuse_folder_keywords
from tfrkit._tools.convert.from_table import write_table
from tfrkit._tools.convert.subset import Input, Subset
from tfrkit._tools.convert.targets import TARGETS, Writing, choose_codec
from tfrkit._tools.convert.to_files import write_files
from tfrkit._tools.duck import sql_names

# These take the columns as they are. The others hold records, in which a null is no feature.
_TABLES = ("parquet", "arrow", "csv")
_ALL = Subset(0, None, (), None, 0, None, False)


def write_result(
    batches: Iterator[pa.RecordBatch],
    source: Reader,
    out: str,
    *,
    to: str | None,
    overwrite: bool,
    **folder: Any,
) -> None:
    """`batches` come from `run_query` over `source`. `folder` has `name` and `fps`."""
    storage = source.options.storage_options
    with ExitStack() as stack:
        if to in FOLDER_TARGETS:
            path = _spooled(_table(batches, to), stack)
            convert(path, out, to=to, overwrite=overwrite, storage_options=storage, **folder)
            return
        refuse_folder_keywords(**folder)
        output = stack.enter_context(
            Output(out, overwrite=overwrite, storage_options=storage, inputs=source.inputs.files)
        )
        form = choose_format(to, output.path, [*TARGETS, *FOLDER_TARGETS])
        writing = Writing(choose_codec(form, "auto", output.path), True, False)
        table = _table(batches, form)
        if form not in _TABLES:
            records = Input(open_reader(_spooled(table, stack), Options()), _ALL, None)
            write_files(records, output, TARGETS[form], writing, None, None)
            return
        if output.shard_count:
            path = _spooled(table, stack)
            table = Table(table.schema, lambda: iter(pa.ipc.open_stream(pa.OSFile(path))))
        write_table(table, output, TARGETS[form], writing, _ALL, None)


def _table(batches: Iterator[pa.RecordBatch], form: str) -> Table:
    """It has one pass. Columns of one name are numbered, as they are for a query."""
    if (first := next(batches, None)) is None:
        raise UsageError("the query has no result to write.")
    types = [_as_cell(each) if form == "csv" else each for each in first.schema.types]
    schema = pa.schema(zip(sql_names(first.schema), types, strict=True))
    named = (pa.record_batch(batch.columns, schema=schema) for batch in chain([first], batches))
    return Table(schema, lambda: named)


def _as_cell(given: pa.DataType) -> pa.DataType:
    is_text = pa.types.is_temporal(given) or pa.types.is_dictionary(given)
    return pa.string() if is_text or given == pa.large_string() else given


def _spooled(table: Table, stack: ExitStack) -> str:
    """So that the query is run once, however many passes the writing takes."""
    with naming(f"a temporary file in {tempfile.gettempdir()} (set by TMPDIR)"):
        # An error may keep the file open, when Windows would hide it behind another.
        scratch = tempfile.TemporaryDirectory(prefix="tfrkit-", ignore_cleanup_errors=True)
        folder = stack.enter_context(scratch)
        path = slashed(os.path.join(folder, "result.arrow"))
        with open(path, "wb") as file, pa.ipc.new_stream(file, table.schema) as stream:
            for batch in table.batches():
                stream.write_batch(batch)

    @stack.push
    def blame_result(kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, DataError) and error.path == path:
            raise DataError(str(error).replace(path, "the query's result")) from None

    return path
