"""`tfr cat`."""

from __future__ import annotations

from typing import Any

import click

from tfrkit._cli.options import inputs_argument, number_option, reading_options, skip_option
from tfrkit._cli.record_lines import print_records
from tfrkit._dataset.options import Options
from tfrkit._records.base import Printing


@click.command("cat")
@click.option("-f", "--flat", is_flag=True, help="Print each feature as a plain list.")
@number_option
@skip_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "text"]),
    default="json",
    help="JSON lines, or protobuf's text format.",
)
@click.option("--tensors", is_flag=True, help="Print tensors decoded, as nested lists.")
@click.option(
    "-c",
    "--check-crc32/--no-check-crc32",
    default=True,
    help="Check both checksums of each record, which is the default.",
)
@reading_options
@inputs_argument
def command(
    paths: list[str],
    reading: dict[str, Any],
    flat: bool,
    number: int | None,
    skip: int,
    form: str,
    tensors: bool,
    check_crc32: bool,
) -> None:
    """Print one JSON line for each record.

    Example: tfr cat --flat -n 3 'train-*.tfrecord'
    """
    printing = Printing(text=form == "text", flat=flat, tensors=tensors)
    print_records(paths, Options(check_crc=check_crc32, **reading), printing, skip, number)
