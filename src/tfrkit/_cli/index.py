"""`tfr index`."""

from __future__ import annotations

from typing import Any

import click

from tfrkit._cli.options import force_option, inputs_argument, stored_reading_options
from tfrkit._cli.terminal import say
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit._errors import counted


@click.command("index")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Write DIR/NAME.idx, and not .NAME.idx beside each file.",
)
@force_option
@stored_reading_options
@inputs_argument
def command(paths: list[str], reading: dict[str, Any], output: str | None, force: bool) -> None:
    """Write an index for each file: of its records, and of its episodes' steps.

    Example: tfr index 'train-*.tfrecord'
    """
    from tfrkit._tools.index import write_indexes

    reader = open_reader(paths, Options(**reading), every_split=True)
    folder = reader.options.index_dir if output is None else output
    counts = []
    for written in write_indexes(reader, folder, overwrite=force):
        if written.path is None:
            say(f"{written.file} is damaged, and gets no index. Use `tfr repair` first.")
        else:
            counts.append(written.records)
    say(f"indexed {counted(sum(counts), 'record')} in {counted(len(counts), 'file')}.")
