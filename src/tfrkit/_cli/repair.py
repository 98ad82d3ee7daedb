"""`tfr repair`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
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
from tfrkit._errors import DamageWarning, counted
from tfrkit._tools.repair import RepairReport, repair


@click.command("repair")
@output_option("OUT", "A new file or folder.")
@compression_option
@force_option
@json_option
@stored_reading_options
@inputs_argument
def command(
    paths: list[str],
    reading: dict[str, Any],
    out: str,
    compression: str,
    force: bool,
    as_json: bool,
) -> None:
    """Copy every intact record, and list what was lost.

    Example: tfr repair damaged.tfrecord -o saved.tfrecord
    """
    # The report lists every range, where the warnings would repeat the first few.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DamageWarning)
        report = repair(paths, out, compression=compression, overwrite=force, **reading)
    if report.faults:
        places = counted(len(report.faults), "place")
        lost = f"{counted(report.bytes_lost, 'byte')} lost" if report.bytes_lost else "damage"
        warnings.warn(f"{lost} in {places}.", DamageWarning, stacklevel=1)
    print_report(report, _lines(report, out), as_json=as_json, out=out)


def _lines(report: RepairReport, out: str) -> Iterator[str]:
    yield from map(str, report.faults)
    yield f"Saved {counted(report.records, 'record')} to {out}."
