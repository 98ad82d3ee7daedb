"""Converts between TFRecord, Parquet, Arrow, JSON Lines and CSV, and cuts subsets."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tfrkit._dataset.batches import file_layout
from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.options import Options, ReadingKeywords, parse_share
from tfrkit._dataset.reader import open_reader
from tfrkit._errors import Fault, UsageError
from tfrkit._framing.output_names import choose_compression, choose_format
from tfrkit._framing.shards import write_evenly
from tfrkit._schema.schema import Schema
from tfrkit._schema.schema_file import read_schema
from tfrkit._storage.outputs import Output
from tfrkit._tools.convert.condition import Condition
from tfrkit._tools.convert.subset import Subset, SubsetChunks
from tfrkit._tools.convert.targets import TARGETS, Writing
from tfrkit._tools.duck import connected

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from tfrkit._storage.inputs import Paths


@dataclass(frozen=True)
class ConvertReport:
    """How many records were written, to which files, and what damage was passed over."""

    records: int
    paths: tuple[str, ...]
    faults: tuple[Fault, ...]


def convert(
    paths: Paths,
    out: str | os.PathLike[str],
    *,
    to: str | None = None,
    compression: str | None = "auto",
    schema: Schema | str | os.PathLike[str] | None = None,
    skip: int = 0,
    where: str | None = None,
    sample: float | str | None = None,
    seed: int = 0,
    limit: int | None = None,
    invert: bool = False,
    escape_formulas: bool = True,
    overwrite: bool = False,
    **reading: Unpack[ReadingKeywords],
) -> ConvertReport:
    """Writes records or a table in another format, or a part of them.

    Args:
        paths: What `tfrkit.open` takes, or Parquet, Arrow, JSON Lines or CSV files.
        out: A file, `OUT@N` for even shards in input order, or `-` for standard output.
        to: `tfrecord`, `array_record`, `parquet`, `arrow`, `jsonl` or `csv`; by default, from
            `out`'s suffix.
        compression: `auto`, `none`, `gzip` or `zlib`.
        schema: A schema, or a file from `tfr schema --json`. It saves the first pass.
        skip: Leaves out this many records at the start of the input.
        where: Keeps the records for which this DuckDB condition is true.
        sample: Keeps each record with this chance, such as `0.1` or `"10%"`.
        seed: Fixes the sample.
        limit: Keeps at most this many of the records that are left.
        invert: Writes exactly the records that the call would otherwise leave out.
        escape_formulas: In CSV, puts `'` before text that a spreadsheet would run.
        overwrite: Replaces an output that exists.
        reading: The keywords of `tfrkit.open`.
    """
    options = Options(**reading)
    share = None if sample is None else parse_share("sample", sample)
    subset = Subset(skip, where, share, seed, limit, invert)
    known = schema if schema is None or isinstance(schema, Schema) else read_schema(schema)
    # A condition sees a table's other columns too.
    whole = open_reader(paths, options if where is None else replace(options, select=None))
    with ExitStack() as stack:
        output = stack.enter_context(
            Output(
                out,
                overwrite=overwrite,
                storage_options=options.storage_options,
                inputs=whole.inputs.files,
            )
        )
        form = choose_format(to, output.path, list(TARGETS))
        codec = _codec(form, compression, output.path)
        connection = None if where is None else stack.enter_context(connected())

        if where is not None or output.shard_count:
            whole.make_replayable()
        whole = whole.but(options=options, decoding=Decoding(options))
        if subset.is_window:
            whole = whole.window(skip, limit)
        # From the whole input, so that both sides of a split get the same columns.
        target = TARGETS[form](
            Writing(codec, escape_formulas, lambda: file_layout(whole, known), known is not None)
        )
        condition = None if where is None else Condition(where, connection, whole, known)
        kept = SubsetChunks(whole.source, subset, condition)
        reader = whole if subset.is_window else whole.but(source=kept)
        counts = write_evenly(target.pieces(reader), output, target.open, reader.count)
        if sum(counts) and options.select:
            _check_some_selected(whole.decoding, options.select)
    return ConvertReport(sum(counts), output.paths, tuple(reader.damage))


def _check_some_selected(decoding: Decoding, patterns: Iterable[str]) -> None:
    if decoding.selection and set(decoding.selection.unmatched()) >= set(patterns):
        listed = ", ".join(map(repr, patterns))
        raise UsageError(f"--select {listed} matches nothing, so every record would be empty.")


def _codec(form: str, compression: str | None, path: str) -> str | None:
    codec = choose_compression(compression, path)
    if codec and codec not in TARGETS[form].codecs:
        raise UsageError(f"{form} files cannot be written with {codec} compression.")
    return "auto" if codec is None and compression == "auto" else codec
