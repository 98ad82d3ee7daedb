"""`tfr count`."""

from __future__ import annotations

from typing import Any

import click

from tfrkit._cli.options import inputs_argument, reading_options
from tfrkit._cli.terminal import printable
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit._framing.origin import Origin


@click.command("count")
@click.option("--by-file", is_flag=True, help="Print each file's count and path, then the total.")
@reading_options
@inputs_argument
def command(paths: list[str], reading: dict[str, Any], by_file: bool) -> None:
    """Count records.

    Example: tfr count 'train-*.tfrecord'
    """
    files: list[str] = []
    counts: list[int] = []
    for item in open_reader(paths, Options(**reading)).framed(label="Counting"):
        if isinstance(item, Origin):
            files.append(item.path)
            counts.append(0)
        else:
            counts[-1] += len(item)
    if by_file:
        for path, count in zip(files, counts, strict=True):
            click.echo(f"{count}\t{printable(path)}")
    click.echo(sum(counts))
