"""JSON Lines and CSV in, against pyarrow's parsers alone; editing; wide and large input."""

import os
import sys
from collections.abc import Iterator

from harness import Bench, Job, Measure, print_comparison, print_table, print_times

MEASURES = ["Wall s", "CPU s", "Peak MB"]
PARSERS = {"jsonl": "read_json", "csv": "read_csv"}


def run(bench: Bench) -> None:
    print_table("`tfr convert` from tabular to text", ["Format", *MEASURES], to_text(bench))
    print_comparison("Text to TFRecord, against pyarrow only parsing it", from_text(bench))
    print_table("Editing", ["Case", *MEASURES], editing(bench))
    print_table("Wide and large", ["Case", *MEASURES], extremes(bench))
    for path in bench.folder.glob("imported*"):
        path.unlink()


def to_text(bench: Bench) -> Iterator[list[str]]:
    for form in PARSERS:
        out = bench.folder / f"imported.{form}"
        yield [form, *bench.tfr("convert", bench.workload("tabular"), "-o", out, "--force").cells()]


def from_text(bench: Bench) -> Iterator[tuple[str, Measure, str, Measure]]:
    for form, parser in PARSERS.items():
        text = bench.folder / f"imported.{form}"
        yield form, bench.job(__file__, "convert", text), parser, bench.job(__file__, "parse", text)


def editing(bench: Bench) -> Iterator[list[str]]:
    for copies, flags in (
        (1, "--rename=amount=fare"),
        (1, "--dedupe=order_id"),
        (10, "--dedupe=*"),
    ):
        measure = bench.tfr("convert", bench.workload("tabular", copies), flags, "-o-")
        yield [f"`{flags}`, tabular × {copies}", *measure.cells()]


def extremes(bench: Bench) -> Iterator[list[str]]:
    wide, large = bench.folder / "imported-wide.jsonl", bench.folder / "imported-large.tfrecord"
    keys, size = int(20_000 * bench.scale), int(200e6 * bench.scale)
    wide.write_text("".join(f'{{"key{n}": {n}}}\n' for n in range(keys)))
    yield [f"{keys:,} lines, each with its own key", *bench.tfr("convert", wide, "-o-").cells()]
    writing = bench.job(__file__, "write-large", large, size)
    yield [f"`Writer`, five records of {size / 1e6:.0f} MB", *writing.cells()]
    for command in (["count"], ["cat"], ["convert", "-o-"], ["convert", "-o-", "--to=parquet"]):
        yield [f"`tfr {' '.join(command)}` on those", *bench.tfr(*command, large).cells()]
    shards = bench.job(__file__, "write-shards", bench.folder / "imported@2000.gz", size)
    yield ["`Writer`, 2,000 gzip shards", *shards.cells()]


def convert(source: str) -> Job:
    import tfrkit._tables.csv_source
    import tfrkit._tables.json_source
    import tfrkit._tools.convert  # Imports are left out on both sides.

    return lambda: tfrkit.convert(source, os.devnull, overwrite=True)


def parse(source: str) -> Job:
    from pyarrow import csv, json

    return lambda: (csv.read_csv if source.endswith("csv") else json.read_json)(source)


def write_large(out: str, size: str) -> Job:
    import tfrkit

    row = {"blob": os.urandom(int(size))}

    def write() -> None:
        with tfrkit.Writer(out, overwrite=True) as writer:
            for _ in range(5):
                writer.write(row)

    return write


def write_shards(out: str, size: str) -> Job:
    import tfrkit

    def write() -> None:
        with tfrkit.Writer(out, overwrite=True) as writer:
            for _ in range(int(size) // 1000):
                writer.write_payload(os.urandom(1000))

    return write


JOBS = {
    "convert": convert,
    "parse": parse,
    "write-large": write_large,
    "write-shards": write_shards,
}

if __name__ == "__main__":
    print_times(JOBS[sys.argv[1]](*sys.argv[2:]))
