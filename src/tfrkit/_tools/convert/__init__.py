"""Converts between records, tables and the folders of datasets, and cuts subsets."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tfrkit._dataset.decoding import Decoding
from tfrkit._dataset.named_tables import RECORDS, open_table
from tfrkit._dataset.options import Options, ReadingKeywords, parse_share
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._dataset.renaming import parse_renames
from tfrkit._dataset.source_columns import tell_of_folders_left_out
from tfrkit._errors import Fault, UsageError
from tfrkit._framing.output_names import choose_compression, choose_format
from tfrkit._schema.schema import Schema
from tfrkit._schema.schema_file import given_schema
from tfrkit._storage.outputs import Output
from tfrkit._tools.convert.condition import Condition
from tfrkit._tools.convert.folders import FOLDER_TARGETS, refuse_folder_keywords
from tfrkit._tools.convert.from_table import write_table
from tfrkit._tools.convert.subset import Input, Subset
from tfrkit._tools.convert.targets import TARGETS, Writing, choose_codec
from tfrkit._tools.convert.to_files import write_files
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
    dedupe: str | Iterable[str] | None = None,
    rename: Mapping[str, str] | Iterable[str] | None = None,
    escape_formulas: bool = True,
    name: str | None = None,
    fps: float | None = None,
    spark: Any = None,
    table: str = RECORDS,
    overwrite: bool = False,
    **reading: Unpack[ReadingKeywords],
) -> ConvertReport:
    """Writes records or a table in another format, or a part of them.

    Args:
        paths: What `tfrkit.open` takes, or Parquet, Arrow, JSON Lines or CSV files.
        out: A file, `OUT@N` for even shards in input order, `-` for standard output, or a folder.
        to: `tfrecord`, `array_record`, `parquet`, `arrow`, `jsonl` or `csv`; by default, from
            `out`'s suffix. `tfds`, `lerobot` and `lerobot-v2.1` are folders.
        compression: `auto`, `none`, `gzip` or `zlib`.
        schema: A schema, or a file from `tfr schema --json`. It saves the first pass.
        skip: Leaves out this many records at the start of the input.
        where: Keeps the records for which this DuckDB condition is true.
        sample: Keeps each record with this chance, such as `0.1` or `"10%"`.
        seed: Fixes the sample.
        limit: Keeps at most this many of the records that are left.
        invert: Writes exactly the records that the call would otherwise leave out.
        dedupe: Keeps the first of the records that agree in these features; `"*"` is all.
        rename: New names by old ones, or texts `OLD=NEW`. Other keywords take the old names.
        escape_formulas: In CSV, puts `'` before text that a spreadsheet would run.
        name: The name of a dataset that is written as a folder.
        fps: Steps a second, for LeRobot, where the data has no rate.
        spark: A SparkSession or a master URL, to do the work on a cluster.
        table: What a row is: one of the tables of `Dataset.table`.
        overwrite: Replaces an output that exists.
        reading: The keywords of `tfrkit.open`.
    """
    options = Options(**reading, renames=parse_renames(rename))
    share = None if sample is None else parse_share("sample", sample)
    keys = (dedupe,) if isinstance(dedupe, str) else tuple(dedupe or ())
    subset = Subset(skip, where, keys, share, seed, limit, invert)
    known = given_schema(schema)
    # A condition sees a table's other columns too.
    opening = options.unselected if table == RECORDS and (where is not None or keys) else options
    if table != RECORDS and (keys or options.renames):
        raise UsageError("--table takes neither --dedupe nor --rename. `tfr sql -o` does both.")
    if table != RECORDS and (to in FOLDER_TARGETS or spark is not None):
        raise UsageError("--table writes files, and does so without --spark.")
    with ExitStack() as stack:
        connection = None if where is None else stack.enter_context(connected())

        def source_of(reader: Reader, *, is_read_again: bool) -> Input:
            if where is not None or keys or is_read_again:
                reader.make_replayable()
            if not options.with_source:
                tell_of_folders_left_out(reader.inputs.shards)
            asked = replace(options, source_kinds=reader.options.source_kinds)
            reader = reader.but(options=asked, decoding=Decoding(asked))
            condition = None if where is None else Condition(where, connection, reader, known)
            if keys:
                from tfrkit._tools.convert.dedupe import Firsts

                return Input(reader, subset, Firsts(reader, subset, condition, stack))
            return Input(reader, subset, condition)

        if to in FOLDER_TARGETS:
            from tfrkit._tools.convert.to_folder import open_splits, write_folder

            options.refuse(("with_source",), f"--to {to} writes the declared features")
            _check_folder_keywords(to, compression, has_schema=known is not None and where is None)
            source = source_of(open_splits(paths, opening), is_read_again=True)
            records, written = write_folder(
                source, out, to, name=name, fps=fps, overwrite=overwrite, spark=spark
            )
            return ConvertReport(records, tuple(written), tuple(source.reader.damage))

        refuse_folder_keywords(name, fps)
        whole = open_reader(paths, opening)
        output = stack.enter_context(
            Output(
                out,
                overwrite=overwrite,
                storage_options=options.storage_options,
                inputs=whole.inputs.files,
            )
        )
        form = choose_format(to, output.path, [*TARGETS, *FOLDER_TARGETS])
        writing = Writing(
            choose_codec(form, compression, output.path), escape_formulas, known is not None
        )
        if table == RECORDS:
            source = source_of(whole, is_read_again=bool(output.shard_count))
            records = write_files(source, output, TARGETS[form], writing, known, spark)
        else:
            whole.make_replayable()
            rows = open_table(whole, table, known)
            records = write_table(rows, output, TARGETS[form], writing, subset, connection)
    return ConvertReport(records, output.paths, tuple(whole.damage))


def _check_folder_keywords(to: str, compression: str | None, *, has_schema: bool) -> None:
    if choose_compression(compression, ""):
        raise UsageError(f"{to} folders cannot be written with {compression} compression.")
    if has_schema:
        raise UsageError(f"--to {to} finds the features itself: --schema serves only --where.")
