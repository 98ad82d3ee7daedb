"""`tfr extract`."""

from __future__ import annotations

from typing import Any

import click

from tfrkit._cli.options import (
    force_option,
    inputs_argument,
    json_option,
    output_option,
    reading_options,
)
from tfrkit._cli.reports import print_report
from tfrkit._errors import counted


@click.command("extract")
@output_option("DIR", "The folder to write.")
@click.option("--by", metavar="FEATURE", help="Sort the files into a folder for each label.")
@click.option("--video", is_flag=True, help="Write each sequence of images as one MP4.")
@force_option
@json_option
@reading_options
@inputs_argument
def command(
    paths: list[str],
    reading: dict[str, Any],
    out: str,
    by: str | None,
    video: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Write images, audio and other blobs as files.

    Example: tfr extract train.tfrecord -o images --by label
    """
    from tfrkit._tools.extract import extract

    report = extract(paths, out, by=by, video=video, overwrite=force, **reading)
    line = (
        f"Wrote {counted(report.files, 'file')} from {counted(report.records, 'record')} to {out}."
    )
    print_report(report, [line], as_json=as_json)
