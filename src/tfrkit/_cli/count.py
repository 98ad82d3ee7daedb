"""`tfr count`."""

from __future__ import annotations

from typing import Any

import click

from tfrkit._cli.options import inputs_argument, stored_reading_options
from tfrkit._cli.terminal import printable
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader


@click.command("count")
@click.option("--by-file", is_flag=True, help="Print each file's count and path, then the total.")
@stored_reading_options
@inputs_argument
def command(paths: list[str], reading: dict[str, Any], by_file: bool) -> None:
    """Count records.

    Example: tfr count 'train-*.tfrecord'
    """
    counts = open_reader(paths, Options(**reading)).counts()
    if by_file:
        for path, count in counts:
            click.echo(f"{count}\t{printable(path)}")
    click.echo(sum(count for _, count in counts))
