"""`tfr show`."""

from __future__ import annotations

from typing import Any

import click

from tfrkit._cli.layout import encoded
from tfrkit._cli.options import force_option, inputs_argument, reading_options
from tfrkit._cli.schema import declared_by
from tfrkit._cli.terminal import say
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import Reader, open_reader
from tfrkit._errors import DataError, UsageError
from tfrkit._records.base import Row
from tfrkit._storage.outputs import Output


@click.command("show")
@click.option(
    "-i", "--index", type=click.IntRange(0), default=0, help="The record, from 0 across all files."
)
@click.option("--full", is_flag=True, help="Print long lists and blobs whole.")
@click.option("-o", "--output", type=click.Path(), default="-", metavar="FILE", help="Save it.")
@force_option
@reading_options
@inputs_argument
def command(
    paths: list[str], reading: dict[str, Any], index: int, full: bool, output: str, force: bool
) -> None:
    """Print one record for a person: each feature's values, shape and type.

    Example: tfr show -i 7 train.tfrecord
    """
    from tfrkit._cli.record_text import record_lines

    reader = open_reader(paths, Options(**reading, prefers_names=True))
    with Output(output, overwrite=force, inputs=reader.inputs.files) as saved:
        row = _row(reader, index)
        if not row:
            say(f"record {index:,} holds nothing to show.")
        lines = record_lines(row, reader.record_type(), declared_by(reader.inputs), full=full)
        saved.open().write(encoded(lines))


def _row(reader: Reader, index: int) -> Row:
    rows = list(reader.window(index, 1).decode(lambda kind, chunk: next(iter(kind.rows(chunk)))))
    if rows:
        return rows[0]
    if index:
        raise UsageError(f"there is no record {index:,}; `tfr count` tells how many there are.")
    raise DataError("there is no record to show.")
