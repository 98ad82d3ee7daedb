"""Prints records, as `tfr cat` does."""

from __future__ import annotations

from tfrkit._cli.bars import without_bars
from tfrkit._cli.terminal import write
from tfrkit._dataset.options import Options
from tfrkit._dataset.reader import open_reader
from tfrkit._framing.origin import Origin
from tfrkit._records.base import Printing


def print_records(
    paths: list[str], options: Options, printing: Printing, skip: int, number: int | None
) -> None:
    reader = open_reader(paths, options).window(skip, number)

    def start_file(origin: Origin) -> None:
        if origin.header:
            write(reader.record_type().preamble(origin.header, printing))

    with without_bars():
        for lines in reader.decode(
            lambda kind, chunk: kind.lines(chunk, printing), on_origin=start_file
        ):
            write(lines)
            del lines
