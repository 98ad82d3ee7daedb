"""`tfr convert`."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from typing import Any

import click

from tfrkit._cli.bars import without_bars
from tfrkit._cli.options import (
    compression_option,
    force_option,
    inputs_argument,
    number_option,
    output_option,
    reading_options,
    schema_option,
    skip_option,
    table_option,
)

FORMATS = (
    *("tfrecord", "parquet", "arrow", "jsonl", "csv", "array_record"),
    *("tfds", "lerobot", "lerobot-v2.1"),
)


@click.command("convert")
@output_option("OUT", "A file, OUT@N, - or a folder.")
@click.option("--to", type=click.Choice(FORMATS), help="The format, if OUT's suffix does not say.")
@click.option("--name", metavar="NAME", help="The name of a dataset that is written as a folder.")
@click.option("--fps", type=float, metavar="RATE", help="Steps a second, for LeRobot.")
@table_option
@compression_option
@schema_option
@skip_option
@click.option("--where", metavar="EXPR", help="Only records for which a DuckDB condition is true.")
@click.option(
    "--dedupe",
    multiple=True,
    metavar="NAME",
    help="Keep the first of the records that agree in these features; '*' is all.",
)
@click.option("--rename", multiple=True, metavar="OLD=NEW", help="Give a feature another name.")
@click.option("--sample", metavar="SHARE", help="Keep each record with this chance, such as 10%.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="S", help="Fixes the sample.")
@number_option
@click.option("--invert", is_flag=True, help="Write the records that would be left out.")
@click.option(
    "--no-escape-formulas",
    "keeps_formulas",
    is_flag=True,
    help="In CSV, do not put ' before text that a spreadsheet would run.",
)
@click.option("--spark", metavar="MASTER", help="Do the work on this Spark cluster.")
@force_option
@reading_options
@inputs_argument
def command(
    paths: list[str],
    reading: dict[str, Any],
    out: str,
    number: int | None,
    keeps_formulas: bool,
    force: bool,
    **keywords: Any,
) -> None:
    """Convert between TFRecord, tables, and TFDS or LeRobot folders.

    Example: tfr convert 'train-*' -o sample.parquet --where 'fare > 20' --sample 10%
    """
    from tfrkit._tools.convert import convert

    check_printable(out, keywords["to"])
    with without_bars() if out == "-" else nullcontext():
        convert(
            paths,
            out,
            limit=number,
            escape_formulas=not keeps_formulas,
            overwrite=force,
            **keywords,
            **reading,
        )


def check_printable(out: str | None, to: str | None) -> None:
    if out == "-" and sys.stdout.isatty() and to not in ("jsonl", "csv"):
        raise click.UsageError("a terminal cannot show this format: add --to jsonl or --to csv.")
