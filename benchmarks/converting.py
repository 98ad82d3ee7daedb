"""Converting: Parquet against pyarrow's own writer, the other formats, and peak memory."""

import sys
from collections.abc import Iterator

from harness import WORKLOADS, Bench, Job, Measure, print_comparison, print_table, print_times

MEASURES = ["Wall s", "CPU s", "Peak MB"]


def run(bench: Bench) -> None:
    print_comparison("To Parquet, against pyarrow writing it from memory", to_parquet(bench))
    head = ["Format", *MEASURES, *(f"Back: {name}" for name in MEASURES)]
    print_table("`tfr convert` on tabular, there and back", head, there_and_back(bench))
    print_table("`tfr convert` to Parquet, by size", ["Input", *MEASURES], by_size(bench))
    for path in bench.folder.glob("converted.*"):
        path.unlink()


def to_parquet(bench: Bench) -> Iterator[tuple[str, Measure, str, Measure]]:
    ours, theirs = bench.folder / "converted.parquet", bench.folder / "converted.again"
    for name in WORKLOADS:
        measure = bench.job(__file__, "convert", bench.workload(name), ours)
        yield name, measure, "write_table", bench.job(__file__, "write-table", ours, theirs)


def there_and_back(bench: Bench) -> Iterator[list[str]]:
    for form in ("parquet", "arrow"):
        table = bench.folder / f"converted.{form}"
        there = bench.tfr("convert", bench.workload("tabular"), "-o", table, "--force")
        yield [form, *there.cells(), *bench.tfr("convert", table, "-o", "-").cells()]


def by_size(bench: Bench) -> Iterator[list[str]]:
    for copies in (1, 10):
        source = bench.workload("tabular", copies)
        yield [f"tabular × {copies}", *bench.tfr("convert", source, "--to=parquet", "-o-").cells()]


def convert(source: str, out: str) -> Job:
    import tfrkit

    tfrkit.convert(source, out, limit=1, overwrite=True)  # Imports are left out on both sides.
    return lambda: tfrkit.convert(source, out, overwrite=True)


def write_table(source: str, out: str) -> Job:
    import pyarrow.parquet as pq

    table = pq.read_table(source)
    return lambda: pq.write_table(table, out)


if __name__ == "__main__":
    print_times({"convert": convert, "write-table": write_table}[sys.argv[1]](*sys.argv[2:]))
