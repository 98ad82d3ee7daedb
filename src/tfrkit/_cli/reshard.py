"""`tfr reshard`."""

from __future__ import annotations

from typing import Any

import click

from tfrkit._cli.options import (
    compression_option,
    force_option,
    inputs_argument,
    json_option,
    output_option,
    stored_reading_options,
)
from tfrkit._cli.reports import print_report
from tfrkit._errors import counted
from tfrkit._framing.output_names import RECORD_FORMATS
from tfrkit._tools.reshard import reshard


@click.command("reshard")
@output_option("OUT@N", "N shards; with a plain name, one file.")
@click.option("--shuffle", is_flag=True, help="Put the records in a uniformly random order.")
@click.option("--seed", type=int, default=0, metavar="S", help="The shuffle's seed; 0 by default.")
@click.option(
    "--memory", default="256M", metavar="SIZE", help="What a shuffle may hold; 256M by default."
)
@click.option("--spark", metavar="MASTER", help="Do the work on this Spark cluster.")
@click.option(
    "--to", type=click.Choice(RECORD_FORMATS), help="The format, if OUT's suffix does not say."
)
@compression_option
@force_option
@json_option
@stored_reading_options
@inputs_argument
def command(
    paths: list[str], reading: dict[str, Any], out: str, force: bool, as_json: bool, **flags: Any
) -> None:
    """Split or merge into even shards, and shuffle.

    Example: tfr reshard 'raw-*.tfrecord' -o train@64 --shuffle --seed 7
    """
    report = reshard(paths, out, overwrite=force, **flags, **reading)
    first, *others = report.paths
    where = f"{first} ... {others[-1]}" if others else first
    line = f"Wrote {counted(report.records, 'record')} to {where}."
    print_report(report, [line], as_json=as_json, out=out)
