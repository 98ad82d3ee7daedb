"""`tfr diff`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from tfrkit._cli.options import json_option, reading_options
from tfrkit._cli.reports import print_report
from tfrkit._cli.status import BAD_DATA
from tfrkit._cli.terminal import say
from tfrkit._errors import counted
from tfrkit._tools.diff import DiffReport, diff


@click.command("diff")
@click.option("--unordered", is_flag=True, help="Ignore the order of the records.")
@json_option
@reading_options
@click.argument("a", type=click.Path(readable=False))
@click.argument("b", type=click.Path(readable=False))
def command(a: str, b: str, reading: dict[str, Any], unordered: bool, as_json: bool) -> None:
    """Show where two datasets' records differ.

    Example: tfr diff --unordered train.tfrecord shuffled@8
    """
    report = diff(a, b, unordered=unordered, **reading)
    print_report(report, _lines(report), as_json=as_json)
    if not unordered and report.differing > abs(report.records_a - report.records_b) > 0:
        say(
            "one missing record shifts all that follow it. --unordered finds just the missing ones."
        )
    if not report.equal:
        raise click.exceptions.Exit(BAD_DATA)


def _lines(report: DiffReport) -> Iterator[str]:
    if report.equal:
        yield f"Both hold the same {counted(report.records_a, 'record')}."
        return
    for found in report.differences:
        feature = "" if found.feature is None else f", feature {found.feature!r}"
        yield f"record {found.record:,}{feature}"
        yield f"  A: {found.a}"
        yield f"  B: {found.b}"
    yield (
        f"Differences in {counted(report.differing, 'record')}."
        f" A holds {report.records_a:,} and B holds {report.records_b:,}."
    )
