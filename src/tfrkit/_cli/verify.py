"""`tfr verify`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from tfrkit._cli.file_layouts import layout_lines
from tfrkit._cli.options import inputs_argument, json_option, stored_reading_options
from tfrkit._cli.reports import print_report
from tfrkit._cli.status import BAD_DATA, CANNOT_ACCESS, WRONG_USAGE
from tfrkit._errors import counted
from tfrkit._tools.verify import VerifyReport, verify


@click.command("verify")
@click.option("--deep", is_flag=True, help="Decode every image, sound and tensor too.")
@click.option(
    "--schema",
    type=click.Path(),
    metavar="FILE",
    help="From `tfr schema --json`; lists each departure.",
)
@json_option
@stored_reading_options
@inputs_argument
def command(
    paths: list[str], reading: dict[str, Any], deep: bool, schema: str | None, as_json: bool
) -> None:
    """List every fault in every file, with its cause.

    Example: tfr verify train@1024
    """
    report = verify(paths, deep=deep, schema=schema, **reading)
    print_report(report, _lines(report, deep), as_json=as_json)
    if report.faults:
        only_access = len(report.faults) == len(report.unreadable)
        raise click.exceptions.Exit(CANNOT_ACCESS if only_access else BAD_DATA)
    if any(found.extra for found in report.undecoded):
        raise click.exceptions.Exit(WRONG_USAGE)


def _lines(report: VerifyReport, deep: bool) -> Iterator[str]:
    yield from map(str, report.faults)
    yield from (f"{path}: holds no records" for path in report.empty)
    yield from layout_lines(report.layouts)
    checked = f"{counted(report.records, 'record')} in {counted(report.files, 'file')}"
    if report.records:
        undecoded = report.record_type == "raw"
        checked += ", by checksum alone" if undecoded else f", read as {report.record_type}"
    if deep:
        checked += f", and decoded {counted(report.decoded, 'value')}"
    at_fault = counted(len({fault.path for fault in report.faults}), "file")
    found = f"{counted(len(report.faults), 'fault')} in {at_fault}"
    yield f"Checked {checked}: {found if report.faults else 'no faults'}."
    for left in report.undecoded:
        needs = f"in tfrkit's clone, pip install '.[{left.extra}]'"
        why = needs if left.extra else "tfrkit has no decoder for it"
        yield f"Not checked: {counted(left.count, 'value')} of {left.format}: {why}."
    yield from report.advice
