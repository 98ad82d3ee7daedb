"""Converts between TFRecord, Parquet, Arrow, JSON Lines and CSV, and cuts subsets."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tfrkit._dataset.batches import file_layout
from tfrkit._dataset.options import Options, ReadingKeywords, check_choice, parse_share
from tfrkit._errors import Fault, UsageError
from tfrkit._framing.sink import choose_compression, even_counts
from tfrkit._schema.schema import Schema
from tfrkit._schema.schema_file import read_schema
from tfrkit._storage.outputs import Output
from tfrkit._tables.formats import FORMATS, output_format
from tfrkit._tools.convert.condition import Condition
from tfrkit._tools.convert.subset import Subset, SubsetReader
from tfrkit._tools.convert.targets import TARGETS, Target, Writing
from tfrkit._tools.duck import connected
from tfrkit._tools.table_input import find_any, open_any

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from tfrkit._dataset.reader import Reader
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
        to: `tfrecord`, `parquet`, `arrow`, `jsonl` or `csv`; by default, from `out`'s suffix.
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
    inputs = find_any(paths, options)
    with ExitStack() as stack:
        output = stack.enter_context(
            Output(
                out,
                overwrite=overwrite,
                storage_options=options.storage_options,
                inputs=inputs.files,
            )
        )
        form = output_format(output.path) if to is None else to
        check_choice("to", form, FORMATS)
        codec = _codec(form, compression, output.path)
        connection = None if where is None else stack.enter_context(connected())

        whole = open_any(inputs, options, every_column=where is not None)
        if where is not None or output.shard_count:
            whole.make_replayable()
        if subset.is_window:
            whole = whole.window(skip, limit)
        # From the whole input, so that both sides of a split get the same columns.
        target = TARGETS[form](Writing(codec, escape_formulas, lambda: file_layout(whole, known)))
        condition = None if where is None else Condition(where, connection, whole, known)
        reader = whole if subset.is_window else SubsetReader(whole, subset, condition)
        records = _write(target.pieces(reader), target, output, _shard_sizes(reader, output))
    return ConvertReport(records, output.paths, tuple(reader.damage))


def _codec(form: str, compression: str | None, path: str) -> str | None:
    codec = choose_compression(compression, path)
    if codec and codec not in TARGETS[form].codecs:
        raise UsageError(f"{form} files cannot be written with {codec} compression.")
    return "auto" if codec is None and compression == "auto" else codec


def _shard_sizes(reader: Reader, output: Output) -> list[int]:
    """The records in each shard but the last, which takes the rest."""
    if (output.shard_count or 1) == 1:
        return []
    return even_counts(reader.count(), output.shard_count or 1)[:-1]


def _write(pieces: Iterable[Any], target: Target, output: Output, sizes: list[int]) -> int:
    shard, file, held, total = 0, target.open(output.open(0)), 0, 0
    for piece in pieces:
        total += len(piece)
        while shard < len(sizes) and held + len(piece) > sizes[shard]:
            if room := sizes[shard] - held:
                file.write(piece[:room])
            file.close()
            shard, piece, held = shard + 1, piece[room:], 0
            file = target.open(output.open(shard))
        file.write(piece)
        held += len(piece)
    file.close()
    for empty in range(shard + 1, len(sizes) + 1):
        target.open(output.open(empty)).close()
    return total
